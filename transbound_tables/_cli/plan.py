"""`transbound plan`: the m, KL or delta that reaches a target: leave that one out."""

from __future__ import annotations

import argparse

from .._certify.budgets import max_kl, min_delta
from .._certify.planning import required_m
from .._methods.bounds import risk_bound
from .._numerics.rounding import format_rounded
from .command import DEFAULT_DELTA, add_options, chosen_table, print_json

SUMMARY = "the m, KL or delta that reaches a target: leave that one out"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", type=float, required=True, help="the bound to reach")
    add_options(parser, "risk", "N", required=True)
    add_options(parser, "kl", "m", "delta", "divergence", "expect", "side", "on", "table", "json")
    parser.set_defaults(delta=None)


def run(options: argparse.Namespace) -> None:
    unknown = [name for name in ("m", "kl", "delta") if getattr(options, name) is None]
    if not unknown or unknown[:2] == ["m", "kl"]:
        raise ValueError("leave out the one to solve for: --m, --kl or, given both, --delta")
    wanted = unknown[0]
    names = ("delta", "m", "kl", "risk", "N", "divergence", "side", "on", "expect")
    given = {name: getattr(options, name) for name in names}
    given["delta"] = DEFAULT_DELTA if options.delta is None else options.delta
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
    if options.json:
        print_json(record)
    else:
        print(text)
