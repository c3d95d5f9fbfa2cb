"""Each fault, with real processes: a build finishes or stops with a clear message."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import transbound_generator
from builds import (
    alive,
    building,
    reserved_port,
    scheduler,
    shards_of,
    undisturbed,
    wait_until,
    worker,
)
from transbound_tables import __version__

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "table.h5"


def stamps(paths):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}


@pytest.mark.slow
def test_a_killed_worker_is_replaced(out):
    with building(out, "--workers", 1) as build:
        (only_worker,) = build.hold()
        only_worker.kill()
        assert build.succeeds() == undisturbed()


@pytest.mark.slow
def test_workers_that_keep_dying_stop_the_build(out):
    def kill_any_worker():
        for child in filter(alive, build.process.children()):
            child.kill()
        return build.process.poll() is not None

    with building(out, "--workers", 1) as build:
        wait_until(kill_any_worker, "the build to give up")
        assert "the workers keep dying (the last was killed by signal 9)" in build.fails()


@pytest.mark.slow
def test_a_killed_client_leaves_no_worker_and_its_shards_are_checked_and_used(out):
    with building(out, "--workers", 1, env=os.environ | {"TMPDIR": str(out.parent)}) as build:
        build.wait_for_shards(8)
        (its_worker,) = build.process.children()
        build.process.kill()
        wait_until(lambda: not alive(its_worker), "the worker to end")
    assert not out.exists()
    shards = shards_of(out)

    with building(out, "--tolerance", 0.01) as other:
        assert "holds shards of another recipe" in other.fails()
    assert shards_of(out) == shards

    flipped, truncated, emptied, mislabelled, *sound = shards
    data = bytearray(flipped.read_bytes())
    data[-1] ^= 1
    flipped.write_bytes(data)
    truncated.write_bytes(truncated.read_bytes()[:-1])
    emptied.write_bytes(b"")
    shutil.copy(sound[0], mislabelled)
    before = stamps(sound)
    with building(out, "--workers", 1, "--keep-shards") as build:
        assert build.succeeds() == undisturbed()
        for damaged in (flipped, truncated, emptied, mislabelled):
            assert f"{damaged.name} was damaged" in build.stderr
        assert f"continuing from {len(sound)} of" in build.stderr
    assert stamps(sound) == before


@pytest.mark.slow
def test_ctrl_c_and_kill_keep_the_old_table_and_the_finished_blocks(out):
    out.write_bytes(b"the old table")
    with building(out, "--workers", 1, "--overwrite") as build:
        workers = build.hold()
        build.press_ctrl_c()
        error = build.fails(130)
        assert "interrupted. " in error
        assert f"blocks are kept in {out}.shards" in error
        assert not any(map(alive, workers))
    kept = len(shards_of(out))
    with building(out, "--workers", 1, "--overwrite") as build:
        workers = build.wait_for(build.process.children, "a worker")
        build.wait_for(lambda: "waiting for a worker" in build.stderr, "the first progress")
        build.process.terminate()
        assert "stopped by SIGTERM" in build.fails(130)
        assert not any(map(alive, workers))
    assert out.read_bytes() == b"the old table"
    assert len(shards_of(out)) >= kept >= 3


@pytest.mark.slow
def test_a_second_build_of_one_output_is_refused_and_harms_nothing(out, tmp_path):
    (tmp_path / "alias.h5").symlink_to(out)
    with building(out, "--workers", 1) as first:
        (its_worker,) = first.hold()
        with building(tmp_path / "alias.h5", "--restart", "--overwrite") as second:
            assert f"another build is writing {out}" in second.fails()
        # Nor is a file replaced that appears during the build.
        out.write_bytes(b"someone else's")
        its_worker.resume()
        assert "exists; to replace it, ask with --overwrite" in first.fails()
    assert out.read_bytes() == b"someone else's"
    with building(out, "--overwrite") as again:
        assert again.succeeds() == undisturbed()
    assert sorted(os.listdir(tmp_path)) == ["alias.h5", "table.h5"]


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("may not mount a tmpfs; the test with a file size limit stands in")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


@pytest.mark.slow
def test_a_full_disk(small_disk):
    out = small_disk / "table.h5"
    with building(out, "--workers", 1) as build:
        assert re.search(r"cannot write .*\.shard: No space left on device", build.fails())
    assert not out.exists()
    assert sorted(Path(f"{out}.shards").iterdir()) == shards_of(out) != []
    subprocess.run(["mount", "-o", "remount,size=8m", small_disk], check=True)
    with building(out, "--workers", 1) as build:
        assert build.succeeds() == undisturbed()


@pytest.mark.slow
def test_room_for_the_shards_but_not_for_the_table(out):
    out.write_bytes(b"the old table")
    limit = len(undisturbed()) // 2
    with building(out, "--workers", 1, "--overwrite") as build:
        build.wait_for(build.process.children, "a worker")
        build.process.rlimit(resource.RLIMIT_FSIZE, (limit, limit))
        assert f"cannot write {out}: File too large" in build.fails()
    assert out.read_bytes() == b"the old table"
    assert sorted(Path(f"{out}.shards").iterdir()) == shards_of(out)
    with building(out, "--overwrite") as build:
        assert build.succeeds() == undisturbed()
        assert "worker" not in build.stderr


@pytest.mark.slow
def test_a_scheduler_that_freezes_and_one_that_dies(out, tmp_path):
    with scheduler(tmp_path) as (process, _, address), worker(address):
        with building(out, "--scheduler", address, "--timeout", 8) as build:
            build.wait_for_shards()
            process.suspend()
            assert f"lost the scheduler at {address}, which has not answered" in build.fails()
        process.resume()
        with building(out, "--scheduler", address) as build:
            build.wait_for_shards(len(shards_of(out)) + 3)
            process.send_signal(signal.SIGKILL)
            error = build.fails()
    assert f"lost the scheduler at {address}" in error
    assert f"{len(shards_of(out))} of " in error
    assert not out.exists()


@pytest.mark.slow
def test_no_worker_and_then_workers_with_other_code(out, tmp_path):
    copy = tmp_path / "copy" / "transbound_generator"
    shutil.copytree(Path(transbound_generator.__file__).parent, copy)
    other_code = {"env": os.environ | {"PYTHONPATH": str(copy.parent)}, "cwd": tmp_path}
    with scheduler(tmp_path) as (_, file, address):
        with building(out, "--scheduler-file", file, "--worker-timeout", 1) as build:
            assert f"no worker was connected to {address} for 1 s" in build.fails()

        (copy / "_run" / "task.py").rename(copy / "aside")
        with worker(address, **other_code):
            with building(out, "--scheduler", file) as build:
                assert "has no usable version" in build.fails()

            (copy / "aside").rename(copy / "_run" / "task.py")
            with open(copy / "_kernels/dstar.py", "a") as kernel:
                kernel.write("ROUNDING = 0.0\n")
            with building(out, "--scheduler", file) as build:
                error = build.fails()
    assert f"has version {__version__}" in error
    assert "install the same one everywhere" in error
    assert not Path(f"{out}.shards").exists()


@pytest.mark.parametrize("listen", [False, True], ids=["refusing", "silent"])
@pytest.mark.slow
def test_an_unreachable_scheduler(out, listen):
    with (
        reserved_port(listen) as address,
        building(out, "--scheduler", address, "--timeout", 1) as build,
    ):
        assert f"cannot reach a scheduler at {address}" in build.fails()
    assert os.listdir(out.parent) == []


@pytest.mark.parametrize(
    ("text", "problem"), [(None, "did not appear in 0.2 s"), ("{}", "is not JSON with an")]
)
@pytest.mark.slow
def test_a_missing_or_wrong_scheduler_file(out, tmp_path, text, problem):
    file = tmp_path / "scheduler.json"
    if text:
        file.write_text(text)
    with building(out, "--scheduler-file", file, "--timeout", 0.2) as build:
        assert f"the scheduler file {file} {problem}" in build.fails()
