"""A build never mixes the work of two versions, and says which ones met."""

import os
import pickle
import pickletools
import shutil
import subprocess
import sys
import types

import pytest

from conftest import ROOT
from transbound_generator import Recipe, build
from transbound_generator._run.task import CODE_VERSION, remote_call

# Two of the five shards that version 1.0.0 made of this recipe.
RELEASED_SHARDS = ROOT / "tests" / "fixtures" / "released_shards"
RECIPE = Recipe(40, dense_N=8, nodes_per_octave=4, divergences=["dstar"])
RELEASED = "1.0.0+aa49e07c9f6f"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("block_seconds", [0.004, None], ids=["its blocks", "other blocks"])
def test_an_unfinished_build_of_the_release_is_refused_and_kept(tmp_path, block_seconds):
    shards = shutil.copytree(RELEASED_SHARDS, tmp_path / "table.h5.shards")
    with pytest.raises(ValueError, match="discard them with --restart") as refusal:
        build(RECIPE, tmp_path / "table.h5", workers=1, block_seconds=block_seconds)
    assert f"another version of transbound-tables ({RELEASED})" in str(refusal.value)
    assert contents(shards) == contents(RELEASED_SHARDS) != {}
    assert os.listdir(tmp_path) == [shards.name]


def test_a_released_worker_is_named_and_computes_nothing(monkeypatch):
    released = types.SimpleNamespace(CODE_VERSION=RELEASED, compute=pytest.fail)
    monkeypatch.setitem(sys.modules, "transbound_generator._run.task", released)
    function, argument = remote_call(CODE_VERSION, "{}")
    with pytest.raises(RuntimeError, match="install the same one everywhere") as refusal:
        function(argument)
    assert f"has version {RELEASED} of transbound-tables" in str(refusal.value)
    assert f"this client has {CODE_VERSION}" in str(refusal.value)


def test_a_task_holds_no_bytecode_and_needs_nothing_installed_to_be_read():
    from distributed.protocol.pickle import dumps

    call = remote_call(CODE_VERSION, '{"name": "it\'s"}')
    data = dumps(call)
    assert [text for _, text, _ in pickletools.genops(data) if isinstance(text, str | bytes)] == [
        "builtins", "eval", call[1],
    ]  # fmt: skip
    assert pickle.loads(data) == call
    code = "import pickle, sys; f, x = pickle.load(sys.stdin.buffer); f(x)"
    bare = subprocess.run([sys.executable, "-I", "-S", "-c", code], input=data, capture_output=True)
    python = sys.version.split()[0]
    assert f"with Python {python}, has no usable version".encode() in bare.stderr.splitlines()[-1]
