"""The options that say what to certify. `certify` saves them, and `check` takes them back."""

from __future__ import annotations

import argparse
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ..certificates.schema import Json
from ..query.arguments import ENDS, PARTS
from .command import POOL_OPTIONS, whole_number

QUESTIONS = ("mean", "rate", "models", "detector")  # each is an option; with none, it is "error"

_ALL = ("error", *QUESTIONS)
_OF_CLASSES, _OF_VALUES, _ONE_SIDED = ("error", "models"), ("mean", "rate"), _ALL[:3]
SWITCH: dict[str, Any] = {"action": "store_true", "default": None}
COLUMN: dict[str, Any] = {"metavar": "COLUMN"}


def several(metavar: str) -> dict[str, Any]:
    return {"action": "extend", "nargs": "+", "metavar": metavar}


class Option(NamedTuple):
    questions: Collection[str]
    settings: Mapping[str, Any]
    help: str


OPTIONS = {
    "mean": Option(["mean"], SWITCH, "certify the mean of the labels, which are grades"),
    "rate": Option(["rate"], SWITCH, "certify the share of labels that are true, yes, 1 or pass"),
    "models": Option(["models"], several("COLUMN"), "compare these columns of predictions"),
    "detector": Option(["detector"], COLUMN, "certify the precision and recall of these flags"),
    "between": Option(
        ["mean"],
        {"type": float, "nargs": 2, "metavar": ("LOW", "HIGH")},
        "the ends of the scale of grades",
    ),
    "guess": Option(_OF_VALUES, COLUMN, "a judge's score for each row (default: the sheet's one)"),
    "guess_came_first": Option(
        _OF_VALUES, SWITCH, "the guess was saved before any label; `sample --guess` shows it"
    ),
    "baseline": Option(["models"], COLUMN, "compare the other models with this one only"),
    "group": Option(["error"], COLUMN, "also bound the error in each group"),
    "per_class": Option(["error"], SWITCH, "also bound each class's precision and recall"),
    "delta": Option(_ALL, {"type": float}, "failure probability, at most 0.5 (default: 0.05)"),
    "side": Option(
        _ONE_SIDED, {"choices": ENDS}, "which end (default: upper; both for a mean or a rate)"
    ),
    "on": Option(["error"], {"choices": PARTS}, "all examples (default), or the unlabelled ones"),
    "seed": Option(_ALL, {"type": whole_number}, "check the rows against it; a sheet has its own"),
    "strata": Option(
        ["error", "rate", "detector"], COLUMN, "the strata within which rows were drawn elsewhere"
    ),
    "guided": Option(["error"], COLUMN, "the confidences of a guided sample; a sheet names them"),
    "anytime": Option(
        _ONE_SIDED, SWITCH, "labelling followed the order drawn, and stopped at will"
    ),
    "shuffled": Option(_ALL, SWITCH, "the pool's order is random, so its first rows are a sample"),
    "skipped_as_errors": Option(
        _OF_CLASSES, SWITCH, "a drawn row with no class is wrong for an upper end, else right"
    ),
    "skipped_as_worst": Option(
        [*_OF_VALUES, "detector"], SWITCH, "a drawn row with no value is the worst for each end"
    ),
    "missing_as_errors": Option(_OF_CLASSES, SWITCH, "count a missing prediction as an error"),
    "classes": Option(_OF_CLASSES, several("CLASS"), "true classes, which need not be predicted"),
    "label_map": Option(
        _ALL, several("LABEL=VALUE"), "what a label stands for, as in LABEL_0=cat or good=yes"
    ),
    "missing": Option(
        _ALL, several("VALUE"), "what means 'missing' beside an empty cell, in place of NA etc."
    ),
    "not_drawn": Option(_ALL, several("VALUE"), "in the pool's own labels, a row not drawn"),
}
# None of these names a file.
_SAVED = {name: option.settings for name, option in OPTIONS.items()} | POOL_OPTIONS


def spelled(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def add_asking(parser: argparse.ArgumentParser, *names: str, title: str = "the question") -> None:
    group = parser.add_argument_group(title)
    for name in names or OPTIONS:
        group.add_argument(spelled(name), help=OPTIONS[name].help, **OPTIONS[name].settings)


def given(options: argparse.Namespace, names: Collection[str] = _SAVED) -> dict[str, Json]:
    return {name: value for name in names if (value := vars(options)[name]) is not None}


def question_of(options: argparse.Namespace) -> str:
    """Refuses each option that the question would ignore."""
    question = next(iter(given(options, QUESTIONS)), "error")
    asker = "a classifier's error" if question == "error" else spelled(question)
    for name in given(options, OPTIONS):
        if question not in (fitting := OPTIONS[name].questions):
            others = " or ".join(spelled(x) for x in fitting if x not in ("error", name))
            advice = f"; it is for {others}" if question == "error" else ""
            raise ValueError(f"{spelled(name)} cannot go with {asker}{advice}")
    if question == "mean" and options.between is None:
        raise ValueError("--mean needs the ends of the scale, as in --between 1 5")
    if options.guess_came_first and not options.guess:
        raise ValueError("--guess-came-first needs --guess")
    return question


def checked(saved: Mapping[str, Json]) -> Mapping[str, Json]:
    """Saved options must be such as the parser could have given."""
    for name, value in saved.items():
        if name not in _SAVED or not _fits(value, _SAVED[name]):
            raise ValueError(
                f"the certificate's data.options has {name!r:.40}: {value!r:.80}, which this "
                "release's `certify` never saves"
            )
    return saved


def _fits(value: object, settings: Mapping[str, Any]) -> bool:
    if settings == SWITCH:
        return value is True
    kinds = {None: (str,), float: (float, int), whole_number: (int,)}[settings.get("type")]
    items = [value]
    if "nargs" in settings or "action" in settings:
        items = value if isinstance(value, list) else []
    choices = settings.get("choices", items)
    return bool(items) and all(type(item) in kinds and item in choices for item in items)


def pairs_of(option: str, form: str, words: Sequence[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for word in words or ():
        key, _, value = word.partition("=") if option == "--label-map" else word.rpartition("=")
        if not (key and value) or found.setdefault(key, value) != value:
            raise ValueError(f"{option} takes {form}, once for each; got {word!r}")
    return found
