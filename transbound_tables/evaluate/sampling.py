"""Which rows to label. docs/reference/sampling.md specifies the result, which never changes."""

from __future__ import annotations

import hashlib
import itertools
import struct
from collections.abc import Iterator

import numpy as np

from ..query import arguments
from ..query.types import Array, Flags, Integers

LARGEST_SAMPLE = 10**7
LARGEST_SEED = 2**53 - 1  # every JSON reader holds it exactly

_WORDS = 2**64


def draw_sample(N: int, m: int, *, seed: int) -> Integers:
    """Draw m of N rows uniformly without replacement, in the order in which to label them.

    A seed gives the same rows on every platform and in every release, and a larger m extends a
    smaller one. Memory grows with m, not with N.

    Parameters
    ----------
    N : int
        The number of rows, at most 1e15.
    m : int
        How many to draw, at most N and at most 1e7.
    seed : int
        From 0 to 2**53 - 1. Choose it without regard to the data, once the rows' order is fixed,
        and never among several that were tried. ``secrets.randbits(53)`` gives a good one.

    Returns
    -------
    ndarray
        Row numbers, counted from 0.

    See Also
    --------
    required_labels : How large m should be.
    certify_classifier : Given the seed, it checks that these rows are the labelled ones.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> tt.draw_sample(50_000, 3, seed=1).tolist()
    [31545, 23263, 12047]
    >>> tt.draw_sample(50_000, 5, seed=1).tolist()
    [31545, 23263, 12047, 1986, 41659]
    """
    sizes = arguments.check_sizes(m, N)
    if any(isinstance(size, np.ndarray) for size in sizes):
        raise TypeError("N and m must each be one number; for N, pass the number of rows")
    m, N = map(int, sizes)
    if m > LARGEST_SAMPLE:
        raise ValueError(f"m must be at most {LARGEST_SAMPLE:,} for a drawn sample; got {m}")
    return np.fromiter(shuffled(N, words(check_seed(seed), N)), np.int64, m)


def check_size(name: str, size: object, least: int = 1) -> int:
    checked = arguments.check_range(name, size, least, 10**15, f"from {least} to 1e15")
    if np.ndim(checked) or checked % 1:
        raise TypeError(f"{name} must be one whole number; got {size!r:.80}")
    return int(checked)


def check_seed(seed: object) -> int:
    complaint = f"seed must be an integer from 0 to 2**53 - 1; got {seed!r:.80}"
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer):
        raise TypeError(complaint)
    if not 0 <= int(seed) <= LARGEST_SEED:
        raise ValueError(complaint)
    return int(seed)


def words(seed: int, N: int, stream: str = "sample") -> Iterator[int]:
    """64-bit words. With N in the hash, one seed draws independently from a pool and its part."""
    for block in itertools.count():
        message = f"transbound-{stream}-1:{seed}:{N}:{block}".encode("ascii")
        yield from struct.unpack(">4Q", hashlib.sha256(message).digest())


def shuffled(N: int, stream: Iterator[int]) -> Iterator[int]:
    """Fisher and Yates' shuffle of range(N), storing only the entries that have moved."""
    moved: dict[int, int] = {}
    for place in range(N):
        left = N - place
        whole_cycles = _WORDS - _WORDS % left
        word = next(stream)
        while word >= whole_cycles:
            word = next(stream)
        other = place + word % left
        yield moved.get(other, other)
        moved[other] = moved.get(place, place)
        moved.pop(place, None)


def check_drawn(N: int, rows: Array, trained: Flags, seed: int) -> None:
    """`rows` are distinct, in any order. `trained` marks those that the classifier has seen."""
    held_out, used = rows[~trained], np.sort(rows[trained])
    drawn = draw_sample(N, len(rows), seed=seed)
    strangers = np.setdiff1d(rows, drawn)
    if not len(strangers) and np.array_equal(np.sort(drawn[: len(used)]), used):
        return
    if len(used) and np.isin(held_out, _drawn_from_rest(N, used, len(held_out), seed)).all():
        return
    if not len(strangers):
        raise ValueError(
            f"trained_on must be the first {len(used)} rows that seed {seed} draws: after a split "
            "by file order, class or difficulty, the other labelled rows are no uniform sample. "
            "If the split was uniformly random, pass the rows alone, without their seed"
        )
    other_design = ""
    if len(used):
        other_design = "; nor are those outside trained_on its sample of the rest of the pool"
    raise ValueError(
        f"the labelled rows are not the first {len(rows)} that seed {seed} draws from {N}: row "
        f"{drawn[~np.isin(drawn, rows)][0]} (counted from 0) is drawn but not labelled, and row "
        f"{strangers[0]} is labelled but not drawn{other_design}"
    )


def _drawn_from_rest(N: int, used: Array, m: int, seed: int) -> Array:
    """`np.delete(np.arange(N), used)[draw_sample(...)]`, without an array of N."""
    places = draw_sample(N - len(used), m, seed=seed)
    return places + np.searchsorted(used - np.arange(len(used)), places, side="right")
