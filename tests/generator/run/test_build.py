"""Builds that go well, on each kind of cluster, and requests that are refused at once."""

import json
import os
import re
import subprocess
import sys

import distributed
import h5py
import numpy as np
import pytest

import transbound_tables as tt
from builds import (
    COMMAND,
    SMALL,
    building,
    listening_hosts,
    reserved_port,
    scheduler,
    undisturbed,
    worker,
)
from transbound_generator import Recipe, build, exact_log_complexity
from transbound_generator._cli.program import main
from transbound_generator._run import task
from transbound_generator._store import shards

SMALL_RECIPE = Recipe(2000, dense_N=60, nodes_per_octave=8, divergences=["dstar"])


@pytest.fixture
def out(tmp_path):
    return tmp_path / "table.h5"


@pytest.fixture(scope="module")
def client():
    """A user's own cluster: two threads in this process."""
    with distributed.Client(
        processes=False,
        n_workers=1,
        threads_per_worker=2,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        set_as_default=False,
    ) as client:
        yield client


@pytest.mark.slow
def test_two_workers_on_loopback_give_the_bytes_of_one(out):
    with building(out, "--workers", 2) as running:
        workers = running.hold()
        assert len(workers) == 2
        hosts = listening_hosts([running.process, *workers])
        for process in workers:
            process.resume()
        assert len(hosts) >= 4  # the scheduler and a worker at least, each with its HTTP server
        assert set(hosts) == {"127.0.0.1"}
        assert running.succeeds() == undisturbed()
        assert re.search(r"100% .* (\d+)/\1 blocks, 2 workers, 00:00 remaining", running.stderr)
    assert os.listdir(out.parent) == [out.name]


