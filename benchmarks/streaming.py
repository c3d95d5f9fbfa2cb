"""Peak memory and time of the commands that read large CSV files."""

from __future__ import annotations

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .timing import Result

# A child starts with its parent's peak, so a small process stands between the runner and it.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_maxrss, used.ru_utime + used.ru_stime, file=sys.stderr)
"""
_BARE_PASS = "import csv, sys; sum(1 for _ in csv.reader(open(sys.argv[1], newline='')))"
_TRANSBOUND = [sys.executable, "-m", "transbound_tables"]
_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Measurement(NamedTuple):
    rows: int
    input_megabytes: float
    peak_megabytes: float
    seconds: float


def measure(row_counts: Sequence[int] = (10**5, 10**6)) -> list[Measurement]:
    """Run the command in a new process on a seeded file of each size."""
    with tempfile.TemporaryDirectory() as folder:
        return [_measure_one(rows, Path(folder)) for rows in row_counts]


def _measure_one(rows: int, folder: Path) -> Measurement:
    source, result = folder / "runs.csv", folder / "bounds.csv"
    _write_runs(source, rows)
    peak, seconds = _run([*_TRANSBOUND, "bound", "--csv", source], result)
    with result.open("rb") as output:
        if (written := sum(1 for _ in output) - 1) != rows:
            raise RuntimeError(f"{written} of {rows} rows came out")
    return Measurement(rows, source.stat().st_size / 1e6, peak, seconds)


def results(pool_rows: int = 5 * 10**6) -> Iterator[Result]:
    """The pool commands, against one pass of Python's own CSV reader over the pool."""
    size = f"{pool_rows:,} rows"
    with tempfile.TemporaryDirectory() as name:
        pool, sample, labels, out = (Path(name, x) for x in ("pool", "sample", "labels", "out"))
        _write_pool(pool, pool_rows)
        _, baseline = _run([sys.executable, "-c", _BARE_PASS, pool], out)
        drawing = ["sample", pool, "--m", "2000", "--seed", "1", "--out", sample]
        yield _pool_result(f"`sample`, {size}", _run([*_TRANSBOUND, *drawing], out), baseline)
        labels.write_text(sample.read_text().replace(",\n", ",class 0\n"))
        for work, options, m in (
            ("`certify --labels --group`", ["--labels", labels, "--group", "site"], 2000),
            ("`certify`, all labelled", [], pool_rows),
        ):
            measured = _run([*_TRANSBOUND, "certify", pool, "--json", *options], out)
            if json.loads(out.read_text())["m"] != m:
                raise RuntimeError(f"{work} did not count {m} labels")
            yield _pool_result(f"{work}, {size}", measured, baseline)


def _pool_result(work: str, measured: tuple[float, float], baseline: float) -> Result:
    peak, seconds = measured
    found = f"{peak:.0f} MB; {seconds:.0f} s, {seconds / baseline:.1f}× a bare pass"
    return Result(work, found, "500 MB", peak < 500)


def _run(command: Sequence[object], result: Path) -> tuple[float, float]:
    """Peak megabytes, and seconds of processor time."""
    with result.open("wb") as output:
        launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
        finished = subprocess.run(launch, stdout=output, stderr=subprocess.PIPE)
    if finished.returncode:
        raise RuntimeError(finished.stderr.decode())
    peak, seconds = map(float, finished.stderr.split()[-2:])
    return peak * _BYTES_PER_RSS_UNIT / 1e6, seconds


def _write_pool(path: Path, rows: int) -> None:
    """1,000 classes, 20 groups, and a file name and a score for each row."""
    draw = random.Random(0).random
    with path.open("w") as file:
        file.write("file,score,site,prediction,label\n")
        for row in range(rows):
            predicted = int(1000 * draw())
            true = predicted if draw() < 0.9 else row % 1000
            file.write(f"img{row}.png,{draw():.4f},s{row % 20},class {predicted},class {true}\n")


def _write_runs(path: Path, rows: int) -> None:
    """Hardly any cell repeats, which is the slowest case."""
    generator = random.Random(0)
    with path.open("w") as file:
        file.write("name,risk,kl,m,N\n")
        for row in range(rows):
            N = generator.randint(100, 100_000)
            risk, kl, m = generator.random() / 2, 50 * generator.random(), generator.randint(1, N)
            file.write(f"run {row},{risk:.6f},{kl:.4f},{m},{N}\n")
