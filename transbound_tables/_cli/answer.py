"""From the options and the files to a certificate, by the functions that Python's users call."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from ..evaluate.classes import DOUBT, MISSING_VALUES, code_labels, code_predictions, missing_test
from ..evaluate.classifier.certify import certify_classifier
from ..evaluate.comparison import compare_classifiers
from ..evaluate.design import Design, digest_of
from ..evaluate.detector import certify_detector
from ..evaluate.mean import certify_mean, certify_rate
from ..evaluate.misplaced import refuse_misplaced
from ..evaluate.target import OfFixedModel
from ..evaluate.uniformity import FALSE_ALARM
from ..query.arguments import check_delta
from ..query.types import Array, Floats
from ..sheets.designs import RULE, STEERED_BY
from ..sheets.labelled import Drawing, Labelled, from_pool, from_sheet
from ..sheets.pool import Pool, named_columns, open_pool, role_of
from ..sheets.returned import Returned
from ..sheets.rows import find, renamings
from ..sheets.stamp import Stamp, digest_by_value, digest_whole
from ..sheets.values import VERDICTS, Numbers, graded, truth_of
from .asking import QUESTIONS, given, pairs_of, question_of, spelled
from .command import POOL_OPTIONS, reading

_ROLES = ("models", "detector", "strata", "guided", "guess", "group")


class Answer(NamedTuple):
    certificate: OfFixedModel
    unverified: list[str]
    notes: list[str]
    digests: dict[str, str]  # of the values used, the same in every format


class _Read(NamedTuple):
    options: argparse.Namespace
    pool: Pool
    found: Labelled
    numbers: Numbers  # for the labels

    def column(self, name: str) -> Any:
        return self.pool.values(name, self.pool.rows.columns[name])

    @property
    def label_map(self) -> dict[str, str]:
        return pairs_of("--label-map", "LABEL=CLASS", self.options.label_map)

    @property
    def is_missing(self) -> Callable[[object], bool]:
        return missing_test(self.options.missing or MISSING_VALUES, self.options.classes or [])


def answer(options: argparse.Namespace, design: Design | None = None) -> Answer:
    """`options` gains what a stamp says. Labels without one are held to `design`, if given."""
    if options.delta is not None:
        check_delta(options.delta)
    renamed = renamings(options.column, ("prediction", "label", "row"))
    sheet = _sheet(options, renamed)
    notes = _take_defaults(options, sheet) if sheet else []
    question = question_of(options)
    named = named_columns(given(options, _ROLES))
    required = ["prediction"] * (question == "error") + list(named)
    said = Drawing(options.seed, bool(options.anytime), bool(options.shuffled), design)
    said = said._replace(terms=given(options, RULE))
    optional = ["label", "prediction"]
    with open_pool(options.pool, required, optional, renamed | named, reading(options)) as pool:
        places = {name: pool.rows.columns[name] for name in required}
        for name in (name for name in named if places[name] == pool.rows.columns.get("label")):
            raise ValueError(
                f"--{role_of(name)} must be known before labelling, so cannot be the labels"
            )
        if sheet:
            found = from_sheet(pool, places, sheet, ["label"], said)
        else:
            found = from_pool(pool, places, ["label"], said, options.not_drawn or ())
        read = _Read(
            options, pool, found, Numbers((sheet.file if sheet else pool.rows), options.decimal)
        )
        _refuse_misfits(read, question)
        _refuse_unclear_gaps(read, sheet)
        certificate = _ANSWERS[question](read)
        digests = {name: digest_whole(pool, name, at) for name, at in places.items()}
    digests["rows"] = digest_of(found.sample.rows)
    digests["labels"] = digest_by_value(found.labels["label"])
    return Answer(certificate, found.unverified, [*pool.notes(), *notes, *found.notes], digests)


def _sheet(options: argparse.Namespace, renamed: dict[str, str]) -> Returned | None:
    if options.pool == options.labels == "-":
        raise ValueError("only one of the two files can be standard input")
    if options.labels is None:
        for name in (name for name in given(options, POOL_OPTIONS) if name.startswith("labels_")):
            raise ValueError(f"{spelled(name)} needs --labels")
        return None
    if options.not_drawn:
        raise ValueError("--not-drawn is for labels in the pool, so cannot go with --labels")
    return Returned(options.labels, ["label"], renamed, reading(options, labels=True))


def _take_defaults(options: argparse.Namespace, sheet: Returned) -> list[str]:
    """The question that a sample was drawn for, and its guess. Returns notes."""
    if not (sheet.stamps and isinstance(stamp := sheet.stamps[0], Stamp)):
        return []
    defaults: dict[str, Any] = {}
    if not given(options, QUESTIONS):
        defaults["models"] = stamp.titles("models") or None
        defaults["detector"] = next(iter(stamp.titles("detector")), None)
    if stamp.design.name == "disagreements" and (options.models or defaults):
        defaults |= {name: stamp.terms.get(name) for name in RULE}
    guesses, notes = stamp.titles("guess"), []
    if guesses and defaults and not stamp.titles("prediction") and not options.column:
        raise ValueError("say what to certify, as by --mean --between 1 5, or --rate")
    if guesses and (options.mean or options.rate) and options.guess is None:
        if len(guesses) == 1 and len(stamp.terms.get("asked", ())) <= 1:
            defaults["guess"] = guesses[0]
        else:
            notes.append(f"used no guess; for this question's, give --guess {guesses[0]!r} or so")
    vars(options).update({k: v for k, v in defaults.items() if vars(options)[k] is None})
    return notes


def _refuse_misfits(read: _Read, question: str) -> None:
    """Options that do not go with the design."""
    design, columns = read.found.sample.design, read.pool.rows.columns
    if read.found.anytime and question in ("models", "detector"):
        raise ValueError(f"--{question} needs a sample of a fixed size, not one drawn --anytime")
    if read.options.shuffled and design.seed is not None:
        raise ValueError("--shuffled is for rows drawn elsewhere, and these were drawn by a seed")
    stamped = read.found.steering.get("prediction")
    chosen = question != "error" or "prediction" in read.pool.rows.wanted.renamed
    if not chosen and stamped is not None and stamped != columns["prediction"]:
        raise ValueError(
            f"the sample was drawn for the predictions in {read.pool.rows.titles[stamped]!r}; "
            "say which to certify, by --column prediction=TITLE"
        )
    for role in ("strata", "guided"):
        steered = STEERED_BY.get(design.name) == role
        if role in columns and not (steered and read.found.steering[role] == columns[role]):
            raise ValueError(
                f"--{role} does not go with this sample, which that column did not steer: "
                f"{design.description}"
            )


def _refuse_unclear_gaps(read: _Read, sheet: Returned | None) -> None:
    """A gap may be a row that was skipped, or else lost from a sheet, or in a pool not drawn."""
    options, everyone = read.options, len(read.found.sample) == read.pool.N
    option = "--skipped-as-" + (
        "worst" if options.mean or options.rate or options.detector else "errors"
    )
    allowed = options.skipped_as_errors or options.skipped_as_worst
    if sheet:
        if not allowed and len(gone := np.setdiff1d(read.found.sample.rows, sheet.rows)):
            raise ValueError(
                f"{sheet.name} lacks {len(gone):,} of the rows drawn, such as row {gone[0]}. "
                f"Leaving out rows voids the bound: put them all in one file, or give {option}"
            )
        return
    codes, names = read.found.labels["label"]
    used = [names[code] for code in np.unique(codes).tolist()]
    marks = [x for x in filter(read.is_missing, used) if x and x not in read.label_map]
    if not allowed:
        for mark in marks if everyone else ():
            raise ValueError(
                f"the label {mark!r} stands for none; give --not-drawn {mark} if such rows were "
                f"not drawn, {option} if they were, or --classes if it is a class"
            )
    elif options.seed is None and not everyone and not marks:
        raise ValueError(
            f"an empty label in the pool means that its row was not drawn, so {option} "
            "needs --seed, --labels, or a missing value such as NA in each skipped row"
        )


def _error(read: _Read) -> OfFixedModel:
    found, predictions = read.found, read.column("prediction")
    certificate = certify_classifier(
        predictions,
        found.sample,
        found.labels["label"],
        groups=read.column("group") if read.options.group else None,
        anytime=found.anytime,
        label_map=read.label_map or None,
        **given(read.options, (*RULE, "skipped_as_errors", "delta", "side", "on", "per_class")),
    )
    _refuse_slid_classes(read, {"predictions": predictions})
    return certificate


def _models(read: _Read) -> OfFixedModel:
    titles = read.pool.rows.titles
    places = [at for name, at in read.pool.rows.columns.items() if role_of(name) == "models"]
    places.sort(key=[find(titles, title)[0] for title in read.options.models].index)
    models: dict[str, Any] = {titles[at]: read.pool.columns[at] for at in places}
    baseline = read.options.baseline
    codes, names = read.found.labels["label"]
    certificate = compare_classifiers(
        models,
        read.found.sample,
        np.array(names, object)[codes],
        baseline=None if baseline is None else titles[read.pool.rows.position(baseline)],
        label_map=dict(read.label_map.items()) or None,
        **given(read.options, (*RULE, "skipped_as_errors", "delta")),
    )
    _refuse_slid_classes(read, models)
    return certificate


def _mean(read: _Read) -> OfFixedModel:
    low, high = read.options.between

    def grade(cell: str) -> float | None:
        number = read.numbers.of(cell)
        return None if number is None or (low < high and not low <= number <= high) else number

    values = _values(read, grade, f"a number from {low:g} to {high:g}")
    read.numbers.settle("label")
    return certify_mean(read.found.sample, values, between=(low, high), **_for_values(read))


def _rate(read: _Read) -> OfFixedModel:
    def outcome(cell: str) -> float | None:
        if cell.strip().casefold() in VERDICTS and not any("pass" in x for x in read.found.notes):
            read.found.notes.append("pass counts as true, so this is the pass rate")
        return truth_of(cell, verdicts=True)

    outcomes = _values(read, outcome, "true or false, yes or no, 1 or 0, or pass or fail")
    return certify_rate(read.found.sample, outcomes, **_for_values(read))


def _detector(read: _Read) -> OfFixedModel:
    flagged = read.column("detector")
    truths = _values(read, truth_of, "true or false, yes or no, or 1 or 0")
    keywords = given(read.options, ("delta", "skipped_as_worst"))
    certificate = certify_detector(flagged, read.found.sample, truths, **keywords)
    codes = np.where(np.isnan(truths), DOUBT, truths).astype(np.int8)
    _refuse_slid(read.found, [flagged.view(np.int8)], codes)
    return certificate


_ANSWERS = {"error": _error, "mean": _mean, "rate": _rate, "models": _models, "detector": _detector}


def _values(read: _Read, value_of: Callable[[str], float | None], expected: str) -> Floats:
    labels, rows = read.found.labels["label"], read.found.sample.rows
    values = graded(labels, rows, value_of, read.label_map, read.is_missing, expected)
    if len(skipped := rows[np.isnan(values)]) and not read.options.skipped_as_worst:
        raise ValueError(
            f"row {skipped[0]} has no label, and {len(skipped):,} such in all. Leaving out hard "
            "rows voids the bound: label them, or give --skipped-as-worst"
        )
    return values


def _for_values(read: _Read) -> dict[str, Any]:
    keywords: dict[str, Any] = {"anytime": read.found.anytime}
    if (at := read.pool.rows.columns.get("guess1")) is not None:
        keywords |= {"guess": read.column("guess1"), "guess_came_first": at in read.found.bound}
    return keywords | given(read.options, ("delta", "side", "skipped_as_worst", "guess_came_first"))


def _refuse_slid_classes(read: _Read, models: dict[str, Any]) -> None:
    if read.found.listed is not None:
        coded = code_predictions(models, **given(read.options, RULE))
        rule = given(read.options, ("classes", "missing", "skipped_as_errors"))
        meanings: dict[object, object] = dict(read.label_map.items())
        truth = code_labels(coded, read.found.labels["label"], label_map=meanings or None, **rule)
        _refuse_slid(read.found, coded.codes.values(), truth.codes)


def _refuse_slid(found: Labelled, models: Collection[Array], labels: Array) -> None:
    """A cell may have slid after the graders sorted the sheet, so test that order too."""
    if found.listed is not None:
        rows, chance = found.sample.rows[found.listed], FALSE_ALARM / len(models)
        drawn = found.sample.rows if found.sample.design.name == "uniform" else None
        for codes in models:
            refuse_misplaced(rows, codes[rows], labels[found.listed], drawn=drawn, chance=chance)
