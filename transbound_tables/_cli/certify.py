"""`transbound certify`: bound a fixed classifier's error on a pool, from a labelled sample."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..query.arguments import ENDS, check_delta
from .command import (
    POOL_HELP,
    add_options,
    add_pool_options,
    note,
    print_json,
    reading,
    whole_number,
)

if TYPE_CHECKING:
    from ..sheets.labelled import Labelled
    from ..sheets.pool import Pool

SUMMARY = "bound a fixed classifier's error on a pool, from a labelled sample"

_SWITCHES = {
    "--per-class": "also bound each class's precision and recall",
    "--skipped-as-errors": "a drawn row with no label is wrong for an upper end, right for a lower",
    "--missing-as-errors": "count a missing prediction as an error",
    "--anytime": "labelling followed the order drawn, and stopped at will; a sheet says so itself",
    "--shuffled": "the pool's own order is random, so that its first rows, say, are a sample",
}
_LISTS = {
    "--classes": ("CLASS", "true classes that the pool never predicts"),
    "--label-map": ("LABEL=CLASS", "the class that a label stands for, as in LABEL_0=cat"),
    "--missing": (
        "VALUE",
        "what means 'missing' beside an empty cell, in place of NA and the like",
    ),
    "--not-drawn": ("VALUE", "what marks a row that was not drawn, in the pool's own labels"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pool", metavar="POOL", help=POOL_HELP)
    parser.add_argument(
        "--labels",
        metavar="FILE",
        help="the labelled sheet, with columns `row` and `label` (default: the pool's `label`)",
    )
    parser.add_argument("--group", metavar="COLUMN", help="also bound the error in each group")
    for switch, meaning in _SWITCHES.items():
        parser.add_argument(switch, action="store_true", help=meaning)
    for option, (value, meaning) in _LISTS.items():
        parser.add_argument(option, action="extend", nargs="+", metavar=value, help=meaning)
    add_options(parser, "delta", "on", "json")
    parser.add_argument("--side", choices=ENDS, default="upper", help="which end")
    parser.add_argument(
        "--seed", type=whole_number, help="check the rows against it; a sheet has its own"
    )
    add_pool_options(parser, with_labels=True)


def run(options: argparse.Namespace) -> None:
    from ..evaluate.classes import MISSING_VALUES, code_labels, code_predictions, missing_test
    from ..evaluate.classifier.certify import certify_classifier
    from ..evaluate.misplaced import refuse_misplaced
    from ..sheets.rows import renamings

    check_delta(options.delta)
    rule: dict[str, Any] = {
        "classes": options.classes,
        "missing": options.missing or MISSING_VALUES,
    }
    for_predictions = rule | {"missing_as_errors": options.missing_as_errors}
    for_labels: dict[str, Any] = rule | {
        "label_map": _label_map(options.label_map or ()) or None,
        "skipped_as_errors": options.skipped_as_errors,
    }
    renamed = renamings(options.column, ("prediction", "label", "row"))
    pool, found = read_labelled(options, renamed, ["prediction"], ["label"])
    predictions, labels = pool.column("prediction"), found.labels["label"]
    if options.labels is None and len(found.sample) == pool.N and not options.skipped_as_errors:
        marks = [x for x in labels.names if x and x not in (for_labels["label_map"] or ())]
        for mark in filter(missing_test(rule["missing"], options.classes or []), marks):
            raise ValueError(
                f"the label {mark!r} stands for none; give --not-drawn {mark} if such rows were "
                "not drawn, --skipped-as-errors if they were, or --classes if it is a class"
            )
    certificate = certify_classifier(
        predictions,
        found.sample,
        labels,
        groups=None if options.group is None else pool.groups(options.group),
        delta=options.delta,
        side=options.side,
        on=options.on,
        anytime=found.anytime,
        per_class=options.per_class,
        **for_predictions | for_labels,
    )
    unknown = options.labels is None and options.seed is None and len(found.sample) < pool.N
    if options.skipped_as_errors and unknown and not certificate.skipped:
        raise ValueError(
            "an empty label in the pool means that its row was not drawn, so --skipped-as-errors "
            "needs --seed, --labels, or a missing value such as NA in each skipped row"
        )
    if found.listed is not None:  # a cell may have slid after the graders sorted the sheet
        coded = code_predictions({"predictions": predictions}, **for_predictions)
        rows, truth = found.sample.rows[found.listed], code_labels(coded, labels, **for_labels)
        predicted = coded.codes["predictions"][rows]
        refuse_misplaced(rows, predicted, truth.codes[found.listed], drawn=found.sample.rows)
    for message in (*pool.notes(), *found.notes):
        note(message)
    if options.json:
        print_json(certificate.to_dict() | {"unverified": found.unverified})
        return
    print(certificate)
    if found.unverified:
        print("\nAnd provided that, which these files cannot show:\n")
        print("\n".join(f"- {condition}" for condition in found.unverified))


def read_labelled(
    options: argparse.Namespace,
    renamed: Mapping[str, str],
    columns: Sequence[str],
    labels: Sequence[str],
) -> tuple[Pool, Labelled]:
    """The pool with its named `columns` and its groups, and the named columns of `labels`."""
    from ..sheets.labelled import Drawing, from_pool, from_sheet
    from ..sheets.pool import open_pool
    from ..sheets.returned import Returned

    said, sheet = Drawing(options.seed, options.anytime, options.shuffled), None
    if options.pool == options.labels == "-":
        raise ValueError("only one of the two files can be standard input")
    if options.labels is not None:
        if options.not_drawn:
            raise ValueError("--not-drawn is for labels in the pool, so cannot go with --labels")
        sheet = Returned(options.labels, labels, renamed, reading(options, labels=True))
    with open_pool(options.pool, columns, labels, renamed, reading(options)) as pool:
        places = [pool.rows.columns[name] for name in columns]
        if options.group is not None:
            places.append(pool.rows.position(options.group))
            if places[-1] in map(pool.rows.columns.get, labels):
                raise ValueError("groups must be known before labelling, so cannot be the labels")
        if sheet is None:
            return pool, from_pool(pool, places, labels, said, options.not_drawn or ())
        return pool, from_sheet(pool, places, sheet, labels, said)


def _label_map(pairs: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in pairs:
        label, _, name = pair.partition("=")
        if not (label and name) or found.setdefault(label, name) != name:
            raise ValueError(f"--label-map takes LABEL=CLASS, once for each label; got {pair!r}")
    return found
