"""`draw_sample`: pinned for ever, true to its specification, and exactly uniform."""

import collections
import hashlib
import itertools
import math
import tracemalloc

import numpy as np
import pytest

import transbound_tables as tt
from transbound_tables.evaluate import sampling

GOLDENS = {
    (10, 0): [4, 1, 3, 7, 8, 9, 0, 2, 6, 5],
    (50_000, 1): [31545, 23263, 12047, 1986, 41659],
    (10**12, 2**53 - 1): [350257815965, 846319205552, 783496033205],
    (10**15, 42): [558607666512266, 523073513779398, 166132564017166],
}


def specified(N, m, seed):
    """docs/reference/sampling.md, with a whole list in place of the sparse one."""
    rows, spare, block = list(range(N)), "", 0
    for i in range(m):
        while True:
            if not spare:
                text = f"transbound-sample-1:{seed}:{N}:{block}"
                spare, block = hashlib.sha256(text.encode()).hexdigest(), block + 1
            word, spare = int(spare[:16], 16), spare[16:]
            if word < 2**64 // (N - i) * (N - i):
                break
        j = i + word % (N - i)
        rows[i], rows[j] = rows[j], rows[i]
    return rows[:m]


@pytest.mark.parametrize(("N", "seed"), GOLDENS)
def test_a_seed_gives_the_same_rows_in_every_release(N, seed):
    rows = tt.draw_sample(N, len(GOLDENS[N, seed]), seed=seed)
    assert (rows.tolist(), rows.dtype) == (GOLDENS[N, seed], np.int64)


def test_a_long_sample_with_rejected_words_is_pinned():
    N, m = 10**15, 100_000
    words = itertools.islice(sampling.words(7, N), m)
    assert sum(word >= 2**64 - 2**64 % (N - i) for i, word in enumerate(words)) > 0
    digest = hashlib.sha256(tt.draw_sample(N, m, seed=7).astype("<i8").tobytes()).hexdigest()
    assert digest == "6aa32bcfaf362122b547b2168427ab705fd3eee63b79161385726391a18ac8c8"


@pytest.mark.parametrize(("N", "m"), [(1, 1), (2, 2), (9, 9), (300, 300), (5000, 700)])
def test_the_specification_gives_the_same_rows(N, m):
    for seed in (0, 1, 2**53 - 1):
        assert tt.draw_sample(N, m, seed=seed).tolist() == specified(N, m, seed)


def test_a_larger_sample_extends_a_smaller():
    whole = tt.draw_sample(200, 200, seed=3).tolist()
    assert sorted(whole) == list(range(200))
    assert all(tt.draw_sample(200, m, seed=3).tolist() == whole[:m] for m in range(1, 200, 7))


@pytest.mark.parametrize("N", [1, 2, 3, 4])
def test_every_order_comes_from_equally_many_streams(N, monkeypatch):
    """With three-bit words, all streams in which a rejected word is followed by an accepted one."""
    monkeypatch.setattr(sampling, "_WORDS", 8)
    orders = collections.Counter()
    for stream in itertools.product(range(8), repeat=N + 1):
        try:
            orders[tuple(sampling.shuffled(N, iter(stream)))] += 1
        except RuntimeError:  # the stream ran out
            continue
    assert set(orders) == set(itertools.permutations(range(N)))
    assert len(set(orders.values())) == 1


def test_the_seeds_spread_evenly_over_ordered_pairs():
    seen = collections.Counter(tuple(tt.draw_sample(4, 2, seed=s).tolist()) for s in range(6000))
    assert len(seen) == 12
    assert all(abs(count - 500) < 4 * math.sqrt(500) for count in seen.values())


def test_memory_does_not_grow_with_N():
    tracemalloc.start()
    tt.draw_sample(10**12, 1000, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400_000


def test_numpy_and_whole_float_arguments_give_the_same_rows():
    expected = tt.draw_sample(10**12, 4, seed=5).tolist()
    assert tt.draw_sample(1e12, np.uint8(4), seed=np.uint64(5)).tolist() == expected


@pytest.mark.parametrize(
    ("N", "m", "seed", "error", "message"),
    [
        (5, 6, 0, ValueError, "m must be at most N"),
        (5, 0, 0, ValueError, "m must be a whole number"),
        (5, 0.5, 0, ValueError, "m must be a whole number"),
        (10**9, 10**7 + 1, 0, ValueError, "m must be at most 10,000,000"),
        ([5, 6], 2, 0, TypeError, "pass the number of rows"),
        (5, 2, -1, ValueError, "seed must be an integer from 0"),
        (5, 2, 2**53, ValueError, "seed must be an integer from 0"),
        *((5, 2, s, TypeError, "seed must be") for s in (None, 1.0, "1", True)),
    ],
)
def test_bad_arguments(N, m, seed, error, message):
    with pytest.raises(error, match=message):
        tt.draw_sample(N, m, seed=seed)
