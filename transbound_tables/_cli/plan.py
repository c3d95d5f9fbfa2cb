"""`transbound plan`: what it takes to reach a target."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any

from ..certificates.printing import format_rounded
from ..evaluate.claims import Plan
from ..evaluate.exact.power import power_of, required_labels
from ..evaluate.plans import plan_comparison, plan_guided, plan_mean, plan_rate
from ..evaluate.strata_plans import plan_detector, plan_strata
from ..pacbayes.budgets import max_kl, min_delta
from ..pacbayes.planning import required_m
from ..query.bounds import risk_bound
from ..query.theorem5 import AUTO
from .asking import OPTIONS, SWITCH, spelled
from .asking import given as given_of
from .command import (
    DEFAULT_DELTA,
    NOT_SHOWN,
    POOL_OPTIONS,
    add_options,
    add_pool_options,
    chosen_table,
    note,
    print_json,
    reading,
    whole_number,
)

SUMMARY = "how many labels reach a target, or with --risk, which KL or delta does"
_POWER = 0.8
_NUMBER: dict[str, Any] = {"type": float}
_WHOLE: dict[str, Any] = {"type": whole_number}
_QUESTIONS = {
    "error_rate": (_NUMBER, "a fixed classifier's expected error rate"),
    "risk": (_NUMBER, "a posterior's expected risk; leave out --m, --kl or --delta"),
    "mean": (SWITCH, "a mean grade, to within --half-width"),
    "rate": (_NUMBER | {"nargs": "?", "const": 0.5}, "a rate of about this (default: 0.5)"),
    "gain": (_NUMBER, "the true gain in accuracy that a comparison should show"),
    "strata": (_WHOLE | {"nargs": "+", "metavar": "SIZE"}, "a rate, from strata of these sizes"),
    "flagged": (_WHOLE, "a detector that flags so many rows; --target is its recall"),
}
_DETAILS = {
    "target": (_NUMBER, "the bound to reach"),
    "half_width": (_NUMBER, "half the width of the interval to reach"),
    "power": (_NUMBER, f"the chance of success (default: {_POWER})"),
    "anytime": (SWITCH, "with --error-rate: for that bound"),
    "guided": ({"metavar": "COLUMN"}, "with --error-rate: the confidences of a guided sample"),
    "pool": ({}, "with --guided: the file that has them"),
    "between": (OPTIONS["between"].settings, "with --mean: the ends of the scale"),
    "sd": (_NUMBER, "with --mean: the grades' standard deviation (default: the largest)"),
    "correlation": (_NUMBER, "with --mean or --rate: that of a judge's guess with the labels"),
    "disagreement": (_NUMBER, "with --gain: the share of rows on which the two models differ"),
    "both_wrong": (_NUMBER, "with --gain: the share of those on which both are wrong"),
    "rates": (_NUMBER | {"nargs": "+"}, "with --strata: the expected rate in each, or in all"),
    "precision": (_NUMBER, "with --flagged: the expected one"),
    "recall": (_NUMBER, "with --flagged: the expected one"),
    "budget": (_WHOLE, "with --flagged: the most labels that you can afford"),
}
_SHARED = ("N", "kl", "m", "delta", "divergence", "expect", "side", "on", "table")
_READING = [name for name in POOL_OPTIONS if not name.startswith("labels_")]
# What each plan needs beside its own option, and what else it takes beside --delta.
_TAKES = {
    "guided": ("error_rate target pool", f"power {' '.join(_READING[1:])}"),
    "error_rate": ("target N", "power anytime side on"),
    "risk": ("target N", "kl m divergence expect side on table"),
    "mean": ("half_width between N", "power sd correlation"),
    "rate": ("half_width N", "power correlation"),
    "gain": ("disagreement N", "power both_wrong"),
    "strata": ("rates", "power half_width target side"),
    "flagged": ("target precision recall N", "power budget"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    question = parser.add_mutually_exclusive_group(required=True)
    for group, table in ((question, _QUESTIONS), (parser, _DETAILS)):
        for name, (settings, meaning) in table.items():
            group.add_argument(spelled(name), help=meaning, **settings)
    add_options(parser, *_SHARED, "json")
    add_pool_options(parser)
    parser.set_defaults(delta=None, divergence=None, side=None, on=None)


def run(options: argparse.Namespace) -> int:
    said = given_of(options, (*_QUESTIONS, *_DETAILS, *_SHARED, *_READING))
    question = next(name for name in _TAKES if name in said)
    needed, optional = map(str.split, _TAKES[question])
    for name in (name for name in said if name not in (question, "delta", *needed, *optional)):
        others = (spelled(x) for x in _TAKES if name in " ".join(_TAKES[x]).split())
        raise ValueError(
            f"{spelled(name)} cannot go with {spelled(question)}; it is for "
            f"{', '.join(others) or 'another plan'}"
        )
    if lacking := [spelled(name) for name in needed if name not in said]:
        raise ValueError(f"{spelled(question)} needs {' and '.join(lacking)}")
    if question in ("error_rate", "risk"):
        options.side, options.on = options.side or "upper", options.on or "full"
        record, text = (_for_posterior if question == "risk" else _for_classifier)(options)
    else:
        plan = _approximate(question, options, dict(said))
        said.pop("pool", None)
        record, text = {"m": plan.labels, "exact": plan.exact, **said}, plan.statement
        record["statement"] = text
    if options.json:
        print_json(record)
    else:
        print(text)
    return NOT_SHOWN if record["m"] is None else 0


def _approximate(question: str, options: argparse.Namespace, said: dict[str, Any]) -> Plan:
    if question == "guided":
        from ..sheets.pool import open_pool

        with open_pool(
            options.pool, ["guided"], [], {"guided": options.guided}, reading(options)
        ) as pool:
            pool.read_named(pool.rows.columns.items())
        said = given_of(options, ("target", "error_rate", "delta", "power"))
        return plan_guided(confidence=pool.values("guided", pool.rows.columns["guided"]), **said)
    if question == "strata":
        if ("target" in said) == ("half_width" in said) or {"half_width", "side"} <= set(said):
            raise ValueError("--strata needs either --half-width, or --target for one --side")
        side = "both" if "half_width" in said else said.get("side", "upper")
        rates = said["rates"][0] if len(said["rates"]) == 1 else said["rates"]
        target = said.get("target", options.half_width)
        chances = given_of(options, ("delta", "power"))
        return plan_strata(target, N=said["strata"], rates=rates, side=side, **chances)  # type: ignore[arg-type]
    said.pop("mean", None)
    planners: dict[str, Callable[..., Plan]] = {
        "mean": plan_mean,
        "rate": plan_rate,
        "gain": plan_comparison,
        "flagged": plan_detector,
    }
    return planners[question](**said)


def _for_classifier(options: argparse.Namespace) -> tuple[dict[str, object], str]:
    if (options.side, options.on) != ("upper", "full"):
        raise ValueError("--error-rate plans for the upper bound on all N examples")
    options.anytime = bool(options.anytime)
    given = {name: getattr(options, name) for name in ("target", "error_rate", "N", "anytime")}
    given["delta"] = DEFAULT_DELTA if options.delta is None else options.delta
    power = _POWER if options.power is None else options.power
    m = int(required_labels(**given, power=power))
    reached = power_of(m, **given)
    return {"m": m, **given, "power": power, "power_reached": reached}, (
        f"Label {m} of the {options.N} examples. If the error rate is {options.error_rate}, the "
        f"bound is then at most {options.target} with chance "
        f"{format_rounded(reached, up=False, digits=3)}."
    )


def _for_posterior(options: argparse.Namespace) -> tuple[dict[str, object], str]:
    unknown = [name for name in ("m", "kl", "delta") if getattr(options, name) is None]
    if not unknown or unknown[:2] == ["m", "kl"]:
        raise ValueError("leave out the one to solve for: --m, --kl or, given both, --delta")
    wanted = unknown[0]
    names = ("delta", "m", "kl", "risk", "N", "divergence", "side", "on", "expect")
    given = {name: getattr(options, name) for name in names}
    given["delta"] = DEFAULT_DELTA if options.delta is None else options.delta
    given["divergence"] = "auto" if options.divergence is None else options.divergence
    known = {name: value for name, value in given.items() if name != wanted and value is not None}
    table = chosen_table(options)
    record: dict[str, object] = {wanted: None, "target": options.target, **known}
    if wanted == "m":
        record["m"] = m = required_m(float(options.target), **known, table=table)
        record["bound"] = bound = risk_bound(m=m, **known, table=table)
        printed = format_rounded(float(bound), up=options.side == "upper")
        text = f"m = {m} is the fewest labels that reach the target; its bound is {printed}"
    elif wanted == "kl":
        record["kl"] = kl = max_kl(options.target, **known, table=table)
        text = f"KL <= {format_rounded(float(kl), up=False)} reaches the target"
    else:
        record["delta"] = delta = min_delta(options.target, **known, table=table)
        text = f"delta >= {format_rounded(float(delta), up=True)} reaches the target"
        if not options.json:
            note("on an observed risk this is a p-value, not a confidence level")
    if record["divergence"] == AUTO.name:
        record["divergence"] = AUTO.at(options.m or m, options.N).name
    return record, text
