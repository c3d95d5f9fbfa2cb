"""transbound-gen verify"""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Iterator
from typing import Any

from transbound_tables import Table
from transbound_tables._doorway import add_options, needs_extra, whole_number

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
        help="also compare with a table of the same recipe (default: the published one)",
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
    below_truth = sum(part.below_truth for part in findings)
    report = {
        "table": {"name": table.name, "version": table.version, "digest": table.digest},
        **settings,
        "all_N": min(options.all_N, table.max_N),
        "findings": [part.to_dict() for part in findings],
        "checked": sum(part.checked for part in findings),
        "below_truth": below_truth,
        "comparison": comparison,
        "passed": not below_truth and (comparison is None or comparison["agrees"]),
    }
    print(json.dumps(report, indent=2) if options.json else "\n".join(_lines(table, report)))
    return 0 if report["passed"] else 1


def _check_options(options: argparse.Namespace) -> None:
    for key, (low, high) in _LIMITS.items():
        if not low <= (value := getattr(options, key)) <= high:
            raise ValueError(f"--{key.replace('_', '-')} must be from {low} to {high}; got {value}")
    if options.tolerance is not None:
        if options.against is None:
            raise ValueError("--tolerance needs --against; the audit itself has no tolerance")
        if not 0 <= options.tolerance < math.inf:
            raise ValueError(f"--tolerance must be finite and at least 0; got {options.tolerance}")


def _comparison(table: Table, options: argparse.Namespace) -> dict[str, Any] | None:
    if options.against is None:
        return None
    from .._audit.compare import compare

    other = Table.open(None if options.against is True else options.against)
    return compare(table, other, _TOLERANCE if options.tolerance is None else options.tolerance)


def _lines(table: Table, report: dict[str, Any]) -> Iterator[str]:
    def where(entry: dict[str, Any]) -> str:
        return f"{entry['slack']:.3g} at m = {entry['m']}, N = {entry['N']}"

    yield f"table {table.name!r}, version {table.version!r}, sha256 {table.digest}"
    for part in report["findings"]:
        reach = f" to N = {report['all_N']}" if part["part"] == "every point" else ""
        yield (
            f"{part['divergence']}, {part['part']}{reach}: {part['checked']:,} checked, "
            f"{part['settled_in_balls']:,} in ball arithmetic"
        )
        yield from (
            f"  {key} slack {where(part[key])}" for key in ("least", "greatest") if part[key]
        )
        yield from (f"  BELOW THE TRUTH: slack {where(e)}" for e in part["worst_below_truth"])
    if comparison := report["comparison"]:
        yield _comparison_line(comparison)
    if report["below_truth"]:
        yield f"FAILED: {report['below_truth']:,} of {report['checked']:,} values below the truth"
    elif not report["passed"]:
        yield "FAILED: the tables do not agree"
    elif report["checked"]:
        yield f"passed: none of {report['checked']:,} values is below the truth"
    else:
        yield "passed: the tables agree; no value was audited"


def _comparison_line(comparison: dict[str, Any]) -> str:
    other = comparison["against"]
    start = f"against {other['name']!r}, sha256 {other['digest'][:12]}"
    if comparison["identical"]:
        return f"{start}: identical content"
    return (
        f"{start}: answers differ by at most {comparison['largest_difference']:.3g} nat, "
        f"{'within' if comparison['agrees'] else 'BEYOND'} the tolerance of "
        f"{comparison['tolerance']:g}"
    )
