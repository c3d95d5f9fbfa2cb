"""`transbound compare`: every bound on the Gibbs risk, side by side."""

from __future__ import annotations

import argparse
import math
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, cast

from ..certificates.printing import format_rounded
from ..pacbayes.paper_bounds import FORMULAS, UNTABULATED, paper_bound
from ..query.bounds import risk_bound
from ..query.format import DIVERGENCES
from ..query.table import Table
from .command import add_options, print_json

SUMMARY = "the paper's bounds side by side"
WARNING = (
    "Each bound holds with probability 1 - delta on its own. The tightest, chosen after seeing "
    "them, is not a bound: choose beforehand, or divide delta by the number you choose among."
)
_INPUTS = ("risk", "kl", "m", "N", "delta", "side", "on")

# From "T" or "I", and a divergence, to the logarithm. A ValueError says why there is none.
Complexity = Callable[[str, str], float]


class _Row(NamedTuple):
    method: str
    title: str
    divergence: str | None
    bound: float | None = None
    reason: str | None = None  # why there is no bound


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    for symbol, theorem in (("T", 5), ("I", 1)):
        parser.add_argument(
            f"--log-{symbol}",
            type=_named_value,
            action="append",
            default=[],
            metavar="D=VALUE",
            help=f"ln {symbol} of Theorem {theorem} for D = {', '.join(UNTABULATED)}; repeatable",
        )


def add_inputs(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "risk", "kl", "m", "N", required=True)
    add_options(parser, "delta", "side", "on", "table", "json")


def run(options: argparse.Namespace) -> None:
    given = {"T": dict(options.log_T), "I": dict(options.log_I)}

    def supplied(symbol: str, divergence: str) -> float:
        if divergence not in given[symbol]:
            raise ValueError(f"needs --log-{symbol} {divergence}=VALUE, or transbound-gen compare")
        return float(given[symbol][divergence])

    print_comparison(options, supplied)


def print_comparison(options: argparse.Namespace, complexity: Complexity) -> None:
    inputs = {name: getattr(options, name) for name in _INPUTS}
    table = Table.open(options.table)
    rows = list(_rows(options, table, complexity))
    if options.json:
        bounds = [{k: v for k, v in row._asdict().items() if k != "title"} for row in rows]
        print_json(inputs | {"table_digest": table.digest, "bounds": bounds, "warning": WARNING})
        return
    part = f"all {options.N}" if options.on == "full" else f"the {options.N - options.m} unlabelled"
    print(f"{options.side.capitalize()} bounds on the Gibbs risk on {part} examples:")
    for _, title, divergence, bound, reason in rows:
        title += f", {divergence}" if divergence else ""
        up = options.side == "upper"
        print(f"  {title:23}{f'- {reason}' if bound is None else format_rounded(bound, up=up)}")
    print(textwrap.fill(WARNING, 88))


def _rows(options: argparse.Namespace, table: Table, complexity: Complexity) -> Iterator[_Row]:
    inputs = {name: getattr(options, name) for name in _INPUTS}

    def attempt(row: _Row, bound: Callable[..., object], symbol: str) -> _Row:
        settings = inputs | {"divergence": row.divergence}
        try:
            if row.divergence in UNTABULATED:
                settings["log_complexity"] = complexity(symbol, str(row.divergence))
            return row._replace(bound=cast(float, bound(**settings)))
        except ValueError as error:
            return row._replace(reason=str(error))

    # These come first and always apply, so bad input is an error, and never a row's reason.
    for name in DIVERGENCES:
        bound = risk_bound(**inputs, divergence=name, table=table)
        yield _Row("theorem5", "Theorem 5", name, float(bound))
    yield from (attempt(_Row("theorem5", "Theorem 5", D), risk_bound, "T") for D in UNTABULATED)
    for method, formula in FORMULAS.items():
        for divergence in ("kl", *UNTABULATED) if formula.any_divergence else (None,):
            row = _Row(method, formula.title, divergence)
            yield attempt(row, partial(paper_bound, method=method), "I")


def _named_value(text: str) -> tuple[str, float]:
    name, _, number = text.partition("=")
    try:
        value = float(number)
    except ValueError:
        value = math.nan
    if name in UNTABULATED and value >= 0:
        return name, value
    raise argparse.ArgumentTypeError(
        f"must be D=VALUE, with D one of {', '.join(UNTABULATED)} and VALUE at least 0; "
        f"got {text!r}"
    )
