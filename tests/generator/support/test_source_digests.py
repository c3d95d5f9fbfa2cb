"""Each hash of our sources changes with every file that can decide a number."""

import shutil
from importlib import resources
from types import SimpleNamespace

import pytest

from imports import PACKAGES, imports_of, reached_from
from transbound_generator._audit import compiling
from transbound_generator._kernels import compile as kernel_compiling
from transbound_generator._run import task
from transbound_generator._support import sources

DECIDE_NO_NUMBER = {
    "transbound_tables/__init__.py",  # which gives the version
    "transbound_tables/_files.py",
    "transbound_tables/_loading.py",
    "transbound_tables/_progress.py",
    "transbound_tables/query/types.py",
    "transbound_generator/_support/sources.py",
}


@pytest.fixture
def copy(tmp_path, monkeypatch):
    for package in PACKAGES:
        unwanted = shutil.ignore_patterns("__pycache__", "data")
        shutil.copytree(resources.files(package), tmp_path / package, ignore=unwanted)
    monkeypatch.setattr(sources, "resources", SimpleNamespace(files=tmp_path.joinpath))
    return tmp_path


def users_of(copy, module):
    files = (path.relative_to(copy).as_posix() for path in copy.glob("*_generator/**/*.py"))
    return [path for path in files if any(file == module for file, *_ in imports_of(path))]


def unseen_edits(copy, hashed, files):
    before = sources.source_digest(hashed)
    for name in sorted(files - DECIDE_NO_NUMBER):
        original = (copy / name).read_bytes()
        (copy / name).write_bytes(original + b"PAD = 0\n")
        if sources.source_digest(hashed) == before:
            yield name
        (copy / name).write_bytes(original)


def test_the_code_version_sees_every_file_that_a_block_runs(copy):
    files = reached_from(
        "transbound_generator/_run/task.py", stop_at=["transbound_tables/__init__.py"]
    )
    assert {"transbound_generator/_kernels/kl_rule.py", "transbound_tables/query/format.py"} < files
    assert list(unseen_edits(copy, task.SOURCES, files)) == []
    assert task.CODE_VERSION.endswith(sources.source_digest(task.SOURCES)[:12])


@pytest.mark.parametrize(
    ("module", "far_file"),
    [
        (kernel_compiling, "transbound_tables/query/stirling.py"),
        (compiling, "transbound_generator/_audit/oracle_terms.py"),
    ],
)
def test_the_cache_sees_every_file_that_compiled_code_reads(copy, module, far_file):
    files = reached_from(*users_of(copy, module.__name__.replace(".", "/") + ".py"))
    assert far_file in files
    assert list(unseen_edits(copy, module.SOURCES, files)) == []
    assert sources.source_digest(module.SOURCES) == module._DIGEST


def test_only_those_two_modules_compile(copy):
    assert sorted(users_of(copy, "transbound_generator/_support/cache.py")) == [
        "transbound_generator/_audit/compiling.py",
        "transbound_generator/_kernels/compile.py",
    ]


def test_a_new_folder_counts_but_line_endings_and_litter_do_not(copy):
    kernels = copy / "transbound_generator" / "_kernels"
    before = sources.source_digest(task.SOURCES)
    (kernels / "kl.py").write_bytes((kernels / "kl.py").read_bytes().replace(b"\n", b"\r\n"))
    for litter in ("._kl.py", "kl.py~", "kl copy.py"):
        (kernels / litter).write_bytes(b"\xff")
    assert sources.source_digest(task.SOURCES) == before
    (kernels / "more").mkdir()
    (kernels / "more" / "new.py").touch()
    assert sources.source_digest(task.SOURCES) != before


@pytest.mark.parametrize("path", ["transbound_generator/_moved", "transbound_tables/_moved.py"])
def test_a_source_that_has_moved_is_an_error(path):
    with pytest.raises(FileNotFoundError, match="_moved"):
        sources.source_digest([path])
