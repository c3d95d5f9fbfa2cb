"""What a release answered and stored, replayed. The files in b12f6c6/ are never made again."""

import json
import pickle
import re
import shutil
from pathlib import Path

import pytest
import released_calls as released

import transbound_generator as tg
import transbound_tables as tt

FOLDER = Path(__file__).parent / "b12f6c6"
PINNED = json.loads((FOLDER / "answers.json").read_text())
# Bit for bit, except on a machine whose logarithms round otherwise than the recording's did.
SAME_ARITHMETIC = released.arithmetic() == PINNED["arithmetic"]
NUMBER = re.compile(r"(\d+\.\d+(?:e[-+]?\d+)?)")


@pytest.fixture(autouse=True)
def among_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER, tmp_path / "released"))


def assert_kept(now, then):
    """A record may gain keys. All else stays."""
    assert type(now) is type(then)
    if isinstance(then, dict):
        for key in then:
            assert_kept(now[key], then[key])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_kept(*pair)
    elif SAME_ARITHMETIC or not isinstance(then, float | str):
        assert repr(now) == repr(then)
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-8, abs=1e-12)
    else:
        now, then = NUMBER.split(now), NUMBER.split(then)
        assert now[::2] == then[::2]
        assert_kept(*(list(map(float, parts[1::2])) for parts in (now, then)))


@pytest.mark.parametrize("call", PINNED["calls"])
def test_call(call):
    assert_kept(released.answer(call, released.namespace()), PINNED["calls"][call])


@pytest.mark.parametrize("command", PINNED["commands"])
def test_command(command):
    assert_kept(released.output(command), PINNED["commands"][command])


@pytest.mark.parametrize("name", PINNED["objects"])
def test_pickle(name):
    value = pickle.loads(Path(f"{name}.pickle").read_bytes())
    for copy in (value, pickle.loads(pickle.dumps(value))):
        assert_kept(released.described(copy), PINNED["objects"][name])


@pytest.mark.parametrize("name", PINNED["signatures"])
def test_signature(name):
    """Released parameters keep their order and defaults, and new ones are optional."""
    now, then = released.signatures()[name], PINNED["signatures"][name]
    assert now[: len(then)] == then
    assert not [p for p in now[len(then) :] if "inspect._empty" in p[2]]


def test_the_recipe_builds_the_same_table():
    rebuilt = tg.build("recipe.toml", "again.h5", workers=1, progress=False)
    table = tt.Table.open("table.h5")
    if SAME_ARITHMETIC:
        assert rebuilt.digest == table.digest
    m = list(range(1, 299))
    assert_kept(*(tt.log_complexity(m, 299, table=one).tolist() for one in (rebuilt, table)))
