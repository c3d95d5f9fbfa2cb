"""`transbound sample`: draw the rows of a pool that are to be labelled."""

from __future__ import annotations

import argparse
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..certificates.schema import Json
from .asking import COLUMN, add_asking, given, pairs_of, several, spelled
from .command import POOL_HELP, add_pool_options, note, reading, whole_number

if TYPE_CHECKING:
    from ..evaluate.design import DesignName
    from ..sheets.pool import Pool

SUMMARY = "draw the rows of a pool that are to be labelled"

_TRUTH = re.compile("label|truth|true|gold|target", re.IGNORECASE)
_STEERING = {
    "strata": (COLUMN, "draw within each of these strata"),
    "detector": (COLUMN, "draw a fifth among the rows that this column flags"),
    "guided": (COLUMN, "draw more often where this chance of being right is lower"),
    "models": (several("COLUMN"), "draw where these columns of predictions differ"),
}
_NEEDS = {
    "counts": "strata",
    "classes": "models",
    "missing": "models",
    "missing_as_errors": "models",
    "anytime": None,
    "guess": None,
}
_BLIND = ("prediction", "models", "detector", "guided")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pool", metavar="POOL", help=POOL_HELP)
    size = parser.add_mutually_exclusive_group(required=True)
    size.add_argument("--m", type=whole_number, help="how many rows to draw")
    size.add_argument("--counts", help="how many from each stratum", **several("STRATUM=COUNT"))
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
    parser.add_argument(
        "--guess",
        help="a judge's scores, to be stamped and kept off the sheet",
        **several("COLUMN"),
    )
    parser.add_argument(
        "--ask", help="the columns to fill in, one for each question", **several("TITLE")
    )
    parser.add_argument("--blind", action="store_true", help="keep the predictions off the sheet")
    parser.add_argument(
        "--show",
        action="append",
        metavar="COLUMNS",
        help="the pool's columns to put on the sheet, as in id,text (default: all but `label`)",
    )
    design = parser.add_argument_group("the design (default: uniform)")
    one = design.add_mutually_exclusive_group()
    for role, (settings, meaning) in _STEERING.items():
        one.add_argument(f"--{role}", help=meaning, **settings)
    add_asking(parser, "classes", "missing", "missing_as_errors", title="with --models")
    add_pool_options(parser)


def run(options: argparse.Namespace) -> None:
    import secrets

    from ..evaluate.sampling import check_seed
    from ..sheets.designs import RULE, draw
    from ..sheets.pool import named_columns, open_pool, role_of
    from ..sheets.rows import FileError, renamings
    from ..sheets.sheet import Sheet, shown_columns
    from ..sheets.stamp import Stamp, label_columns

    design, (m, counts) = _design(options), _size(options)
    renamed = renamings(options.column, ("prediction", "label"))
    seed = check_seed(secrets.randbits(53) if options.seed is None else options.seed)
    sheet, asked = Sheet(options.out), _asked(options, renamed)
    named = named_columns(given(options, (*_STEERING, "guess")))
    # Without these columns, a slip in a title would show the graders what was to be hidden.
    required = [name for name in ("prediction", "label") if renamed.get(name)] + list(named)
    if options.blind and not any(role_of(name) in (*_BLIND, "guess") for name in required):
        required.append("prediction")
    terms = given(options, RULE) | ({"asked": asked} if options.ask else {})
    with open_pool(
        options.pool, required, ("prediction", "label"), renamed | named, reading(options)
    ) as pool:
        places = {name: at for name, at in pool.rows.columns.items() if name != "label"}
        labels = label_columns(pool, terms)
        for name in (name for name in places if places[name] in labels):
            raise ValueError(f"the column of {role_of(name)} cannot be one of labels too")
        blind = [at for name, at in places.items() if options.blind and role_of(name) in _BLIND]
        guesses = [at for name, at in places.items() if role_of(name) == "guess"]
        shown = shown_columns(pool, options.show, [*labels, *blind], guesses)
        pool.read_named(places.items())
        if m > pool.N:
            raise FileError(f"--m is {m:,}, but the pool has only {pool.N:,} rows")
        if counts:
            terms["counts"] = _in_order(counts, pool.values("strata", places["strata"]).names)
        if not len(sample := draw(design, pool, places, m, seed, terms)):
            raise FileError("these models never differ, so they are equally accurate")
        stamp = Stamp.of(pool, sample, options.anytime, labels, terms)
        choices = {title: _choices(options, pool, places, title) for title in asked}
        notes = sheet.write(pool, sample, stamp, shown, choices)

    notes += [
        f"the pool's own column {pool.rows.titles[at]!r} stays off the sheet" for at in labels
    ]
    if len(sample) < m:
        notes.append(f"the models differ on only {len(sample):,} rows, and all were drawn")
    for message in (*pool.notes(), *notes, *_warnings(options, pool, renamed, shown)):
        note(message)
    print(
        f"Wrote {len(sample):,} of {pool.N:,} rows to {options.out}, drawn with seed {seed}. Fill "
        f"in its column{'s' * (len(asked) > 1)} {', '.join(map(repr, asked))}"
        f"{', from the top' * options.anytime}."
    )


