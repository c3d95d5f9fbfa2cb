"""`transbound bound --csv`: one bound for each row of a file, a batch at a time."""

from __future__ import annotations

import argparse
import decimal
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple, cast

import numpy as np

from ..._progress import progress
from ...pacbayes.certify import end_problems, origin_of
from ...query.bounds import method_for
from ...query.problem import Guess, check_guess, checked_problem
from ...query.table import Table
from ...query.types import Floats, Part, Real, Side
from .experiments import Batch, Experiments
from .inputs import CHOICES, NUMBERS, Value, given_options, wanted_columns
from .output import all_or_nothing, as_text, make_room
from .rows import open_sheet

_OPTIONAL = ("log_complexity", "draws")
_ENDS: tuple[Side, Side] = ("lower", "upper")
_ONE = decimal.Decimal(1)
_DIGITS = 10  # a spreadsheet keeps 15, so saving the file again does not round it


class _Shared(NamedTuple):
    """What no column can set."""

    table: Table | None
    expect: Guess | None
    both_ends: bool

    def check_method(self, divergence: str, log_T: Value) -> None:
        problem = checked_problem(
            risk=0,
            kl=0,
            m=1,
            N=1,
            delta=0.5,
            log_complexity=log_T,
            table=self.table,
            expect=self.expect,
        )
        method_for(divergence, problem)


def run(
    options: argparse.Namespace, defaults: Mapping[str, Value], table: Table | None
) -> list[str]:
    """Write the bounds, and return notes. An option that the user left out is None."""
    expect = None if options.expect is None else check_guess(options.expect)
    shared = _Shared(table, expect, options.side == "both")
    results = ("bound", "source", *(_ENDS if shared.both_ends else ()))
    given = given_options(options)
    with (
        open_sheet(options.csv, wanted_columns(given, options.column), options.encoding) as sheet,
        all_or_nothing() as write,
        progress() as report,
    ):
        experiments = Experiments(sheet, given, defaults, options.decimal, shared.check_method)
        names, notes = make_room(experiments.output_names(), lambda x: x.casefold() in results)
        write([[*as_text(names), *results]])
        done = 0
        for batch in experiments.batches():
            write(_output(batch, sheet.columns, shared))
            done += len(batch.cells[0])
            report(sheet.text.fraction_read(), f"{done:,} rows")
    if not done:
        notes.append("there are no rows under the header")
    return [*experiments.notes(), *notes]


def _output(batch: Batch, inputs: dict[str, int], shared: _Shared) -> Iterator[tuple[str, ...]]:
    cells = [
        column if index in inputs.values() else as_text(column)
        for index, column in enumerate(batch.cells)
    ]
    values = {name: np.array(batch.values[name], float) for name in NUMBERS}
    risks = cells[inputs["risk"]] if "risk" in inputs else list(map(repr, batch.values["risk"]))
    absent = (np.isnan(values[name]).tolist() for name in _OPTIONAL)
    groups = defaultdict(list)
    for row, kind in enumerate(zip(*(batch.values[x] for x in CHOICES), *absent, strict=True)):
        groups[kind].append(row)

    results = np.empty((4 if shared.both_ends else 2, len(risks)), object)
    for (divergence, side, on, _, _), rows in groups.items():
        group = {name: column[rows] for name, column in values.items()}
        # With every example labelled the bound is the risk, and 0.3 should come back as 0.3.
        known = np.flatnonzero((group["m"] == group["N"]) & np.isnan(group["draws"])).tolist()
        asked: Side = "lower" if side == "lower" else "upper"
        for end in _ENDS if shared.both_ends else (asked,):
            bounds, source = _bounds(group, str(divergence), end, cast(Part, on), shared)
            printed = _printed(bounds, end, {row: risks[rows[row]] for row in known})
            if end == asked:
                results[0, rows], results[1, rows] = printed, source
            if shared.both_ends:
                results[2 + _ENDS.index(end), rows] = printed
    return zip(*cells, *results.tolist(), strict=True)


def _bounds(
    numbers: dict[str, Floats], divergence: str, side: Side, on: Part, shared: _Shared
) -> tuple[Real, object]:
    """One end and its source, for the decimals that were written and not only the nearest floats.

    A decimal lies between the two neighbours of its nearest float, and the true bound is monotone
    in each input, so the neighbour on the safe side covers it.
    """
    with np.errstate(over="ignore"):
        kl, log_T = (np.nextafter(numbers[name], np.inf) for name in ("kl", "log_complexity"))
    risk = np.nextafter(numbers["risk"], 1.0 if side == "upper" else 0.0)
    delta = np.nextafter(numbers["delta"], 0.0)
    problem = checked_problem(
        risk=risk,
        kl=kl,
        m=numbers["m"],
        N=numbers["N"],
        delta=delta,
        side=side,
        on=on,
        log_complexity=None if np.isnan(log_T[0]) else log_T,
        table=shared.table,
        expect=shared.expect,
    )
    method = method_for(divergence, problem)
    draws = None if np.isnan(numbers["draws"][0]) else numbers["draws"]
    end = end_problems(method, problem, "both" if shared.both_ends else side, draws)[side]
    return method.bound(end), origin_of(method, end).source


def _printed(bounds: Real, side: Side, risks: dict[int, str]) -> list[str]:
    """`risks` stand in for the bounds of their rows."""
    rounding = decimal.ROUND_CEILING if side == "upper" else decimal.ROUND_FLOOR
    context = decimal.Context(_DIGITS, rounding, capitals=0)
    digits = list(map(context.create_decimal_from_float, np.asarray(bounds).tolist()))
    for row in risks:
        digits[row] = min(max(context.create_decimal(0), context.create_decimal(risks[row])), _ONE)
    return list(map(context.to_sci_string, digits))
