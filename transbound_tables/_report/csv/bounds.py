"""`transbound bound --csv`: one bound for each row of a file, a batch at a time."""

from __future__ import annotations

import argparse
import decimal
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._certify.certificate import Certificate, certify
from ..._numerics.types import Floats, Side
from ..._table.table import Table
from .experiments import Batch, Experiments
from .output import all_or_nothing, as_text, progress
from .text import CsvError, open_text

_NUMBERS = ("risk", "kl", "m", "N", "delta", "log_complexity")
_WORDS = ("divergence", "side", "on")
_ENDS: tuple[Side, Side] = ("lower", "upper")
_ONE = decimal.Decimal(1)
_DIGITS = 10  # a spreadsheet keeps 15, so saving the file again does not round it


def run(options: argparse.Namespace, table: Table | None) -> None:
    both_ends = options.side == "both"
    results = ("bound", "source", *(_ENDS if both_ends else ()))
    try:
        with open_text(options.csv) as text, all_or_nothing() as write, progress() as report:
            experiments = Experiments(text, options, table)
            names, notes = _make_room(experiments.output_names(), results)
            write([[*as_text(names), *results]])
            done = 0
            for batch in experiments.batches():
                write(_output(batch, experiments.columns, both_ends, table))
                done += len(batch.cells[0])
                report(done, text.fraction_read())
    except CsvError as error:
        name = "standard input" if options.csv == "-" else options.csv
        raise ValueError(f"{name}: {error}") from None
    if not done:
        notes.append("there are no rows under the header")
    for note in (*experiments.notes(), *notes):
        print(f"transbound: note: {note}", file=sys.stderr)


def _make_room(names: list[str], results: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Rename the file's own columns that are named like results, and say so."""
    names, notes = names.copy(), []
    for column, name in enumerate(names):
        if name.casefold() in results:
            taken = {other.casefold() for other in names}
            while names[column].casefold() in taken:
                names[column] = f"input_{names[column]}"
            notes.append(f"kept the file's own column {name!r} as {names[column]!r}")
    return names, notes


def _output(
    batch: Batch, inputs: dict[str, int], both_ends: bool, table: Table | None
) -> Iterator[tuple[str, ...]]:
    cells = [
        column if index in inputs.values() else as_text(column)
        for index, column in enumerate(batch.cells)
    ]
    values = {name: np.array(batch.values[name], float) for name in _NUMBERS}
    risks = cells[inputs["risk"]] if "risk" in inputs else list(map(repr, batch.values["risk"]))
    supplied = (~np.isnan(values["log_complexity"])).tolist()
    groups = defaultdict(list)
    for row, kind in enumerate(
        zip(*(batch.values[name] for name in _WORDS), supplied, strict=True)
    ):
        groups[kind].append(row)

    results = np.empty((4 if both_ends else 2, len(risks)), object)
    for (divergence, side, on, _), rows in groups.items():
        group = {name: column[rows] for name, column in values.items()}
        asked: Side = "lower" if side == "lower" else "upper"
        for end in _ENDS if both_ends else (asked,):
            certificate = _certify(group, divergence=divergence, side=end, on=on, table=table)
            printed = _printed(certificate, [risks[row] for row in rows])
            if end == asked:
                results[0, rows], results[1, rows] = printed, certificate.source
            if both_ends:
                results[2 + _ENDS.index(end), rows] = printed
    return zip(*cells, *results.tolist(), strict=True)


def _certify(numbers: dict[str, Floats], *, side: Side, **words: Any) -> Certificate:
    """A certificate for the decimals that were written, and not only for their nearest floats.

    A decimal lies between the two neighbours of its nearest float, and the true bound is monotone
    in each input, so the neighbour on the safe side covers it.
    """
    with np.errstate(over="ignore"):
        kl, log_T = (np.nextafter(numbers[name], np.inf) for name in ("kl", "log_complexity"))
    return certify(
        np.nextafter(numbers["risk"], 1.0 if side == "upper" else 0.0),
        kl=kl,
        m=numbers["m"],
        N=numbers["N"],
        delta=np.nextafter(numbers["delta"], 0.0),
        log_complexity=None if np.isnan(log_T[0]) else log_T,
        side=side,
        **words,
    )


def _printed(certificate: Certificate, risks: list[str]) -> list[str]:
    rounding = decimal.ROUND_CEILING if certificate.side == "upper" else decimal.ROUND_FLOOR
    context = decimal.Context(_DIGITS, rounding, capitals=0)
    bounds = list(map(context.create_decimal_from_float, np.asarray(certificate.bound).tolist()))
    # With every example labelled the bound is the risk, and 0.3 should come back as 0.3.
    for row in np.flatnonzero(certificate.m == certificate.N):
        bounds[row] = min(max(context.create_decimal(0), context.create_decimal(risks[row])), _ONE)
    return list(map(context.to_sci_string, bounds))
