"""Compiled code is kept for later processes, and no fault of the cache changes an answer."""

import builtins
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest

from transbound_generator._support import cache


def half(x):
    return x / 2


def double(x):
    return 2 * x


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path / "transbound-tables"


def was_loaded(function=half, sources="one", x=3.0):
    """Call a new dispatcher, as a new process would."""
    compiled = cache.cached_jit(function, sources)
    assert compiled(x) == function(x)
    return bool(compiled.stats.cache_hits)


def test_an_entry_serves_only_the_same_function_sources_types_and_settings(folder, monkeypatch):
    assert [was_loaded(), was_loaded()] == [False, True]
    assert [was_loaded(double), was_loaded(sources="two"), was_loaded(x=3)] == [False] * 3
    assert was_loaded()
    monkeypatch.setattr(numba, "__version__", "0.1")
    assert not was_loaded()
    assert len(os.listdir(folder)) == 5


@pytest.mark.parametrize("damage", ["emptied", "cut", "flipped", "swapped"])
def test_a_damaged_entry_is_compiled_again_and_replaced(folder, damage):
    was_loaded(double)
    (other,) = folder.iterdir()
    was_loaded()
    (entry,) = set(folder.iterdir()) - {other}
    data = bytearray(entry.read_bytes())
    data[len(data) // 4] ^= 1
    damaged = {"emptied": b"", "cut": entry.read_bytes()[:-1], "flipped": data}
    entry.write_bytes(damaged.get(damage, other.read_bytes()))
    assert [was_loaded(), was_loaded()] == [False, True]


def test_a_folder_that_cannot_be_made_costs_only_time(folder):
    folder.write_text("a file in its place")
    assert [was_loaded(), was_loaded()] == [False, False]


def test_a_read_only_folder_is_still_read(folder, monkeypatch):
    def refuse(*_):
        raise PermissionError  # as the folder's mode would, except to root

    was_loaded()
    monkeypatch.setattr(os, "utime", refuse)
    monkeypatch.setattr(cache, "write_file", refuse)
    assert [was_loaded(), was_loaded(double), was_loaded(double)] == [True, False, False]


@pytest.fixture
def unpickled(monkeypatch):
    loads, seen = cache.pickle.loads, []
    spy = SimpleNamespace(loads=lambda data: seen.append(data) or loads(data))
    monkeypatch.setattr(cache, "pickle", spy)
    return seen


@pytest.mark.parametrize("mode", [0o770, 0o707, 0o1777], ids=oct)
def test_a_folder_that_others_can_write_to_is_neither_read_nor_written(folder, unpickled, mode):
    was_loaded()
    entries = os.listdir(folder)
    folder.chmod(mode)
    assert [was_loaded(), was_loaded(double)] == [False, False]
    assert (unpickled, os.listdir(folder)) == ([], entries)
    folder.chmod(0o755)
    assert was_loaded()
    assert unpickled


@pytest.mark.parametrize("whose", ["folder", "entry"])
def test_what_another_user_owns_is_not_read(folder, unpickled, monkeypatch, whose):
    def foreign(status):
        return os.stat_result((*status[:4], status.st_uid + 1, *status[5:]))

    was_loaded()
    stat, fstat = Path.stat, os.fstat
    if whose == "folder":
        monkeypatch.setattr(Path, "stat", lambda path, **options: foreign(stat(path, **options)))
    else:
        monkeypatch.setattr(os, "fstat", lambda descriptor: foreign(fstat(descriptor)))
    assert (was_loaded(), unpickled) == (False, [])


def test_an_entry_that_others_can_write_to_is_replaced_whatever_the_umask(folder):
    was_loaded()
    (entry,) = folder.iterdir()
    entry.chmod(0o664)
    umask = os.umask(0)
    try:
        assert [was_loaded(), was_loaded()] == [False, True]
    finally:
        os.umask(umask)


@pytest.mark.parametrize("moved", ["caching", "compiler", "serialize", "runtime.nrt"])
def test_a_numba_that_has_moved_its_internals_costs_a_compilation(folder, moved):
    """Only our module is refused the import, as numba itself would follow its own move."""

    def importing(name, globals=None, locals=None, fromlist=(), level=0):
        if f"numba.core.{moved}" in (name, *(f"{name}.{each}" for each in fromlist or ())):
            raise ImportError(name)
        return __import__(name, globals, locals, fromlist, level)

    module = {"__builtins__": vars(builtins) | {"__import__": importing}, "__name__": "cache"}
    exec(Path(cache.__file__).read_text("utf-8"), module)
    assert [module["cached_jit"](half, "one")(3.0) for _ in range(2)] == [1.5, 1.5]


def test_a_numba_that_calls_its_cache_in_new_ways_costs_a_compilation(folder):
    stand_in = cache.cached_jit(half, "one")._cache
    assert stand_in.load_overload("signature", "context", "more", new=True) is None
    assert stand_in.save_overload("signature", "result", "more", new=True) is None
    assert stand_in.flush() is None


def test_the_entries_unused_for_longest_make_room(folder, monkeypatch):
    was_loaded(sources="used")
    was_loaded(sources="unused")
    size = max(path.stat().st_size for path in folder.iterdir())
    for name in ("notes.txt", ".left.unfinished"):
        (folder / name).write_bytes(bytes(size))
    for path in folder.iterdir():
        os.utime(path, (1, 1))
    monkeypatch.setattr(cache, "_MOST_BYTES", 2.5 * size)
    assert [was_loaded(sources="used"), was_loaded(sources="new")] == [True, False]
    assert sorted(path.suffix for path in folder.iterdir()) == [".compiled", ".compiled", ".txt"]
    assert [was_loaded(sources=name) for name in ("used", "new", "unused")] == [True, True, False]


PROGRAM = """
import numba
from numba.core import event
from transbound_generator import exact_log_complexity as exact
with event.install_recorder("numba:compile") as recorder:
    values = {}
assert numba.config.CACHE_DIR == ""
print(bool(recorder.buffer), values)
"""


def start(home, values):
    env = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    env |= {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    command = [sys.executable, "-c", PROGRAM.format(values)]
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def outcome(process):
    printed = process.communicate()[0].decode()
    assert process.returncode == 0, printed
    return printed.split(maxsplit=1)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="its cache folder cannot be redirected")
@pytest.mark.parametrize(
    ("racers", "values"),
    [(3, "exact(250, 500)"), (1, "exact([250, 2400], [500, 10**6], divergence='kl').tolist()")],
)
def test_racing_processes_fill_the_users_cache_and_the_next_compiles_nothing(
    tmp_path, racers, values
):
    compiled, answers = zip(
        *map(outcome, [start(tmp_path, values) for _ in range(racers)]), strict=True
    )
    assert "True" in compiled
    assert [["False", answer] for answer in set(answers)] == [outcome(start(tmp_path, values))]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {(path.parent.name, path.suffix) for path in files} == {
        ("transbound-tables", ".compiled")
    }
