"""`transbound sample`: draw the rows of a pool that are to be labelled."""

from __future__ import annotations

import argparse

from .command import add_file_options, note, whole_number

SUMMARY = "draw the rows of a pool that are to be labelled"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pool", metavar="POOL", help="a CSV file with a column `prediction`")
    parser.add_argument("--m", type=whole_number, required=True, help="how many rows to draw")
    parser.add_argument(
        "--seed", type=whole_number, help="chosen without regard to the data (default: at random)"
    )
    parser.add_argument("--out", metavar="FILE", required=True, help="never overwritten")
    add_file_options(parser, "prediction=y_pred")


def run(options: argparse.Namespace) -> None:
    import secrets

    from ..sheets.csv.header import renamings
    from ..sheets.pool.sample import write_sample

    if options.out == "-":
        raise ValueError("--out must name a file")
    renamed = renamings(options.column, ("prediction", "label"))
    seed = secrets.randbits(53) if options.seed is None else options.seed
    N, notes = write_sample(options.pool, options.out, options.m, seed, renamed, options.encoding)
    for message in notes:
        note(message)
    print(
        f"Wrote {options.m:,} of {N:,} rows to {options.out}, drawn with seed {seed}. "
        f"Fill in its column {renamed.get('label', 'label')!r}."
    )
