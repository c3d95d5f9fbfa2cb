"""Real processes for the tests of `transbound-gen build`."""

import functools
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

# Only a hang can reach this, even on a loaded machine.
PATIENCE = 240
COMMAND = "import sys; from transbound_generator._cli.program import main; sys.exit(main())"
# Quick to compile and to compute, but in about a hundred blocks, so that it can be interrupted.
SMALL = ["--max-N=2000", "--dense-N=60", "--nodes-per-octave=8", "--divergences=dstar"]
MANY_BLOCKS = [*SMALL, "--block-seconds", "0.003"]


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def listening_hosts(processes):
    sockets = [each for process in processes for each in process.net_connections("inet")]
    return [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]


@contextmanager
def python(*arguments, **options):
    """A process in a group of its own, which is killed on the way out with its children."""
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)], start_new_session=True, text=True, **options
    )
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for each in [*process.children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()


class Build:
    def __init__(self, process, out, log):
        self.process, self.out, self._log = process, Path(out), log

    def shards(self):
        with suppress(FileNotFoundError):
            return shards_of(self.out)
        return []

    def wait_for(self, condition, what):
        def holds():
            assert self.process.poll() is None, f"the build ended before {what}: {self.stderr}"
            return condition()

        return wait_until(holds, what)

    def wait_for_shards(self, count=3):
        self.wait_for(lambda: len(self.shards()) >= count, f"{count} shards")

    def hold(self):
        """Freeze the local workers part of the way through, and return them."""
        self.wait_for_shards()
        workers = self.process.children()
        for worker in workers:
            worker.suspend()
        return workers

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    @property
    def stderr(self):
        return self._log.read_text()

    def succeeds(self):
        """The bytes of the table."""
        assert self.process.wait(PATIENCE) == 0, self.stderr
        assert "Traceback" not in self.stderr
        return self.out.read_bytes()

    def fails(self, status=1):
        """The error, which must be the last line, with only progress before it."""
        assert self.process.wait(PATIENCE) == status, (self.process.returncode, self.stderr)
        *before, error = self.stderr.splitlines()
        assert all(" blocks" in line for line in before), self.stderr
        assert error.startswith("transbound-gen: error: ")
        return error


@contextmanager
def building(out, *arguments, recipe=MANY_BLOCKS, **options):
    with tempfile.NamedTemporaryFile() as log:
        command = ["-c", COMMAND, "build", "--out", out, *recipe, *arguments]
        # A shell makes its background jobs ignore Ctrl-C, and children inherit that.
        command[1] = f"import signal; signal.signal(2, signal.default_int_handler); {COMMAND}"
        with python(*command, stdout=subprocess.DEVNULL, stderr=log, **options) as process:
            yield Build(process, out, Path(log.name))


def shards_of(out):
    return sorted(path for path in Path(f"{out}.shards").iterdir() if path.suffix == ".shard")


@functools.cache
def undisturbed():
    """What one worker makes of SMALL, in the usual few blocks."""
    with (
        tempfile.TemporaryDirectory() as folder,
        building(f"{folder}/table.h5", "--workers", 1, recipe=SMALL) as build,
    ):
        return build.succeeds()


@contextmanager
def scheduler(folder, *arguments):
    """`dask scheduler` on loopback: the process, its file and its address."""
    file = folder / "scheduler.json"

    def address():
        with suppress(FileNotFoundError, ValueError):
            return json.loads(file.read_text())["address"]

    with _dask("scheduler", "--port", 0, "--scheduler-file", file, *arguments) as process:
        yield process, file, wait_until(address, "the scheduler")


def worker(address, *arguments, **options):
    return _dask("worker", address, "--no-nanny", "--nthreads", 1, *arguments, **options)


def _dask(program, *arguments, **options):
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    code = f"from distributed.cli.dask_{program} import main; main()"
    if program == "scheduler":  # which must not need this package
        code = f"import sys; sys.modules['transbound_generator'] = None; {code}"
    return python("-c", code, *arguments, *loopback, stderr=subprocess.DEVNULL, **options)


@contextmanager
def reserved_port(listen=False):
    """The address of a loopback port of ours that refuses, or accepts and says nothing."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        if listen:
            reserved.listen()
        yield f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
