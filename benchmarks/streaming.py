"""Peak memory and time of the commands that read large files."""

from __future__ import annotations

import json
import math
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow.csv
import pyarrow.parquet

from .timing import Result, at_most

# A child starts with its parent's peak, so a small process stands between the runner and it.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_maxrss, used.ru_utime + used.ru_stime, file=sys.stderr)
"""
_BARE_PASS = "import csv, sys\nfor _ in csv.reader(open(sys.argv[1], newline='')): pass"
_LABELS = 1000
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


def results(pool_rows: int = 10**6, large: int = 5 * 10**6) -> Iterator[Result]:
    """The pool commands: their time against Python's own CSV reader, and their memory."""
    with tempfile.TemporaryDirectory() as name:
        yield from _speed(Path(name), pool_rows)
        yield from _memory(Path(name), large)


def _speed(folder: Path, rows: int) -> Iterator[Result]:
    """Each time is the least of several, less that of the same command on a tiny pool."""
    works = {}
    for size in (_LABELS, rows):
        pool = folder / f"{size}.csv"
        with pool.open("w") as file:
            file.write("id,text,prediction\n")
            for row in range(size):
                file.write(f"{row},a short text about item {row},{'cat' if row % 3 else 'dog'}\n")
        pyarrow.parquet.write_table(pyarrow.csv.read_csv(pool), pool.with_suffix(".parquet"))
        works["bare", ".csv", size] = [sys.executable, "-c", _BARE_PASS, pool]
        labels = _labelled(pool, "cat")
        for path in (pool, pool.with_suffix(".parquet")):
            works["sample", path.suffix, size] = _sample(path, folder / "sheet.csv")
            works["certify", path.suffix, size] = [
                *_TRANSBOUND,
                "certify",
                path,
                "--labels",
                labels,
            ]
    least = dict.fromkeys(works, math.inf)
    for key, command in 5 * list(works.items()):
        least[key] = min(least[key], _run(command, folder / "out")[1])
        (folder / "sheet.csv").unlink(missing_ok=True)

    def beyond_start(work: str, suffix: str) -> float:
        return least[work, suffix, rows] - least[work, suffix, _LABELS]

    for work in ("sample", "certify"):
        name, seconds = f"`{work}`, {rows:,} rows", beyond_start(work, ".csv")
        yield at_most(f"{name}, against a bare pass", seconds, beyond_start("bare", ".csv"), 4)
        yield at_most(f"{name}, Parquet against CSV", beyond_start(work, ".parquet"), seconds, 0.5)
        whole = least[work, ".csv", rows], least["bare", ".csv", rows]
        yield at_most(f"{name}, against a bare pass, with start-up", *whole, 4)
        whole = least[work, ".parquet", rows], least[work, ".csv", rows]
        yield at_most(f"{name}, Parquet against CSV, with start-up", *whole, 0.5)


def _memory(folder: Path, rows: int) -> Iterator[Result]:
    pool, out = folder / "large.csv", folder / "out"
    _write_pool(pool, rows)
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(pool), pool.with_suffix(".parquet"))
    labels = _labelled(pool, "class 0")
    for path in (pool, pool.with_suffix(".parquet")):
        certify = [*_TRANSBOUND, "certify", path, "--json"]
        for work, command, m in (
            ("`sample`", _sample(path, folder / f"sheet{path.suffix}.xlsx"), None),
            (
                "`certify --labels --group`",
                [*certify, "--labels", labels, "--group", "site"],
                _LABELS,
            ),
            ("`certify`, all labelled", certify, rows),
        ):
            peak, seconds = _run(command, out)
            if m and json.loads(out.read_text())["m"] != m:
                raise RuntimeError(f"{work} did not count {m} labels")
            found = f"{peak:.0f} MB; {seconds:.1f} s"
            yield Result(f"{work}, {rows:,} rows, {path.suffix}", found, "500 MB", peak < 500)


def _sample(pool: Path, sheet: Path) -> list[object]:
    return [*_TRANSBOUND, "sample", pool, "--m", _LABELS, "--seed", 1, "--out", sheet]


def _labelled(pool: Path, label: str) -> Path:
    """A sheet of the pool, with the same label in every row."""
    sheet = pool.with_suffix(".labels.csv")
    _run(_sample(pool, sheet), pool.with_name("out"))
    sheet.write_text(sheet.read_text().replace(",\n", f",{label}\n"))
    return sheet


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
