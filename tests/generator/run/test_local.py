"""The default cluster is closed to other users of the machine, and needs nothing of POSIX."""

import errno
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import distributed
import psutil
import pytest

from builds import PATIENCE
from transbound_generator._run.local import local_cluster
from transbound_generator._store import shards


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(workers=1, blocks=1) as cluster:
        cluster.client.wait_for_workers(1, PATIENCE)
        yield cluster


def on_worker(cluster, expression):
    return cluster.client.submit(eval, expression, {}, pure=False).result(PATIENCE)


@pytest.mark.slow
@pytest.mark.parametrize("key", ["none", "another"])
@pytest.mark.parametrize("server", ["scheduler", "worker"])
def test_only_the_builds_own_key_gets_an_answer(cluster, server, key):
    (worker,) = cluster.client.nthreads()
    address = cluster.address if server == "scheduler" else worker
    assert address.startswith("tls://127.0.0.1:")

    async def identity(address, security):
        arguments = security.get_connection_args("client")
        async with distributed.rpc(address, connection_args=arguments, timeout=1) as peer:
            return await peer.identity()

    ours = cluster.client.security
    assert cluster.client.sync(identity, address, ours)["type"] == server.title()
    if key == "none":
        address, other = address.replace("tls:", "tcp:"), distributed.Security()
    else:
        other = distributed.Security.temporary()
        other.tls_ca_file = ours.tls_ca_file  # so that it is the server that refuses
    with pytest.raises(OSError):  # noqa: PT011
        cluster.client.sync(identity, address, other)


@pytest.mark.slow
def test_the_key_is_in_no_command_line_or_variable(cluster):
    process = psutil.Process(on_worker(cluster, "__import__('os').getpid()"))
    assert "PRIVATE KEY" not in " ".join([*process.cmdline(), *process.environ().values()])


@pytest.mark.slow
def test_the_http_servers_serve_nothing(cluster):
    scheduler = cluster.client.cluster.scheduler
    (worker,) = scheduler.workers.values()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for port in (scheduler.http_server.port, worker.services["dashboard"]):
        for page in ("health", "json/identity.json", "info/main/logs.html"):
            with pytest.raises(urllib.error.HTTPError, match="404"):
                direct.open(f"http://127.0.0.1:{port}/{page}", timeout=PATIENCE)


@pytest.mark.slow
def test_dask_imports_from_no_folder_that_others_can_reach(cluster):
    paths = [*sys.path, *on_worker(cluster, "__import__('sys').path")]
    ours = cluster.client.cluster.scheduler.local_directory
    private = Path(ours).parents[1]
    assert private.stat().st_mode & 0o777 == 0o700
    assert len({path for path in paths if Path(path).is_relative_to(private)}) == 2


@pytest.mark.slow
def test_no_thread_of_a_worker_waits_on_standard_input(cluster):
    """On Windows that would hang the import of NumPy."""
    code = "[f.f_code.co_filename for f in __import__('sys')._current_frames().values()]"
    running = on_worker(cluster, code)
    assert len(running) > 1
    assert not [file for file in running if "transbound_generator" in file]


def test_the_lock_as_windows_keeps_it(tmp_path, monkeypatch):
    """There a file that is open cannot be removed, and msvcrt does the locking."""
    holders, unlink = [], Path.unlink

    def locking(descriptor, mode, count):
        if holders:
            raise OSError(errno.EACCES, "locked")
        holders.append(descriptor)

    def close(descriptor):
        if descriptor in holders:
            holders.remove(descriptor)
        os.close(descriptor)

    def unlink_unless_open(path, **options):
        if holders:
            raise PermissionError
        unlink(path, **options)

    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(locking=locking, LK_NBLCK=2))
    monkeypatch.setattr(shards, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(shards, "os", SimpleNamespace(**vars(os) | {"close": close}))
    monkeypatch.setattr(Path, "unlink", unlink_unless_open)
    arguments = tmp_path / "t.h5", shards.Origin("recipe", "code")
    with shards.claim(*arguments), pytest.raises(RuntimeError, match="another build is writing"):
        shards.claim(*arguments).__enter__()
    assert os.listdir(tmp_path) == []
