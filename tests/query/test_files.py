"""A file appears whole or not at all."""

import errno
import io
import os

import pytest

from transbound_tables._files import atomic_file, write_file


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.csv"


@pytest.fixture(params=["links", "no links"])
def any_file_system(request, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    if request.param == "no links":
        monkeypatch.setattr(os, "link", refuse)


def test_streamed_text_appears_only_at_the_end(path):
    path.write_text("old")
    with atomic_file(path) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        text.write("é\r\n" * 10_000)
        assert path.read_text() == "old"
    assert path.read_bytes() == "é\r\n".encode() * 10_000
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("error", [KeyboardInterrupt(), FileNotFoundError(2, "absent", "input")])
def test_an_error_in_the_block_passes_unchanged_and_leaves_the_old_file(path, error):
    def fail():
        with atomic_file(path) as file:
            file.write(b"half")
            raise error

    path.write_text("old")
    with pytest.raises(type(error)) as caught:
        fail()
    assert caught.value is error
    assert (os.listdir(path.parent), path.read_text()) == ([path.name], "old")


def test_a_check_sees_every_byte_and_can_refuse(path):
    def refuse(staged):
        raise ValueError(staged.read_text())

    with pytest.raises(ValueError, match=r"^new$"), atomic_file(path, check=refuse) as file:
        file.write(b"new")
    assert os.listdir(path.parent) == []


@pytest.mark.usefixtures("any_file_system")
def test_without_overwrite_no_file_is_replaced_even_one_that_appears_meanwhile(path):
    write_file(path, b"first", overwrite=False)
    with pytest.raises(FileExistsError, match=r"out\.csv exists"):
        write_file(path, b"second", overwrite=False)
    assert path.read_bytes() == b"first"
    path.unlink()
    with pytest.raises(FileExistsError), atomic_file(path, overwrite=False):
        path.write_text("theirs")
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
