"""`transbound sample`: draw the rows of a pool that are to be labelled."""

from __future__ import annotations

import argparse
import re

from .command import POOL_HELP, add_pool_options, note, reading, whole_number

SUMMARY = "draw the rows of a pool that are to be labelled"

_TRUTH = re.compile("label|truth|true|gold|target", re.IGNORECASE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pool", metavar="POOL", help=POOL_HELP)
    parser.add_argument("--m", type=whole_number, required=True, help="how many rows to draw")
    parser.add_argument(
        "--seed", type=whole_number, help="chosen without regard to the data (default: at random)"
    )
    parser.add_argument(
        "--out",
        metavar="FILE",
        required=True,
        help="the sheet to label: .xlsx (advised), .csv, .jsonl or .parquet; never overwritten",
    )
    parser.add_argument(
        "--anytime", action="store_true", help="labelling may stop early, and the sample may grow"
    )
    parser.add_argument("--blind", action="store_true", help="keep the predictions off the sheet")
    parser.add_argument(
        "--show",
        action="append",
        metavar="COLUMNS",
        help="the pool's columns to put on the sheet, as in id,text (default: all but `label`)",
    )
    add_pool_options(parser)


def run(options: argparse.Namespace) -> None:
    import secrets

    from ..evaluate.sample import Sample
    from ..evaluate.sampling import check_seed
    from ..query.arguments import check_count
    from ..sheets.pool import MOST_LABELS, open_pool
    from ..sheets.rows import FileError, renamings
    from ..sheets.sheet import Sheet, shown_columns
    from ..sheets.stamp import Stamp

    renamed = renamings(options.column, ("prediction", "label"))
    seed = check_seed(secrets.randbits(53) if options.seed is None else options.seed)
    if check_count("m", options.m) > MOST_LABELS:
        raise ValueError(f"a sheet may have at most {MOST_LABELS:,} rows; got m = {options.m}")
    sheet, title = Sheet(options.out), renamed.get("label") or "label"
    # Without these columns, a slip in a title would show the graders what was to be hidden.
    required = [name for name in ("prediction", "label") if renamed.get(name)]
    if options.blind and "prediction" not in required:
        required.append("prediction")
    with open_pool(
        options.pool, required, ("prediction", "label"), renamed, reading(options)
    ) as pool:
        columns, titles = pool.rows.columns, pool.rows.titles
        shown = shown_columns(pool, options.show, ["label", *["prediction"] * options.blind])
        pool.read([columns["prediction"]] if "prediction" in columns else [])
        if options.m > pool.N:
            raise FileError(f"--m is {options.m:,}, but the pool has only {pool.N:,} rows")
        sample = Sample.uniform(pool.N, options.m, seed=seed)
        stamp = Stamp.of(pool, sample, options.anytime, [columns.get("label", -1)])
        classes = list(map(str, pool.column("prediction").names)) if "prediction" in columns else []
        asked = {title: [name for name in classes if name.strip()]}
        notes = sheet.write(pool, sample, stamp, shown, asked)

    if "prediction" not in columns and "prediction" not in renamed:
        notes.append(
            "found no column of predictions; if there is one, give --column prediction=TITLE"
        )
    if "" in classes:
        notes.append("some rows have no prediction, so `certify` will need --missing-as-errors")
    alike = [titles[at] for at in shown if _TRUTH.search(titles[at]) and at not in pool.columns]
    if "label" in columns:
        notes.append(f"the pool's own column {titles[columns['label']]!r} stays off the sheet")
    elif alike and options.show is None:
        notes.append(
            f"the sheet shows the column {alike[0]!r}; if it holds true labels, keep it out with "
            f"--column {f'label={alike[0]}'!r}"
        )
    for message in (*pool.notes(), *notes):
        note(message)
    print(
        f"Wrote {options.m:,} of {pool.N:,} rows to {options.out}, drawn with seed {seed}. "
        f"Fill in its column {title!r}{', from the top' * options.anytime}."
    )