@pytest.mark.slow
def test_a_running_scheduler_with_tls(out, tmp_path):
    def files_of(security, prefix):
        cert, key = tmp_path / f"{prefix}.pem", tmp_path / f"{prefix}.key"
        cert.write_text(security.tls_client_cert)
        key.write_text(security.tls_client_key)
        return ["--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key]

    tls = files_of(distributed.Security.temporary(), "ours")
    with scheduler(tmp_path, *tls) as (process, file, address), worker(address, *tls):
        assert address.startswith("tls://")
        wrong = files_of(distributed.Security.temporary(), "other")
        with building(out, "--scheduler", address, *wrong, "--timeout", 5) as refused:
            assert "both sides agree on TLS" in refused.fails()
        with building(out, "--scheduler-file", file, *tls, recipe=SMALL) as running:
            assert running.succeeds() == undisturbed()
        assert process.poll() is None


@pytest.mark.slow
def test_a_client_of_ones_own_is_left_running_and_given_few_blocks_at_once(client, out):
    class Peak(distributed.SchedulerPlugin):
        tasks = 0

        def transition(self, *_, **__):
            self.tasks = max(self.tasks, len(client.cluster.scheduler.tasks))

    peak = Peak()
    client.cluster.scheduler.add_plugin(peak)
    build(SMALL_RECIPE, out, client=client, block_seconds=0.003, keep_shards=True)
    assert out.read_bytes() == undisturbed()
    assert 0 < peak.tasks < 30 < len(os.listdir(f"{out}.shards")) / 3
    assert client.submit(abs, -1).result() == 1


def test_a_table_holds_what_its_recipe_asks_and_can_be_rebuilt_from_itself(client, tmp_path):
    points = [(1295, 12959), (7, 10**12), (20, 100), (900, 10**5), (50, 10**4)]
    recipe = Recipe(150, name='Zoë\'s "table"', dense_N=30, nodes_per_octave=4, points=points)
    table = build(recipe, tmp_path / "new" / "first.h5", client=client, block_seconds=0.05)
    assert (table.name, table.max_N) == (recipe.name, 150)
    m, N = np.array([(m, N) for N in range(1, 151, 7) for m in range(1, N + 1)] + points).T
    exact = (N <= 30) | (np.arange(len(N)) >= len(N) - len(points))
    for divergence in ("dstar", "kl"):
        found = tt.lookup(m, N, divergence=divergence, table=table)
        excess = found.log_complexity - exact_log_complexity(m, N, divergence=divergence)
        assert (found.source[exact] == "exact").all()
        assert 0 <= excess[exact].min() <= excess[exact].max() < 1e-9
        assert excess.max() < 0.2

    with h5py.File(tmp_path / "new" / "first.h5") as file:
        (tmp_path / "embedded.toml").write_bytes(file.attrs["recipe"])
        software = json.loads(file.attrs["software"])
    assert software["transbound-tables"] == tt.__version__
    assert software["numpy"] == np.__version__
    build(tmp_path / "embedded.toml", tmp_path / "second.h5", client=client)
    assert (tmp_path / "second.h5").read_bytes() == (tmp_path / "new" / "first.h5").read_bytes()


def test_shards_of_other_code_are_refused_until_restart(client, out, monkeypatch):
    recipe = Recipe(1)
    with monkeypatch.context() as patch:
        patch.setattr(task, "CODE_VERSION", "0.9")
        build(recipe, out, client=client, keep_shards=True)
    with pytest.raises(ValueError, match=r"another version of transbound-tables \(0\.9\)"):
        build(recipe, out, client=client, overwrite=True)
    build(recipe, out, client=client, overwrite=True, restart=True)
    assert not shards.folder_for(out).exists()


def test_a_dry_run_estimates_and_touches_nothing(out, capsys):
    with reserved_port() as address:
        assert main(["build", *SMALL, "--dry-run", "--scheduler", address, "--out", str(out)]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"about [\d.]+ core-hours", printed)
    kilobytes = int(re.search(r"about (\d+) kB", printed)[1])
    assert kilobytes * 1000 == pytest.approx(len(undisturbed()), rel=0.3)
    assert os.listdir(out.parent) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out new.h5", "give --max-N or --recipe"),
        ("--max-N 9", "give --out FILE"),
        ("--extend= --out new.h5", "--extend is empty"),
        ("--extend absent.h5 --out new.h5", "absent.h5"),
        ("--extend old.h5 --out new.h5", "old.h5: not an HDF5 file"),
        ("--extend published --points 5/3 --out new.h5", "m of points[0] must be"),
        ("--max-N 0 --out new.h5", "max_N must be a whole number from 1"),
        ("--recipe absent.toml --out new.h5", "absent.toml"),
        ("--max-N 9 --out new.h5 --workers 0", "--workers must be a whole number from 1"),
        ("--max-N 9 --out new.h5 --timeout nan", "timeout must be a positive number"),
        ("--max-N 9 --out new.h5 --block-seconds 0", "block_seconds must be a positive number"),
        ("--max-N 9 --out new.h5 --interface lo", "--interface needs --slurm"),
        ("--max-N 9 --out new.h5 --tls-cert old.h5", "--tls-cert needs --scheduler"),
        ("--max-N 9 --out new.h5 --scheduler=", "--scheduler is empty"),
        ("--max-N 9 --out new.h5 --scheduler tls://{host}", "needs --tls-ca-file"),
        ("--max-N 9 --out new.h5 --scheduler {host} --tls-key old.h5", "TLS needs both"),
        ("--max-N 9 --out new.h5 --scheduler {host} --tls-ca-file a --tls-cert a", "a does not"),
        ("--max-N 9 --out x --scheduler {host} --tls-ca-file old.h5 --tls-cert old.h5", "use the"),
        ("--max-N 9 --out old.h5", "old.h5 exists; to replace it, ask with --overwrite"),
        ("--max-N 9 --out . --overwrite", "is not a regular file"),
        ("--max-N 9 --out old.h5/new.h5", "cannot write in"),
    ],
)
def test_a_bad_request_gets_one_line(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("transbound_generator._cli.build._silence_dask", lambda: None)
    (tmp_path / "old.h5").write_text("old")
    with reserved_port() as address:
        assert main(["build", *arguments.format(host=address.removeprefix("tcp://")).split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert os.listdir(tmp_path) == ["old.h5"]


def test_bad_arguments_from_python(client, out):
    with pytest.raises(TypeError, match="recipe must be a Recipe"):
        build(2000, out)
    with pytest.raises(TypeError, match=r"must be a distributed\.Client; got a LocalCluster"):
        build(SMALL_RECIPE, out, client=client.cluster)
    with pytest.raises(ValueError, match="cannot go with client"):
        build(SMALL_RECIPE, out, client=client, workers=2)


@pytest.mark.parametrize(
    ("absent", "option", "extra"),
    [
        ("distributed", "--workers=1", "generator"),
        ("cryptography", "--workers=1", "generator"),
        ("dask_jobqueue", "--slurm=1", "slurm"),
    ],
)
def test_a_missing_extra_is_named(out, absent, option, extra):
    code = f"import sys; sys.modules[{absent!r}] = None; {COMMAND}"
    command = [sys.executable, "-c", code, "build", "--max-N=9", f"--out={out}", option]
    (line,) = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert f"is not installed; it comes with transbound-tables[{extra}]" in line
