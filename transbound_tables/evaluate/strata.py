"""Samples by strata. docs/reference/sampling.md specifies the rows drawn, which never change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import cast

import numpy as np

from ..query.alignment import axes_of
from ..query.types import Array, Flags, Integers
from .columns import Coded, code_groups, first_of, histogram, recoded
from .design import Design, DesignName, digest_of
from .pairing import refuse_misaligned_sample, refuse_row_labels
from .sampling import LARGEST_SAMPLE, check_seed, check_size, shuffled, words
from .uniformity import FALSE_ALARM, refuse_uneven

MOST_STRATA = 10_000

_FLAGGED_PART = 5  # the flagged rows get one label in five


@dataclass(frozen=True, kw_only=True, eq=False)
class Strata:
    """What a sample by strata keeps of its pool."""

    names: tuple[object, ...]  # for a detector, False and True
    sizes: Integers
    of_rows: Integers  # for each sampled row, the place of its stratum among the names

    @classmethod
    def of(cls, pool: Coded, rows: Integers) -> Strata:
        sizes = histogram(pool.codes, len(pool.names))
        return cls(names=tuple(pool.names), sizes=sizes, of_rows=pool.codes[rows].astype(np.int64))

    @property
    def drawn(self) -> Integers:
        return np.bincount(self.of_rows, minlength=len(self.sizes))

    def count(self, marked: Flags) -> Integers:
        """How many of each stratum's sampled rows are marked."""
        return np.bincount(self.of_rows[marked], minlength=len(self.sizes))


Drawn = tuple[Integers, Design, Strata]


def draw_stratified(strata: object, m: object, seed: int) -> Drawn:
    pool = code_strata(strata)
    sizes = histogram(pool.codes, len(pool.names))
    if isinstance(m, Mapping) or axes_of(m):
        counts = _named_counts(m, pool.names, sizes)
    else:
        counts = allot(sizes, check_size("m", m))
    return _draw("stratified", pool, sizes, counts, seed)


def draw_for_detector(flagged: object, m: object, seed: int) -> Drawn:
    pool = code_flags(flagged)
    sizes = histogram(pool.codes, 2)
    return _draw("detector", pool, sizes, allot_for_detector(sizes, check_size("m", m)), seed)


def given_by_strata(
    rows: Integers, N: int, strata: object, given: object, in_random_order: bool
) -> Drawn:
    """`rows` are checked, and `given` is how the user wrote them."""
    pool = code_strata(strata, N)
    refuse_row_labels("rows", given, {"strata": strata})
    refuse_misaligned_sample({"strata": strata}, given, None, rows, N)
    found = Strata.of(pool, rows)
    if not in_random_order:
        _refuse_uneven_strata(rows, pool.codes, found)
    design = Design(
        name="stratified",
        N=N,
        m=len(rows),
        seed=None,
        shuffled=in_random_order,
        digest=digest_of(pool.codes),
    )
    return rows, design, found


def _refuse_uneven_strata(rows: Integers, codes: Array, strata: Strata) -> None:
    members = np.split(np.argsort(codes, kind="stable"), strata.sizes.cumsum()[:-1])
    labelled = np.split(rows[np.argsort(strata.of_rows)], strata.drawn.cumsum()[:-1])
    for name, own, drawn in zip(strata.names, members, labelled, strict=True):
        try:
            refuse_uneven(np.searchsorted(own, drawn), len(own), chance=FALSE_ALARM / len(members))
        except ValueError as error:
            raise ValueError(f"taking the stratum {name!r:.80} as the pool, {error}") from None


def code_flags(flagged: object, N: int | None = None) -> Coded:
    found = code_groups(flagged, cast(int, N), "flagged")
    for code, name in enumerate(found.names):
        if name not in (0, 1):
            raise ValueError(
                f"flagged must be true or false, or 1 or 0; {first_of(found, found.codes == code)}"
                ". Compare a score with its threshold, or a class with the positive one"
            )
    return Coded(recoded(found.codes, [int(name == 1) for name in found.names], 0), (False, True))


