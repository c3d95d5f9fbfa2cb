"""transbound-gen verify"""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from transbound_tables import Table
from transbound_tables._cli.command import add_options, whole_number
from transbound_tables._loading import needs_extra

if TYPE_CHECKING:
    from .._audit.agreement import Agreement
    from .._audit.verify import Findings, Slack

_LIMITS = {"all_N": (0, 5000), "samples": (0, 10**7), "workers": (1, 1024)}
# Two machines may round a margin to neighbouring multiples of 2^-20; exact values differ by 1e-9.
_TOLERANCE = 2e-6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the table to audit")
    for option, name, default, meaning in (
        ("--all-N", "N", 500, "check every (m, N) up to this N; the time grows as its 4th power"),
        ("--samples", "COUNT", 1000, "points to check above that N, for each divergence"),
        ("--seed", "SEED", 0, "picks the samples"),
        ("--workers", "W", 1, "processes to compute in"),
    ):
        summary = f"{meaning} (default: {default})"
        parser.add_argument(option, metavar=name, type=whole_number, default=default, help=summary)
    parser.add_argument(
        "--against",
        metavar="OTHER",
        nargs="?",
        const=True,
        help="also compare with another table, where they overlap (default: the published one)",
    )
    parser.add_argument(
        "--tolerance",
        metavar="NATS",
        type=float,
        help=f"how far apart the two tables' answers may be (default: {_TOLERANCE:g})",
    )
    parser.add_argument("--quiet", action="store_true", help="show no progress")
    add_options(parser, "json")


def run(options: argparse.Namespace) -> int:
    _check_options(options)
    table = Table.open(options.file)
    comparison = _comparison(table, options)
    with needs_extra("generator"):
        from .._audit.verify import audit

    settings = {key: getattr(options, key) for key in ("all_N", "samples", "seed")}
    findings = audit(table, **settings, workers=options.workers, progress=not options.quiet)
    if not findings and comparison is None:
        raise ValueError("nothing was checked: raise --all-N or --samples, or give --against")
    all_N = min(options.all_N, table.max_N)
    checked = sum(part.checked for part in findings)
    below_truth = sum(part.below_truth for part in findings)
    passed = not below_truth and (comparison is None or comparison.agrees)
    if options.json:
        report = {
            "table": {"name": table.name, "version": table.version, "digest": table.digest},
            **settings,
            "all_N": all_N,
            "findings": [part.to_dict() for part in findings],
            "checked": checked,
            "below_truth": below_truth,
            "comparison": comparison and comparison._asdict(),
            "passed": passed,
        }
        print(json.dumps(report, indent=2))
    else:
        print(f"table {table.name!r}, version {table.version!r}, sha256 {table.digest}")
        for part in findings:
            print(*_finding_lines(part, all_N), sep="\n")
        if comparison:
            print(*_comparison_lines(comparison), sep="\n")
        print(_verdict(passed, checked, below_truth))
    return 0 if passed else 1


def _check_options(options: argparse.Namespace) -> None:
    for key, (low, high) in _LIMITS.items():
        if not low <= (value := getattr(options, key)) <= high:
            raise ValueError(f"--{key.replace('_', '-')} must be from {low} to {high}; got {value}")
    if options.tolerance is not None:
        if options.against is None:
            raise ValueError("--tolerance needs --against; the audit itself has no tolerance")
        if not 0 <= options.tolerance < math.inf:
            raise ValueError(f"--tolerance must be finite and at least 0; got {options.tolerance}")


def _comparison(table: Table, options: argparse.Namespace) -> Agreement | None:
    if options.against is None:
        return None
    from .._audit.agreement import measure_agreement

    other = Table.open(None if options.against is True else options.against)
    tolerance = _TOLERANCE if options.tolerance is None else options.tolerance
    return measure_agreement(table, other, tolerance)


def _finding_lines(part: Findings, all_N: int) -> Iterator[str]:
    def where(entry: Slack) -> str:
        return f"{entry.slack:.3g} at m = {entry.m}, N = {entry.N}"

    reach = f" to N = {all_N}" if part.part == "every point" else ""
    yield (
        f"{part.divergence}, {part.part}{reach}: {part.checked:,} checked, "
        f"{part.settled_in_balls:,} in ball arithmetic"
    )
    if part.least and part.greatest:
        yield f"  least slack {where(part.least)}"
        yield f"  greatest slack {where(part.greatest)}"
    yield from (f"  BELOW THE TRUTH: slack {where(entry)}" for entry in part.worst_below_truth)


def _comparison_lines(comparison: Agreement) -> Iterator[str]:
    start = f"against {comparison.against['name']!r}, sha256 {comparison.against['digest'][:12]}"
    if comparison.identical:
        yield f"{start}: identical content"
    else:
        yield (
            f"{start}: answers differ by at most {comparison.largest_difference:.3g} nat, "
            f"{'within' if comparison.agrees else 'BEYOND'} the tolerance of "
            f"{comparison.tolerance:g}"
        )
    exact_gaps = [max(p["dense"], p["extra_points"]) for p in comparison.differences.values()]
    if not comparison.agrees and max(exact_gaps) <= comparison.tolerance:
        yield "  only the cells differ, as they do when two recipes differ in `tolerance`"
    yield from (f"  not compared: {part}" for part in comparison.left_out)


def _verdict(passed: bool, checked: int, below_truth: int) -> str:
    if below_truth:
        return f"FAILED: {below_truth:,} of {checked:,} values below the truth"
    if not passed:
        return "FAILED: the tables do not agree"
    if checked:
        return f"passed: none of {checked:,} values is below the truth"
    return "passed: the tables agree; no value was audited"
