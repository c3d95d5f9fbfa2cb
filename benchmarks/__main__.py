"""Run the benchmarks on Linux, and print a Markdown table for each group. Use a quiet machine.

python -m benchmarks [GROUP ...]
"""

from __future__ import annotations

import argparse
import os
import platform
from collections.abc import Iterator

import numpy as np
import scipy

from . import (
    betting,
    building,
    classifier,
    compiled,
    ensemble,
    exact,
    losses,
    mixture,
    queries,
    strata,
    streaming,
)
from .timing import Result, faster


def builds() -> Iterator[Result]:
    seconds = building.cold_build()["seconds"]
    yield Result(
        "`build --max-N 2000`, compiling included", f"{seconds:.1f} s", "20 s", seconds < 20
    )
    pair = building.two_workers_against_one()
    work = f"`build --max-N {pair['max_N']}`, two workers against one"
    yield faster(work, pair["two_workers_s"], pair["one_worker_s"], 1.8)
    extended = building.extending_published()
    work = f"`build --extend published`, {extended['points']} points, compiling included"
    yield Result(work, f"{extended['seconds']:.1f} s", "60 s", extended["seconds"] < 60)
    memory = building.client_memory()
    usual, many = memory["usual_peak_MB"], memory["many_peak_MB"]
    yield Result(
        f"client's memory, {memory['many_blocks']:,} blocks against {memory['usual_blocks']:,}",
        f"{many:.0f} MB against {usual:.0f} MB; {memory['seconds_per_block'] * 1e3:.0f} ms a block",
        "flat",
        many < 1.05 * usual,
    )


def large_inputs() -> Iterator[Result]:
    small, large = streaming.measure()
    yield Result(
        "`bound --csv`, 1e6 rows against 1e5",
        f"{large.peak_megabytes:.0f} MB against {small.peak_megabytes:.0f} MB; "
        f"{large.seconds / small.seconds:.1f}× the time ({large.seconds:.0f} s)",
        "flat memory",
        large.peak_megabytes < 1.05 * small.peak_megabytes,
    )
    yield from streaming.results()
    for case, found in ensemble.measure().items():
        yield Result(
            f"`certify_ensemble`, 1e6 × 200, {case}",
            f"{found['extra_mb']:.0f} MB beyond the input; {found['seconds']:.1f} s, "
            f"{found['ratio_to_baseline']:.1f}× the baseline, "
            f"{found['ratio_to_a_tenth_of_the_rows']:.1f}× a tenth of the rows",
            "200 MB",
            found["extra_mb"] < 200,
        )


GROUPS = {
    "exact": exact.results,
    "queries": queries.results,
    "compiled": compiled.results,
    "classifier": classifier.results,
    "betting": betting.results,
    "strata": strata.results,
    "mixture": mixture.results,
    "votes": ensemble.results,
    "losses": losses.results,
    "builds": builds,
    "inputs": large_inputs,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    groups = parser.parse_args().groups or list(GROUPS)
    if unknown := set(groups) - set(GROUPS):
        parser.error(f"no group {min(unknown)!r}; choose among {', '.join(GROUPS)}")
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, "
        f"NumPy {np.__version__}, SciPy {scipy.__version__}"
    )
    for group in groups:
        print(f"\n{group}\n\n| Work | Measured | Target |\n|---|---|---|")
        for work, measured, target, met in GROUPS[group]():
            print(f"| {work} | {measured} | {target}{'' if met else ': **missed**'} |", flush=True)


if __name__ == "__main__":
    main()