def code_strata(strata: object, N: int | None = None) -> Coded:
    """Number the strata in the order of their first rows, so that their names steer nothing."""
    codes, names = code_groups(strata, cast(int, N), "strata")
    used, first_rows = np.unique(codes, return_index=True)
    if len(used) > MOST_STRATA:
        raise ValueError(
            f"there may be at most {MOST_STRATA:,} strata; got {len(used):,}. Cut a score into a "
            "few ranges first"
        )
    used = used[np.argsort(first_rows)]
    places = np.zeros(len(names), np.int16)
    places[used] = np.arange(len(used))
    return Coded(places[codes], [names[code] for code in used.tolist()])


def allot(sizes: Integers, m: int) -> Integers:
    """One label for each stratum, and the rest in proportion, by largest remainders."""
    _refuse_too_many(m, sizes)
    if m < len(sizes):
        raise ValueError(
            f"m must give each of the {len(sizes):,} strata a label; got {m}. Merge some strata"
        )
    left = int(sizes.sum()) - len(sizes)
    shares = [divmod((m - len(sizes)) * (size - 1), left or 1) for size in sizes.tolist()]
    wholes, remainders = np.array(shares, np.int64).T
    counts: Integers = wholes + 1
    counts[np.argsort(-remainders, kind="stable")[: m - counts.sum()]] += 1
    return counts


def allot_for_detector(sizes: Integers, m: int) -> Integers:
    """The labels for the rows that are not flagged, and for those that are."""
    _refuse_too_many(m, sizes)
    unflagged, flagged = sizes.tolist()
    among_flagged = max(min(-(-m // _FLAGGED_PART), flagged), m - unflagged)
    return np.array([m - among_flagged, among_flagged], np.int64)


def _refuse_too_many(m: int, sizes: Integers) -> None:
    if m > sizes.sum():
        raise ValueError(f"m must be at most N; got m = {m}, N = {sizes.sum()}")


def _named_counts(m: object, names: Sequence[object], sizes: Integers) -> Integers:
    """A key names the stratum that it equals or, failing that, the one that prints like it."""
    places = {str(name): place for place, name in enumerate(names)} | {
        name: place for place, name in enumerate(names)
    }
    counts = np.full(len(names), -1, np.int64)
    for key, count in m.items():  # type: ignore[attr-defined]
        place = places.get(key, places.get(str(key)))
        if place is None:
            raise ValueError(f"m names {key!r:.80}, which is not the stratum of any row")
        if counts[place] >= 0:
            raise ValueError(f"m names the stratum {names[place]!r:.80} twice")
        counts[place] = check_size(f"m[{key!r:.80}]", count, least=0)
        if counts[place] > sizes[place]:
            raise ValueError(
                f"m asks for {count} rows of the stratum {key!r:.80}, which has {sizes[place]}"
            )
    if (counts < 0).any():
        raise ValueError(
            f"m must have a count for every stratum; {names[int(counts.argmin())]!r:.80} has none"
        )
    return counts


def _draw(name: DesignName, pool: Coded, sizes: Integers, counts: Integers, seed: int) -> Drawn:
    N, m, seed = len(pool.codes), int(counts.sum()), check_seed(seed)
    if not 1 <= m <= LARGEST_SAMPLE:
        raise ValueError(f"m must be from 1 to {LARGEST_SAMPLE:,} in all; got {m}")
    stream = words(seed, N)

    def first(count: int, size: int) -> Integers:
        return np.fromiter(islice(shuffled(size, stream), count), np.int64, count)

    places = np.concatenate(list(map(first, counts.tolist(), sizes.tolist())))
    rows = np.argsort(pool.codes, kind="stable")[places + np.repeat(sizes.cumsum() - sizes, counts)]
    rows = rows[first(m, m)]  # so that a row's place does not tell the labeller its stratum
    design = Design(name=name, N=N, m=m, seed=seed, digest=digest_of(pool.codes))
    return rows, design, Strata.of(pool, rows)
