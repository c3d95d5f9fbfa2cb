"""`transbound bound --csv`: one bound for each row of a file, a batch at a time."""

from __future__ import annotations

import argparse
import decimal
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from ..pacbayes.certify import end_problems, origin_of
from ..query import arguments
from ..query.bounds import method_for
from ..query.problem import Guess, check_guess, checked_problem
from ..query.table import Table
from ..query.types import Array, Floats, Part, Real, Side
from .experiments import CHOICES, INPUTS, NUMBERS, Batch, Experiments, Value, check, wanted_columns
from .output import all_or_nothing, as_text, make_room
from .rows import FileError, Reading, Rows
from .source import open_rows
from .text import CsvRows

_OPTIONAL = ("log_complexity", "draws")
_RECORDED = ("delta", "divergence")
_ENDS: tuple[Side, Side] = ("lower", "upper")
_ONE = decimal.Decimal(1)
_DIGITS = 10  # a spreadsheet keeps 15, so saving the file again does not round it


class _Shared(NamedTuple):
    """What no column can set."""

    table: Table | None
    expect: Guess | None
    both_ends: bool


def run(
    options: argparse.Namespace, defaults: Mapping[str, Value], table: Table | None, how: Reading
) -> list[str]:
    """Write the bounds, and return notes. An option that the user left out is None."""
    expect = None if options.expect is None else check_guess(options.expect)
    shared = _Shared(table, expect, options.side == "both")
    given = {x: check(x, value) for x in INPUTS if (value := getattr(options, x)) is not None}
    wanted = wanted_columns(given, options.column)
    with open_rows(options.csv, wanted, how) as rows, all_or_nothing() as write:
        if not isinstance(rows, CsvRows):
            raise FileError("experiments are read from CSV only; save it as CSV")
        experiments = Experiments(rows, given, defaults, options.decimal)
        added = ["bound", "source", *(_ENDS if shared.both_ends else ())]
        added += [name for name in _RECORDED if name not in rows.columns]
        added += ["divergence_used", "table_digest"]
        titles, notes = make_room(experiments.titles, lambda title: title.casefold() in added)
        write([[*as_text(titles), *added]])
        batch = None
        for batch in experiments.batches():
            _check_together(batch, rows, shared)
            results = _results(batch, rows.columns, shared)
            own = (
                cells if at in rows.columns.values() else as_text(cells)
                for at, cells in enumerate(batch.cells)
            )
            write(zip(*own, *(results[name].tolist() for name in added), strict=True))
    if batch is None:
        notes.append("there are no rows under the header")
    return [experiments.origins(), *rows.notes.values(), *notes]


def _check_together(batch: Batch, rows: Rows, shared: _Shared) -> None:
    """What is wrong with a row, though each of its cells is good."""
    passed = set()
    inputs: Any = (batch.values[x] for x in ("m", "N", "on", "divergence", "log_complexity"))
    for line, m, N, on, divergence, log_T in zip(batch.lines, *inputs, strict=True):
        try:
            suspects = ["m", "N", "on"]
            if m >= N:
                arguments.check_sizes(m, N, on=on)
            suspects = ["divergence", "log_complexity"]
            if (divergence, log_T is None) not in passed:
                own: Any = {"log_complexity": log_T, "table": shared.table, "expect": shared.expect}
                method_for(divergence, checked_problem(risk=0, kl=0, m=1, N=1, delta=0.5, **own))
                passed.add((divergence, log_T is None))
        except ValueError as error:
            columns = [rows.columns[name] for name in suspects if name in rows.columns]
            place = rows.place(line, columns[0]) if columns else f"line {line}"
            raise FileError(f"{place}: {error}") from None


def _results(batch: Batch, inputs: dict[str, int], shared: _Shared) -> dict[str, Array]:
    """The texts of each column that we may add."""
    values = {name: np.array(batch.values[name], float) for name in NUMBERS}
    risks = (
        batch.cells[inputs["risk"]] if "risk" in inputs else list(map(repr, batch.values["risk"]))
    )
    absent = (np.isnan(values[name]).tolist() for name in _OPTIONAL)
    groups = defaultdict(list)
    for row, kind in enumerate(zip(*(batch.values[x] for x in CHOICES), *absent, strict=True)):
        groups[kind].append(row)

    results: dict[str, Array] = defaultdict(lambda: np.empty(len(risks), object))
    for name in _RECORDED:  # written only where the file has no such column
        results[name][:] = str(batch.values[name][0])
    for (divergence, side, on, _, _), rows in groups.items():
        group = {name: column[rows] for name, column in values.items()}
        # With every example labelled the bound is the risk, and 0.3 should come back as 0.3.
        known = np.flatnonzero((group["m"] == group["N"]) & np.isnan(group["draws"])).tolist()
        asked: Side = "lower" if side == "lower" else "upper"
        for end in _ENDS if shared.both_ends else (asked,):
            bounds, origin = _bounds(group, str(divergence), end, cast(Part, on), shared)
            results[end][rows] = _printed(bounds, end, {row: risks[rows[row]] for row in known})
            if end == asked:
                results["bound"][rows] = results[end][rows]
                for name in ("source", "divergence_used", "table_digest"):
                    results[name][rows] = getattr(origin, name)
    return results


def _bounds(
    numbers: dict[str, Floats], divergence: str, side: Side, on: Part, shared: _Shared
) -> tuple[Real, object]:
    """One end and its origin, for the decimals that were written and not only the nearest floats.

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
    return method.bound(end), origin_of(method, end)


def _printed(bounds: Real, side: Side, risks: dict[int, str]) -> list[str]:
    """`risks` stand in for the bounds of their rows."""
    rounding = decimal.ROUND_CEILING if side == "upper" else decimal.ROUND_FLOOR
    context = decimal.Context(_DIGITS, rounding, capitals=0)
    digits = list(map(context.create_decimal_from_float, np.asarray(bounds).tolist()))
    for row in risks:
        digits[row] = min(max(context.create_decimal(0), context.create_decimal(risks[row])), _ONE)
    return list(map(context.to_sci_string, digits))
