"""`transbound bound`: a certificate, or a bound for each row of a CSV file."""

from __future__ import annotations

import argparse

from ..certificates.document import one_line
from ..pacbayes.certify import certify
from ..query.arguments import ENDS
from .command import (
    Parser,
    add_file_options,
    add_options,
    chosen_table,
    note,
    print_json,
    reading,
    whole_number,
)

SUMMARY = "a certificate, or a bound for each row of a CSV file"

_WITH_DEFAULTS = ("delta", "divergence", "side", "on")


def add_arguments(parser: Parser) -> None:
    add_options(parser, "risk", "kl", "m", "N", "delta", "divergence", "expect", "on")
    add_options(parser, "table", "json")
    parser.add_argument("--side", choices=ENDS, default="upper", help="which end")
    parser.add_argument("--log-complexity", type=float, metavar="LN_T", help="your own ln T")
    parser.add_argument(
        "--draws", type=whole_number, help="the risk is the mean over this many drawn voters"
    )
    parser.add_argument("--csv", metavar="FILE", help="one experiment per row; - is standard input")
    parser.add_argument("--decimal", choices=("point", "comma"), help="the CSV file's decimal mark")
    add_file_options(parser, "risk=train_error")
    # A column may replace a default, but not an option that was given.
    defaults = {name: parser.get_default(name) for name in _WITH_DEFAULTS}
    parser.set_defaults(defaults=defaults, **dict.fromkeys(defaults))


def run(options: argparse.Namespace) -> None:
    if options.csv is not None:
        from ..sheets import bounds

        if options.json:
            raise ValueError("--csv writes CSV, so it cannot go with --json")
        how = reading(options)._replace(empty_rows="skip")
        for message in bounds.run(options, options.defaults, chosen_table(options), how):
            note(message)
        return
    for name in ("column", "encoding", "quotes", "repeated_header", "decimal"):
        if getattr(options, name):
            raise ValueError(f"--{name.replace('_', '-')} describes a file, so it needs --csv FILE")
    for name, default in options.defaults.items():
        if getattr(options, name) is None:
            setattr(options, name, default)
    missing = [f"--{name}" for name in ("risk", "kl", "m", "N") if getattr(options, name) is None]
    if missing:
        raise ValueError(f"give {', '.join(missing)}, or --csv FILE")
    certificate = certify(
        options.risk,
        kl=options.kl,
        m=options.m,
        N=options.N,
        delta=options.delta,
        divergence=options.divergence,
        side=options.side,
        on=options.on,
        log_complexity=options.log_complexity,
        table=chosen_table(options),
        expect=options.expect,
        draws=options.draws,
    )
    if options.json:
        print_json(certificate.to_dict())
        return
    print(one_line(str(certificate)))
    if certificate.trivial:
        note("the bound is trivial: it holds whatever the unlabelled examples are")
