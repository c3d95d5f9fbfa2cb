"""From a pool and its labels to the Sample, and the labels in the order drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..certificates.schema import Json
from ..evaluate.columns import Coded, histogram
from ..evaluate.design import Design
from ..evaluate.sample import Sample
from ..evaluate.sampling import LARGEST_SAMPLE, draw_sample
from ..query.types import Array, Integers
from .designs import redraw
from .pool import ORDER, STAMP, Pool
from .returned import Returned
from .rows import FileError, Rows, find
from .stamp import Stamp


class Drawing(NamedTuple):
    """What the user says about the draw."""

    seed: int | None = None
    anytime: bool = False
    shuffled: bool = False
    design: Design | None = None  # a certificate's, for labels without a stamp
    terms: Mapping[str, Json] = {}  # as a stamp would have them


class Labelled(NamedTuple):
    sample: Sample
    anytime: bool
    labels: dict[str, Coded]  # by name; each follows `sample.rows`, with "" where there is none
    listed: Array | None  # if a sheet has another order: the places of its rows in `sample.rows`
    unverified: list[str]  # conditions that the files could not show
    notes: list[str]
    steering: Mapping[str, int] = {}  # the named columns that the draw could go by
    bound: frozenset[int] = frozenset()  # the columns that every stamp digests whole


def from_sheet(
    pool: Pool, columns: Mapping[str, int], sheet: Returned, names: Sequence[str], said: Drawing
) -> Labelled:
    """Reads the named `columns` of the pool. `names` are the sheet's columns of labels."""
    stamped = [x.named(pool) if isinstance(x, Stamp) else {} for x in sheet.stamps]
    pool.read_named([pair for named in (columns, *stamped) for pair in named.items()], sheet.rows)
    labels = {name: _coded(sheet.column(name)) for name in names}
    drawn, unverified, bound = None, [], frozenset[int]()
    if sheet.stamps:
        said, columns = _as_stamped(sheet, said), stamped[0]
        bound = frozenset.intersection(*(frozenset(named.values()) for named in stamped))
        drawn = _checked_draw(pool, sheet, columns)
        unverified = _unstamped(pool, sheet, bound)
    for at in np.flatnonzero(sheet.rows >= pool.N)[:1].tolist():
        raise sheet.fault(at, f"not in the pool, whose rows are 0 to {pool.N - 1}")
    found = _in_order(pool, columns, sheet.rows, labels, said, drawn, sheet)
    sheet.refuse_other_cells(pool, names)
    if not sheet.stamps:
        _refuse_lost_stamp(sheet.file, found, said)
        unverified = _unverified(found, said, "deleted")
        if said.seed is None and unverified:
            unverified.append("Row 0 is the first under the pool's header.")
    notes = [f"{sheet.name}: {note}" for note in sheet.file.notes.values()]
    if any(name in pool.rows.columns for name in names):
        notes.append(f"used the labels of {sheet.name} only, not the pool's own")
    return found._replace(unverified=unverified, notes=notes + found.notes, bound=bound)


def from_pool(
    pool: Pool,
    columns: Mapping[str, int],
    names: Sequence[str],
    said: Drawing,
    blank: Sequence[str],
) -> Labelled:
    """The labels are in the pool. A row was drawn unless they are all empty, or one of `blank`."""
    for name in names:
        if name not in pool.rows.columns:
            title = pool.rows.wanted.renamed.get(name, name)
            raise FileError(
                f"no column {title!r} holds labels; give --labels FILE, or --column {name}=TITLE"
            )
    pool.read_named([*columns.items(), *((name, pool.rows.columns[name]) for name in names)])
    filled = _filled({name: pool.column(name) for name in names}, blank)
    rows = np.flatnonzero(filled).astype(np.int32)
    labels = {name: Coded(pool.column(name).codes[rows], pool.column(name).names) for name in names}
    found = _in_order(pool, columns, rows, labels, said, None, None)
    _refuse_lost_stamp(pool.rows, found, said)
    return found._replace(unverified=_unverified(found, said, "left without a label"))


def _refuse_lost_stamp(file: Rows, found: Labelled, said: Drawing) -> None:
    """A sheet's rows may have been drawn by any design, and only its stamp says which."""
    design = found.sample.design
    assumed = design.name == "uniform" and design.seed is None and design.m < design.N
    if assumed and not said.anytime and find(file.titles, ORDER):
        raise ValueError(
            f"the labels have a sheet's {ORDER} but not its {STAMP}, which says how the rows were "
            "drawn. Give --labels the sheet with that column, or give the --seed of a uniform "
            f"sample. If the rows were drawn elsewhere, uniformly, delete {ORDER}"
        )


def _as_stamped(sheet: Returned, said: Drawing) -> Drawing:
    """A stamp of 1.1.0 does not say whether the size was fixed, so there the user's word counts."""
    largest, smallest = sheet.stamps[0].design, sheet.stamps[-1].design
    if said.seed not in (None, largest.seed):
        raise ValueError(
            f"{sheet.name}: its column {STAMP} says seed {largest.seed}, but --seed says "
            f"{said.seed}"
        )
    anytime = all(x.anytime if isinstance(x, Stamp) else said.anytime for x in sheet.stamps)
    if not anytime and (said.anytime or largest != smallest):
        raise ValueError(
            f"{sheet.name}: the sample was drawn with a fixed size of {smallest.m:,}; only one "
            "drawn by `sample --anytime` may stop early or grow. Certify those rows alone, without "
            "--anytime"
        )
    return said._replace(seed=largest.seed, anytime=anytime)


