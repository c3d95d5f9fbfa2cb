"""Refusing rows that were drawn elsewhere, if they are visibly no uniform sample.

docs/proofs/uniformity.md bounds the chance of a false alarm. Passing proves nothing.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ..query.types import Array, Flags, Integers
from .columns import Coded, histogram
from .exact.bound import LARGEST_EXACT_POOL, count_bound

FALSE_ALARM = 1e-9

_FINEST_CUT = 6  # the pool is cut into 2, 4, ..., 2**6 equal stretches
_FEW_RUNS = 3
_DRAW = "Draw the rows by Sample.uniform (transbound sample)"
_IF_SHUFFLED = f"{_DRAW}; or, if the pool's own order is random, pass shuffled=True (--shuffled)"
_IF_STRATIFIED = (
    f"{_DRAW}; or, if a fixed number was drawn from each stratum, say so by "
    "Sample.given(rows, N, strata=...)"
)
_IF_DOCUMENTS = (
    f"{_IF_SHUFFLED}. If whole documents were drawn, give each document one value: see "
    '"Whole documents" in the guide'
)


class _Test(NamedTuple):
    """In a uniform sample, `seen[i]` is the count of marked rows, if the pool has `marked[i]`."""

    seen: Integers
    marked: Integers
    what: Callable[[int], str]
    advice: str


def refuse_uneven(
    rows: Array,
    N: int,
    *,
    parts: Mapping[str, Array | Coded] | None = None,
    trained: Flags | None = None,
    shuffled: bool = False,
    anytime: bool = False,
    chance: float = FALSE_ALARM,
) -> None:
    """Raise for a uniform sample with probability at most `chance`.

    `rows` are distinct. Each of `parts`, such as "predicted class", has a small integer or a truth
    value for each of the N rows. `trained` marks entries of `rows`: the others must be a uniform
    sample of the pool less these. With `anytime`, their number may depend on what they showed.
    """
    if N > LARGEST_EXACT_POOL:
        raise ValueError(f"rows drawn elsewhere can be tested in a pool of at most 1e12. {_DRAW}")
    used = rows[:0] if trained is None else np.sort(rows[trained])
    held_out = np.sort(rows if trained is None else rows[~trained]).astype(np.int64)
    m, rest = len(held_out), N - len(used)
    if m in (0, rest):
        return
    tests = [
        test for name, part in (parts or {}).items() for test in _shares(name, part, held_out, used)
    ]
    places = held_out - np.searchsorted(used, held_out)  # among the rows that did not train
    if not shuffled:
        runs, stretches = _runs(places), _stretches(places, rest)
        like_documents = _FEW_RUNS < m - runs.seen[0] <= m / 2
        tests += [stretches, runs] if like_documents else [runs, stretches]
    # One share for each test and one for the spacing; the last covers rounding.
    share = chance / (len(tests) + 2) / (m * (m + 1) if anytime else 1)

    whose, pool = "the labelled rows", "the pool"
    if len(used):
        whose, pool = "the labelled rows that did not train", "the rest of the pool"
    complaint = f"{whose} are no uniform sample of {pool}"
    for test in reversed(tests):  # several may fail, and the last names the likeliest cause
        if (i := _most_surprising(test, m, rest, share)) is not None:
            expected = m * (test.marked[i] / rest)
            raise ValueError(
                f"{complaint}: {test.seen[i]:,} of the {m:,} {test.what(i)}, where about "
                f"{expected:,.{int(expected < 10)}f} would. {test.advice}"
            )
    if not shuffled and m > 1:
        gap = int(np.diff(places).min())
        if m * math.log1p(-(m - 1) * (gap - 1) / rest) < math.log(share) - 1:
            raise ValueError(
                f"{complaint}: they are evenly spaced, at least {gap:,} apart. {_IF_SHUFFLED}"
            )


def _most_surprising(test: _Test, m: int, N: int, chance: float) -> int | None:
    """Among the counts for which the exact bound rules out the truth."""
    rate = test.marked / N
    variance = m * rate * (1 - rate) * (N - m) / N
    surprise = (test.seen - m * rate) ** 2 / np.maximum(variance, 1e-300)
    suspects = np.flatnonzero(surprise > 16)  # the others are not worth the time
    if not len(suspects):
        return None
    seen, marked, level = test.seen[suspects], test.marked[suspects], chance / (2 * len(test.seen))
    too_few = count_bound(seen, m, N, level, "upper", False) < marked
    too_many = count_bound(seen, m, N, level, "lower", False) > marked
    failed = suspects[too_few | too_many]
    return int(failed[surprise[failed].argmax()]) if len(failed) else None


def _shares(name: str, part: Array | Coded, held_out: Array, used: Array) -> list[_Test]:
    """The largest parts together, which shows a quota for each of many; and each part alone."""
    codes, names = part if isinstance(part, Coded) else (np.asarray(part), None)
    size = max(int(codes.max()) + 1, 0)

    def counts(some: Array) -> Integers:
        known = histogram(some, size)
        return np.append(known, len(some) - known.sum())  # last, the rows that have none

    seen, marked = counts(codes[held_out]), counts(codes) - counts(codes[used])
    order = np.argsort(-marked, kind="stable")

    def one(i: int) -> str:
        if i == size:
            return f"have no {name}"
        return f"share one {name}" if names is None else f"have the {name} {names[i]!r:.80}"

    def largest(i: int) -> str:
        return f"are in the {i + 1:,} largest parts by {name}"

    return [
        _Test(np.cumsum(seen[order]), np.cumsum(marked[order]), largest, _IF_STRATIFIED),
        _Test(seen, marked, one, _IF_STRATIFIED),
    ]


def _runs(places: Integers) -> _Test:
    """The count of neighbours is hypergeometric too, as if m - 1 rows were marked."""
    seen = np.array([np.count_nonzero(np.diff(places) == 1)])
    marked = np.array([len(places) - 1])
    return _Test(seen, marked, lambda _: "directly follow another", _IF_DOCUMENTS)


def _stretches(places: Integers, N: int) -> _Test:
    """Equal stretches at several scales, the rows up to each cut, and ever shorter ends."""
    cuts = [np.arange(2**level + 1) * N >> level for level in range(1, _FINEST_CUT + 1)]
    ends = N >> np.arange(_FINEST_CUT + 1, N.bit_length())
    prefixes = np.concatenate([cuts[-1], ends])
    starts = np.concatenate([0 * prefixes, N - ends, *(cut[:-1] for cut in cuts)])
    stops = np.concatenate([prefixes, 0 * ends + N, *(cut[1:] for cut in cuts)])
    seen = np.searchsorted(places, stops) - np.searchsorted(places, starts)

    def what(i: int) -> str:
        return f"lie between its rows {starts[i]:,} and {stops[i] - 1:,}"

    return _Test(seen.astype(np.int64), stops - starts, what, _IF_SHUFFLED)
