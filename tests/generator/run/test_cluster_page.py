"""The manual's two recipes for a cluster of one's own."""

import os
import shlex
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import psutil
import pytest

import manual
import transbound_tables as tt
from builds import PATIENCE, listening_hosts, python
from conftest import ROOT

PAGE = (ROOT / "docs" / "operations" / "cluster.md").read_text("utf-8")


def block_with(word):
    (text,) = [block.text for block in manual.blocks(PAGE) if word in block.text]
    return text


@pytest.mark.slow
def test_the_tls_recipe_runs_as_printed_and_listens_only_on_loopback(tmp_path):
    # The shell then waits, so that what it left in the background is still ours to find and end.
    script = f"trap 'echo failed; read -r' ERR\n{block_with('openssl')}echo finished\nread -r\n"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "TMPDIR": str(tmp_path)}
    become_bash = "import os, sys; os.execvp('bash', ['bash', '-c', sys.argv[1]])"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with python("-c", become_bash, script, cwd=tmp_path, env=env, **pipes) as shell:
        assert shell.stdout.readline().startswith("wrote mine.h5")
        assert shell.stdout.readline() == "finished\n"
        hosts = listening_hosts(shell.children(recursive=True))
    assert len(hosts) >= 4
    assert set(hosts) == {"127.0.0.1"}
    assert '"tls://127.0.0.1:' in (tmp_path / "dask.json").read_text()
    assert tt.Table.open(tmp_path / "mine.h5").max_N == 2000


# Stands in for qsub and for the build, and prints what would have been submitted.
WITHOUT_PBS = """
import dask_jobqueue, sys, transbound_generator
def build(recipe, out, *, client, worker_timeout):
    print(client.cluster.job_script().strip().splitlines()[-1], flush=True)
    sys.stdin.read()
transbound_generator.build = build
dask_jobqueue.PBSCluster.scale = lambda self, jobs: None
"""


@pytest.mark.slow
def test_the_pbs_recipe_has_a_key_and_keeps_http_on_loopback(tmp_path):
    recipe = block_with("PBSCluster")
    assert recipe.count('"ib0"') == 1
    (loopback,) = (name for name in psutil.net_if_addrs() if name in ("lo", "lo0"))
    code = WITHOUT_PBS + recipe.replace('"ib0"', repr(loopback))
    env = os.environ | {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with python("-c", code, env=env, **pipes) as process:
        words = shlex.split(process.stdout.readline())
        assert listening_hosts([process]) == ["127.0.0.1"] * 2  # the scheduler, and its HTTP
        option = dict(pairwise(words))
        assert option["distributed.cli.dask_worker"].startswith("tls://127.0.0.1:")
        assert (option["--dashboard-address"], option["--interface"]) == ("127.0.0.1:0", loopback)
        key = tmp_path / option["--tls-key"].removeprefix("~/")
        assert key.stat().st_mode & 0o777 == 0o600
        process.stdin.close()
        assert process.wait(PATIENCE) == 0
