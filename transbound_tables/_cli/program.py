"""The `transbound` command."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from typing import Any

from .._certify.budgets import max_kl, min_delta
from .._certify.certificate import CERTIFICATE_SIDES, certify, json_ready
from .._certify.planning import required_m
from .._methods.bounds import risk_bound
from .._numerics.rounding import format_rounded
from .._report import citation as _citation
from .._table.lookup import lookup
from .._table.table import Table
from .._version import __version__
from . import compare as _compare
from . import plot as _plot
from .check import read_certificate, recheck
from .command import Parser, add_options, chosen_table

_DEFAULT_DELTA = 0.05


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="transbound", description="Transductive PAC-Bayes bounds.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Any, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(run=run)
        return subparser

    sub = command("lookup", _lookup, "an upper bound on ln T")
    add_options(sub, "m", "N", required=True)
    add_options(sub, "divergence", "table", "json")

    sub = command("bound", _bound, "a certificate, or a bound for each row of a CSV file")
    add_options(sub, "risk", "kl", "m", "N", "delta", "divergence", "on", "table", "json")
    sub.add_argument("--side", choices=CERTIFICATE_SIDES, default="upper")
    sub.add_argument("--log-complexity", type=float, metavar="LN_T", help="your own ln T")
    sub.add_argument("--csv", metavar="FILE", help="one experiment per row; - is standard input")
    sub.add_argument("--decimal", choices=("point", "comma"), help="the CSV file's decimal mark")

    sub = command("plan", _plan, "the m, KL or delta that reaches a target: leave that one out")
    sub.add_argument("--target", type=float, required=True, help="the bound to reach")
    add_options(sub, "risk", "N", required=True)
    add_options(sub, "kl", "m", "delta", "divergence", "side", "on", "table", "json")
    sub.set_defaults(delta=None)

    sub = command("check", _check, "check a certificate that `bound --json` saved")
    sub.add_argument("certificate", metavar="FILE", help="- is standard input")
    add_options(sub, "table")

    sub = command("info", _info, "a table's identity, coverage and recipe")
    add_options(sub, "table", "json")

    sub = command("cite", _cite, "citations of the paper and of a table")
    add_options(sub, "table")
    sub.add_argument("--format", choices=("bibtex", "text"), help="only this one (default: both)")

    _compare.add_arguments(command("compare", _compare.run, "the paper's bounds side by side"))
    _plot.add_arguments(command("plot", _plot.run, "draw the bound against m, or ln T"))
    return parser.run(argv)


def _lookup(options: argparse.Namespace) -> None:
    table = Table.open(options.table)
    value, source = lookup(options.m, options.N, divergence=options.divergence, table=table)
    if options.json:
        asked = _picked(options, "m", "N", "divergence")
        _print_json(
            {"log_complexity": value, "source": source, **asked, "table_digest": table.digest}
        )
    else:
        print(f"ln T <= {format_rounded(value, up=True, digits=10)} ({source})")


def _bound(options: argparse.Namespace) -> None:
    if options.csv is not None:
        from .._report.csv import bounds as _csv_bounds

        if options.json:
            raise ValueError("--csv writes CSV, so it cannot go with --json")
        _csv_bounds.run(options)
        return
    missing = [f"--{name}" for name in ("risk", "kl", "m", "N") if getattr(options, name) is None]
    if missing:
        raise ValueError(f"give {', '.join(missing)}, or --csv FILE")
    certificate = certify(
        **_picked(options, "risk", "kl", "m", "N", "delta", "divergence", "side", "on"),
        log_complexity=options.log_complexity,
        table=chosen_table(options),
    )
    if options.json:
        _print_json(certificate.to_dict())
    else:
        print(_citation.one_line(str(certificate)))


def _plan(options: argparse.Namespace) -> None:
    known = _picked(options, "m", "kl", "delta")
    unknown = [name for name, value in known.items() if value is None]
    if not unknown or unknown[:2] == ["m", "kl"]:
        raise ValueError("leave out the one to solve for: --m, --kl or, given both, --delta")
    wanted = unknown[0]
    known = {"delta": _DEFAULT_DELTA} | {k: v for k, v in known.items() if v is not None}
    known.pop(wanted, None)
    known |= _picked(options, "risk", "N", "divergence", "side", "on")
    table = chosen_table(options)
    solvers: dict[str, Any] = {"m": required_m, "kl": max_kl, "delta": min_delta}
    answer = solvers[wanted](options.target, **known, table=table)
    record = {wanted: answer, "target": options.target, **known}
    if wanted == "m":
        record["bound"] = risk_bound(m=answer, **known, table=table)
        bound = format_rounded(record["bound"], up=options.side == "upper")
        text = f"m = {answer} is the fewest labels that reach the target; its bound is {bound}"
    elif wanted == "kl":
        text = f"KL <= {format_rounded(answer, up=False)} reaches the target"
    else:
        text = f"delta >= {format_rounded(answer, up=True)} reaches the target"
    if options.json:
        _print_json(record)
    else:
        print(text)


def _check(options: argparse.Namespace) -> None:
    certificate = recheck(read_certificate(options.certificate), chosen_table(options))
    taken = " ln T is taken as supplied." if certificate.table_digest is None else ""
    print(f"Valid: the saved bounds follow from the saved inputs.{taken}")


def _info(options: argparse.Namespace) -> None:
    info = Table.open(options.table).info()
    if options.json:
        _print_json(info)
        return
    slack = (
        f"{name} {format_rounded(v, up=True, digits=2)}" for name, v in info["worst_slack"].items()
    )
    lines = {
        "name": info["name"],
        "version": info["version"],
        "digest": info["digest"],
        "coverage": f"{', '.join(info['divergences'])} for 1 <= m <= N <= {info['max_N']}",
        "exact": f"N <= {info['dense_N']}, the grid's nodes, {info['extra_points']} extra points",
        "worst slack": f"{', '.join(slack)} (nats, measured)",
        "software": ", ".join(f"{name} {version}" for name, version in info["software"].items()),
    }
    for label, text in lines.items():
        print(f"{label + ':':13}{_citation.one_line(text)}")
    print("recipe:")
    for line in info["recipe"].splitlines():
        print(f"    {_citation.one_line(line)}")


def _cite(options: argparse.Namespace) -> None:
    table = Table.open(options.table)
    forms = {"bibtex": _citation.bibtex, "text": _citation.plain_text}
    print(*(forms[name](table) for name in forms if options.format in (None, name)), sep="\n\n")


def _picked(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(options, name) for name in names}


def _print_json(record: dict[str, Any]) -> None:
    print(json.dumps({key: json_ready(value) for key, value in record.items()}, indent=2))
