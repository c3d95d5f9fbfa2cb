"""A file appears whole or not at all."""

import errno
import os

import pytest

from transbound_tables._files import write_file


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.csv"


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failure_leaves_the_old_file_and_nothing_else(path, error, monkeypatch):
    def fail(_):
        raise error

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(error)):
        write_file(path, b"new")
    assert (os.listdir(path.parent), path.read_text()) == ([path.name], "old")


def test_without_overwrite_no_file_is_replaced_even_one_that_appears_meanwhile(path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: path.write_text("theirs"))
    with pytest.raises(FileExistsError, match=r"out\.csv: File exists"):
        write_file(path, b"ours", overwrite=False)
    assert (os.listdir(path.parent), path.read_text()) == ([path.name], "theirs")


def test_a_link_and_private_permissions_survive(path, tmp_path):
    path.touch(0o600)
    (tmp_path / "link").symlink_to(path)
    write_file(tmp_path / "link", b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_errors_name_the_path_as_given(tmp_path):
    with pytest.raises(OSError, match=r"cannot write .*absent/x: No such file or directory"):
        write_file(tmp_path / "absent" / "x", b"")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="pipe: it is not a regular file"):
        write_file(tmp_path / "pipe", b"")
