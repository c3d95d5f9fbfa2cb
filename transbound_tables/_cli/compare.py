"""`transbound compare`: every bound on the Gibbs risk, side by side."""

from __future__ import annotations

import argparse
import json
import math
import textwrap
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .._certify.certificate import json_ready
from .._methods.bounds import UNTABULATED, risk_bound
from .._numerics.rounding import format_rounded
from .._table.grid import DIVERGENCES
from .._table.table import Table
from .command import add_options

WARNING = (
    "Each bound holds with probability 1 - delta on its own. The tightest, chosen after seeing "
    "them, is not a bound: choose beforehand, or divide delta by the number you choose among."
)
_INPUTS = ("risk", "kl", "m", "N", "delta", "side", "on")

# From "T" or "I", and a divergence, to the logarithm. A ValueError says why there is none.
Complexity = Callable[[str, str], float]


class _Row(NamedTuple):
    method: str
    divergence: str | None
    bound: float | None = None
    reason: str | None = None  # why there is no bound


_TITLES = {
    "theorem5": "Theorem 5",
    "corollary7a": "Corollary 7(a)",
    "corollary7b": "Corollary 7(b)",
    "derbeko": "Derbeko et al.",
    "theorem1": "Theorem 1",
    "corollary4a": "Corollary 4(a)",
    "corollary4b": "Corollary 4(b)",
}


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
    rows = list(_rows(inputs, table, complexity))
    if options.json:
        record = {name: json_ready(value) for name, value in inputs.items()}
        record |= {"table_digest": table.digest, "bounds": [row._asdict() for row in rows]}
        print(json.dumps(record | {"warning": WARNING}, indent=2))
        return
    part = f"all {options.N}" if options.on == "full" else f"the {options.N - options.m} unlabelled"
    print(f"{options.side.capitalize()} bounds on the Gibbs risk on {part} examples:")
    for method, divergence, bound, reason in rows:
        title = _TITLES[method] + (f", {divergence}" if divergence else "")
        up = options.side == "upper"
        print(f"  {title:23}{f'- {reason}' if bound is None else format_rounded(bound, up=up)}")
    print(textwrap.fill(WARNING, 88))


def _rows(inputs: dict[str, Any], table: Table, complexity: Complexity) -> Iterator[_Row]:
    from .._methods.paper_bounds import paper_bound

    def attempt(method: str, divergence: str | None = None) -> _Row:
        settings: dict[str, Any] = inputs | {"divergence": divergence}
        try:
            if divergence in UNTABULATED:
                symbol = "T" if method == "theorem5" else "I"
                settings["log_complexity"] = complexity(symbol, str(divergence))
            if method == "theorem5":
                return _Row(method, divergence, risk_bound(**settings))
            return _Row(method, divergence, paper_bound(**settings, method=method))
        except ValueError as error:
            return _Row(method, divergence, reason=str(error))

    # These come first and always apply, so bad input is an error, and never a row's reason.
    for name in sorted(DIVERGENCES):
        yield _Row("theorem5", name, risk_bound(**inputs, divergence=name, table=table))
    yield from (attempt("theorem5", name) for name in UNTABULATED)
    yield from (attempt(method) for method in ("corollary7a", "corollary7b", "derbeko"))
    yield from (attempt("theorem1", name) for name in ("kl", *UNTABULATED))
    yield from (attempt(method) for method in ("corollary4a", "corollary4b"))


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
