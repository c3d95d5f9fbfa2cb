"""`transbound certify`: bound a fixed classifier's error on a pool, from a labelled sample."""

from __future__ import annotations

import argparse

from ..query.arguments import ENDS
from .command import add_file_options, add_options, note, print_json, whole_number

SUMMARY = "bound a fixed classifier's error on a pool, from a labelled sample"

_SWITCHES = {
    "--anytime": "valid whenever labelling stops, if it follows the order drawn",
    "--per-class": "also bound each class's precision and recall",
    "--skipped-as-errors": "count a drawn row that has no label as an error",
    "--match-case": "Cat and cat are two classes",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pool", metavar="POOL", help="a CSV file with a column `prediction`")
    parser.add_argument(
        "--labels",
        metavar="FILE",
        help="the labelled sample, with columns `row` and `label` (default: the pool's `label`)",
    )
    parser.add_argument("--group", metavar="COLUMN", help="also bound the error in each group")
    for switch, meaning in _SWITCHES.items():
        parser.add_argument(switch, action="store_true", help=meaning)
    add_options(parser, "delta", "on", "json")
    parser.add_argument("--side", choices=ENDS, default="upper", help="which end")
    parser.add_argument(
        "--seed", type=whole_number, help="check the rows against it; a sample file has its own"
    )
    add_file_options(parser, "prediction=y_pred")
    parser.add_argument("--labels-encoding", metavar="ENCODING", help="if it is not the pool's")


def run(options: argparse.Namespace) -> None:
    from ..evaluate.classifier.certify import check_request
    from ..sheets.csv.header import renamings
    from ..sheets.pool.certify import Files, certify_files

    request = check_request(options.delta, options.side, options.on, options.anytime, options.seed)
    if options.skipped_as_errors:
        if (options.side, options.on, options.per_class) != ("upper", "full", False):
            raise ValueError(
                "--skipped-as-errors is safe only for an upper bound on the error of all rows: a "
                "skipped row may be right, and may have any class. Leave out --side, --on and "
                "--per-class"
            )
        if options.labels is None and options.seed is None:
            raise ValueError("--skipped-as-errors needs --labels or --seed, to know what was drawn")
    if options.pool == options.labels == "-":
        raise ValueError("only one of the two files can be standard input")
    files = Files(
        options.pool,
        options.labels,
        renamings(options.column, ("prediction", "label", "row")),
        options.encoding,
        options.labels_encoding,
        options.group,
        options.match_case,
    )
    certificate, unverified, notes = certify_files(
        files, request, per_class=options.per_class, skipped_as_errors=options.skipped_as_errors
    )
    for message in notes:
        note(message)
    if options.json:
        print_json(certificate.to_dict() | {"unverified": unverified})
        return
    print(certificate)
    if unverified:
        print("\nAnd provided that, which only a file from `transbound sample` can show:\n")
        print("\n".join(f"- {condition}" for condition in unverified))
