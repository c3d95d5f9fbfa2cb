"""Measurements of `transbound-gen build`. Each function returns a dict; use a quiet machine.

python benchmarks/building.py              every measurement that needs no shards
python benchmarks/building.py FILE.shards  how far that build scales (build with --keep-shards)
"""

from __future__ import annotations

import heapq
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from transbound_generator._store.shards import read_shard

# The command itself, which then prints its peak memory, its processor time, and that with workers.
_MEASURED_COMMAND = """
import os, sys, time
from transbound_generator._cli.program import main
status = main()
# Not ru_maxrss, which starts at the parent's peak.
peak = next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line)
print(int(peak) * 1024, time.process_time(), sum(os.times()[:4]))
sys.exit(status)
"""


def cold_build() -> dict[str, float]:
    """`--max-N 2000` on two workers, compiling included."""
    return {"seconds": _build("--max-N=2000", "--workers=2")["seconds"]}


def two_workers_against_one(max_N: int = 1_000_000) -> dict[str, float]:
    """Whole commands from cold, so start-up and compiling count against the speed-up."""
    rounds = [
        [_build(f"--max-N={max_N}", f"--workers={workers}")["seconds"] for workers in (1, 2)]
        for _ in range(3)
    ]
    one, two = np.median(rounds, axis=0).tolist()
    return {"max_N": max_N, "one_worker_s": one, "two_workers_s": two, "speed_up": one / two}


def extending_published(count: int = 100) -> dict[str, float]:
    """Points with N from 1e6 to 1e12 and m up to 1e6, from cold. `cpu_s` includes the workers."""
    random = np.random.default_rng(0)
    ms, Ns = 10 ** random.uniform(1, 6, count), 10 ** random.uniform(6, 12, count)
    points = [f"{int(m)}/{int(N)}" for m, N in zip(ms, Ns, strict=True)]
    build = _build("--extend=published", "--points", *points)
    return {"points": count, "seconds": build["seconds"], "cpu_s": build["cpu_s"]}


def client_memory(max_N: int = 100_000) -> dict[str, float]:
    """One table in the usual number of blocks, and in ten times as many.

    The client's process also holds the scheduler. What each further block costs that process is
    the `seconds_per_block` of `scaling`.
    """
    recipe = f"--max-N={max_N}", "--workers=2"
    usual, many = _build(*recipe), _build(*recipe, "--block-seconds=0.024")
    more_blocks = many["blocks"] - usual["blocks"]
    return {
        "usual_blocks": usual["blocks"],
        "usual_peak_MB": usual["peak_MB"],
        "many_blocks": many["blocks"],
        "many_peak_MB": many["peak_MB"],
        "seconds_per_block": (many["client_s"] - usual["client_s"]) / more_blocks,
    }


def scaling(
    shards: str | os.PathLike[str],
    workers: Sequence[int] = (1, 10, 100, 1000),
    start_seconds: float = 10.0,
    seconds_per_block: float = 0.014,
) -> dict[str, object]:
    """Replay a build's measured blocks, in the order they were done, on more workers.

    `blocks_only_s` gives each block to the first free worker. `whole_s` adds each worker's start
    (importing and compiling), and the client, which handles one block at a time.
    """
    paths = sorted(Path(shards).glob("*.shard"), key=lambda path: path.stat().st_mtime_ns)
    seconds = [shard.seconds for shard in map(read_shard, paths) if shard is not None]
    if not seconds:
        raise FileNotFoundError(f"{shards} holds no shards; build with --keep-shards")
    return {
        "blocks": len(seconds),
        "core_seconds": sum(seconds),
        "median_block_s": float(np.median(seconds)),
        "longest_block_s": max(seconds),
        "blocks_only_s": {w: _replay(seconds, w, 0.0) for w in workers},
        "whole_s": {w: start_seconds + _replay(seconds, w, seconds_per_block) for w in workers},
    }


def _replay(seconds: Sequence[float], workers: int, seconds_per_block: float) -> float:
    free_at = [0.0] * workers
    for index, block in enumerate(seconds):
        handed_out = (index + 1) * seconds_per_block
        heapq.heapreplace(free_at, max(free_at[0], handed_out) + block)
    return max(free_at)


def _build(*arguments: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        cold = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/compiled"}
        command = [sys.executable, "-c", _MEASURED_COMMAND, "build", "--quiet", "--keep-shards"]
        started = time.perf_counter()
        printed = subprocess.check_output([*command, f"--out={folder}/t.h5", *arguments], env=cold)
        seconds = time.perf_counter() - started
        blocks = len(os.listdir(f"{folder}/t.h5.shards"))
    peak, client, cpu = map(float, printed.split()[-3:])
    return {
        "seconds": seconds,
        "blocks": blocks,
        "peak_MB": peak / 1e6,
        "client_s": client,
        "cpu_s": cpu,
    }


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(scaling(sys.argv[1]), indent=2))
    else:
        for measure in (cold_build, two_workers_against_one, extending_published, client_memory):
            print(measure.__name__, json.dumps(measure(), indent=2), flush=True)
