"""`transbound certify`: answer a question about a pool, from a labelled sample."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence

from .._files import readers_of
from ..evaluate.target import Target, meets
from .asking import add_asking, given, pairs_of, several
from .command import NOT_SHOWN, POOL_HELP, add_options, add_pool_options, note, print_json

SUMMARY = "certify an error, a mean, a rate, a comparison or a detector, from a labelled sample"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pool", metavar="POOL", help=POOL_HELP)
    parser.add_argument(
        "--labels",
        metavar="FILE",
        help="the labelled sheet, with columns `row` and `label` (default: the pool's `label`)",
    )
    parser.add_argument(
        "--target",
        help=f"say whether this is shown, and exit with {NOT_SHOWN} if not; for a detector also "
        "recall=0.6, precision=, f1= or missed=",
        **several("VALUE"),
    )
    parser.add_argument("--report", metavar="FILE", help="also write this .html page")
    add_options(parser, "json")
    add_asking(parser, title="the question (default: a classifier's error)")
    add_pool_options(parser, with_labels=True)


def run(options: argparse.Namespace) -> int:
    from ..report.page import described, save_page, with_target
    from .answer import answer

    files, target = given(options, ("pool", "labels")), _target(options.target)
    if options.report is not None:
        _check_report(options.report, list(files.values()))
    certificate, unverified, notes, digests = answer(options)
    outcome = None if target is None else meets(certificate, target)
    if options.json or options.report:
        saved = with_target(certificate, target) | {"unverified": unverified}
        saved["data"] = {
            "files": {role: described(path) for role, path in files.items()},
            "options": given(options),
            "digests": digests,
        }
    if options.report:
        most_private = min(files.values(), key=lambda path: readers_of(path).mode)
        save_page(certificate, saved, options.report, like=most_private)
    for message in notes:
        note(message)
    if options.json:
        print_json(saved)
        if outcome is not None:
            note(outcome.statement)
    else:
        print(certificate)
        if unverified:
            print("\nAnd provided that, which these files cannot show:\n")
            print("\n".join(f"- {condition}" for condition in unverified))
        if outcome is not None:
            print(f"\n{outcome}")
    return 0 if outcome is None or outcome.shown else NOT_SHOWN


def _target(words: Sequence[str] | None) -> Target | None:
    def number(word: str) -> float:
        try:
            return float(word)
        except ValueError:
            raise ValueError(f"--target takes a number, such as 0.05; got {word!r}") from None

    if words is None:
        return None
    if len(words) == 1 and "=" not in words[0]:
        return number(words[0])
    pairs = pairs_of("--target", "one number, or for a detector MEASURE=NUMBER", words)
    return {measure: number(word) for measure, word in pairs.items()}


def _check_report(path: str, inputs: Sequence[str]) -> None:
    from ..report.page import check_report_path

    check_report_path(path)
    for other in inputs if os.path.exists(path) else ():
        status = os.fstat(0) if other == "-" else os.stat(other)
        if os.path.samestat(os.stat(path), status):
            raise ValueError(f"--report would write over the input {other}")
