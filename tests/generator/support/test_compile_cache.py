"""Compiled code is kept for later processes, and no fault of the cache changes an answer."""

import os
import subprocess
import sys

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