def _checked_draw(pool: Pool, sheet: Returned, columns: Mapping[str, int]) -> Sample:
    """The sample of the largest stamp, if the pool is as every stamp has it."""

    def refuse(change: str | None) -> None:
        if change:
            raise FileError(
                f"the pool has changed since {sheet.name} was drawn: {change}; use the pool as it "
                "was, or draw a new sample"
            )

    design = sheet.stamps[0].design
    refuse(None if pool.N == design.N else f"it had {design.N:,} rows, and has {pool.N:,}")
    for stamp in sheet.stamps:
        refuse(stamp.change(pool))
    sample = redraw(design, pool, columns, getattr(sheet.stamps[0], "terms", {}))
    for stamp in sheet.stamps:
        if isinstance(stamp, Stamp):
            refuse(stamp.change_in(pool, sample.rows[: stamp.design.m]))
    return sample


def _unstamped(pool: Pool, sheet: Returned, bound: frozenset[int]) -> list[str]:
    """The conditions on required columns that the stamp does not digest whole."""
    stamp, conditions = sheet.stamps[0], []
    for name in pool.rows.wanted.required if isinstance(stamp, Stamp) else ():
        at = pool.rows.columns[name]
        if at not in bound and name != "group":
            conditions.append(
                f"The column {pool.rows.titles[at]!r} is as it was when the sample was drawn, or "
                "owes nothing to the sample."
            )
    return conditions


def _in_order(
    pool: Pool,
    columns: Mapping[str, int],
    rows: Array,
    labels: Mapping[str, Coded],
    said: Drawing,
    drawn: Sample | None,
    sheet: Returned | None,
) -> Labelled:
    """`labels` follow `rows`. No drawn row is dropped, but at the end of an anytime sample."""
    N, filled = pool.N, _filled(labels)
    strata = pool.values("strata", columns["strata"]) if "strata" in columns else None
    if not filled.any():
        raise ValueError(f"{sheet.name if sheet else 'the pool'}: no row has a label")
    if said.design and not drawn:
        counts = histogram(strata.codes[rows], len(strata.names)).tolist() if strata else []
        drawn = redraw(said.design, pool, columns, {**said.terms, "counts": counts})
    elif strata and said.seed is not None and not drawn:
        raise ValueError("--seed checks a uniform sample, so cannot go with --strata")
    if said.seed is not None:
        # Without a stamp, far enough to tell skipped rows from another seed.
        far = min(2 * len(rows) + 100, N, LARGEST_SAMPLE)
        order = drawn.rows if drawn else draw_sample(N, far, seed=said.seed)
        places = _places(rows, order, said.seed, sheet)
    elif sheet and sheet.orders is not None:
        places = sheet.orders - 1
        for place in np.setdiff1d(np.arange(len(rows)), places)[:1].tolist():
            raise ValueError(f"{sheet.name}: no row has {ORDER} {place + 1}, so one was deleted")
    else:
        places = np.arange(len(rows), dtype=np.int32)
    listed = len(drawn) if drawn else int(places.max()) + 1
    m = int(places[filled].max()) + 1 if said.anytime else listed
    if drawn and m == listed:
        sample = drawn
    elif said.seed is not None:
        sample = Sample.uniform(N, m, seed=said.seed)
    else:
        in_order = np.empty_like(rows)
        in_order[places] = rows
        sample = Sample.given(in_order[:m], N, strata, shuffled=said.shuffled)
    ordered = {}
    for name, (codes, texts) in labels.items():
        texts = list(texts) if "" in texts else [*texts, ""]
        every = np.full(listed, texts.index(""), np.min_scalar_type(-len(texts)))
        every[places] = codes
        ordered[name] = Coded(every[:m], texts)
    notes = [f"left out the last {listed - m:,} row(s) drawn, which have no label yet"] * (
        m < listed
    )
    resorted = sheet is not None and (np.diff(places) < 0).any()
    return Labelled(
        sample, said.anytime, ordered, places[places < m] if resorted else None, [], notes, columns
    )


def _places(rows: Integers, order: Integers, seed: int, sheet: Returned | None) -> Integers:
    by_row = np.argsort(order)
    places = by_row[np.minimum(np.searchsorted(order[by_row], rows), len(order) - 1)]
    for at in np.flatnonzero(order[places] != rows)[:1].tolist():
        problem = f"this row is not in the sample that seed {seed} draws (rows count from 0)"
        raise sheet.fault(at, problem) if sheet else FileError(f"row {rows[at]}: {problem}")
    if sheet and sheet.orders is not None:
        for at in np.flatnonzero(sheet.orders != places + 1)[:1].tolist():
            raise sheet.fault(
                at,
                f"its {ORDER} is {places[at] + 1}, not {sheet.orders[at]}, so a column was sorted "
                "on its own; sort whole rows only",
            )
    return places


def _coded(texts: Sequence[str]) -> Coded:
    codes = {text: code for code, text in enumerate(sorted(set(texts)))}
    return Coded(np.fromiter(map(codes.__getitem__, texts), np.intc), list(codes))


def _filled(labels: Mapping[str, Coded], blank: Sequence[str] = ()) -> Array:
    """Which rows have anything in any of these columns."""
    each = (
        np.array([str(text).strip() not in ("", *blank) for text in texts])[codes]
        for codes, texts in labels.values()
    )
    return np.logical_or.reduce(list(each))  # type: ignore[no-any-return]


def _unverified(found: Labelled, said: Drawing, dropped: str) -> list[str]:
    """What a stamp would have shown."""
    if len(found.sample) == found.sample.design.N:
        return []
    conditions = ["The pool is as it was when the sample was drawn."]
    if said.seed is None or not said.anytime:
        last = "" if said.seed is None else "after the last labelled one "
        conditions.append(f"No row that was drawn {last}was {dropped}.")
    return conditions
