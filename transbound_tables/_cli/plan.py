"""`transbound plan`: what it takes to reach a target."""

from __future__ import annotations

import argparse

from ..certificates.printing import format_rounded
from ..evaluate.exact.power import power_of, required_labels
from ..pacbayes.budgets import max_kl, min_delta
from ..pacbayes.planning import required_m
from ..query.bounds import risk_bound
from ..query.theorem5 import AUTO
from .command import DEFAULT_DELTA, add_options, chosen_table, note, print_json

SUMMARY = "how many labels reach a target, or with --risk, which KL or delta does"
_POWER = 0.8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", type=float, required=True, help="the bound to reach")
    add_options(parser, "N", required=True)
    model = parser.add_mutually_exclusive_group(required=True)
    model.add_argument("--error-rate", type=float, help="a fixed classifier's expected error rate")
    model.add_argument(
        "--risk", type=float, help="a posterior's expected risk; leave out --m, --kl or --delta"
    )
    parser.add_argument(
        "--power", type=float, help=f"with --error-rate: chance of success (default: {_POWER})"
    )
    parser.add_argument("--anytime", action="store_true", help="with --error-rate: for that bound")
    add_options(parser, "kl", "m", "delta", "divergence", "expect", "side", "on", "table", "json")
    parser.set_defaults(delta=None, divergence=None)


def run(options: argparse.Namespace) -> None:
    record, text = (_for_posterior if options.error_rate is None else _for_classifier)(options)
    if options.json:
        print_json(record)
    else:
        print(text)


def _for_classifier(options: argparse.Namespace) -> tuple[dict[str, object], str]:
    for name in ("kl", "m", "divergence", "expect", "table"):
        if getattr(options, name) is not None:
            raise ValueError(f"--{name} goes with --risk, not with --error-rate")
    if (options.side, options.on) != ("upper", "full"):
        raise ValueError("--error-rate plans for the upper bound on all N examples")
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
    if options.power is not None or options.anytime:
        raise ValueError("--power and --anytime go with --error-rate, not with --risk")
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