def _design(options: argparse.Namespace) -> DesignName:
    from ..sheets.designs import STEERED_BY

    role = next(iter(given(options, _STEERING)), None)
    for name, needed in _NEEDS.items():
        if vars(options)[name] and role != needed:
            problem = f"needs --{needed}" if needed else f"needs a uniform sample, not --{role}"
            raise ValueError(f"{spelled(name)} {problem}")
    return next((design for design, its in STEERED_BY.items() if its == role), "uniform")


def _size(options: argparse.Namespace) -> tuple[int, dict[str, int]]:
    """In all, and for each stratum if that is given."""
    from ..query.arguments import check_count
    from ..sheets.pool import MOST_LABELS

    pairs = pairs_of("--counts", "STRATUM=COUNT", options.counts)
    for count in (count for count in pairs.values() if not count.isdecimal()):
        raise ValueError(f"--counts takes whole numbers; got {count!r}")
    counts = {name: int(count) for name, count in pairs.items()}
    m = sum(counts.values()) if counts else options.m
    if check_count("m", m) > MOST_LABELS:
        raise ValueError(f"a sheet may have at most {MOST_LABELS:,} rows; got m = {m}")
    return m, counts


def _in_order(counts: Mapping[str, int], strata: Sequence[str]) -> list[Json]:
    for name in sorted(set(counts) ^ set(strata)):
        problem = "is the stratum of no row" if name in counts else "has none"
        raise ValueError(f"--counts needs a count for each stratum; {name!r:.80} {problem}")
    return [counts[name] for name in strata]


def _asked(options: argparse.Namespace, renamed: Mapping[str, str]) -> list[str]:
    from ..sheets.pool import ORDER, ROW, STAMP
    from ..sheets.rows import Wanted, normalized

    titles: list[str] = options.ask or [renamed.get("label") or "label"]
    plain = set(map(normalized, titles)) - {""}
    if len(plain) < len(titles) or any(map(Wanted((ROW, ORDER, STAMP), ()).usual, titles)):
        raise ValueError(
            f"the columns to fill in need titles that differ from each other, and from {ROW}, "
            f"{ORDER} and {STAMP}; got {titles!r:.200}"
        )
    return titles


def _choices(
    options: argparse.Namespace, pool: Pool, places: Mapping[str, int], title: str
) -> list[str]:
    """For a drop-down. Those of a grade are unknown."""
    from ..sheets.pool import role_of

    if options.detector:
        return ["yes", "no"]
    if (options.ask and title != "label") or (options.guess and not options.ask):
        return []
    role = "models" if options.models else "prediction"
    columns = (pool.columns[at] for name, at in places.items() if role_of(name) == role)
    names = {str(name) for column in columns for name in column.names} | {*(options.classes or ())}
    return sorted(filter(str.strip, names))


def _warnings(
    options: argparse.Namespace, pool: Pool, renamed: Mapping[str, str], shown: Sequence[int]
) -> list[str]:
    columns, titles, notes = pool.rows.columns, pool.rows.titles, []
    if not given(options, ("models", "detector", "guess", "ask")):
        if "prediction" not in columns and "prediction" not in renamed:
            notes.append(
                "found no column of predictions; if there is one, give --column prediction=TITLE"
            )
        elif "prediction" in columns and "" in pool.column("prediction").names:
            notes.append("some rows have no prediction, so `certify` will need --missing-as-errors")
    alike = [titles[at] for at in shown if _TRUTH.search(titles[at]) and at not in columns.values()]
    if alike and "label" not in columns and options.show is None:
        notes.append(
            f"the sheet shows the column {alike[0]!r}; if it holds true labels, keep it out with "
            f"--column {f'label={alike[0]}'!r}"
        )
    return notes
