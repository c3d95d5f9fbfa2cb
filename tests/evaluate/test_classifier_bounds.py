"""Each number on a classifier's certificate, against docs/proofs/classifier.md in fractions."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import transbound_tables as tt

SKIPPED = BLANK = -9


def most(x, m, N, delta):
    def tail(K):
        return sum(math.comb(K, j) * math.comb(N - K, m - j) for j in range(x + 1))

    return max(K for K in range(x, x + N - m + 1) if tail(K) > delta * math.comb(N, m))


def random_case(seed):
    random = np.random.RandomState(seed)
    N, predicted = random.randint(30, 70), 1 + seed % 3
    predictions = random.randint(predicted, size=N)
    truth = np.where(
        random.rand(N) < 0.3, random.randint(predicted + seed % 2, size=N), predictions
    )
    rows = random.permutation(N)[: N // 2]
    if seed >= 54:
        truth[random.rand(N) < 0.15] = SKIPPED
        predictions[random.rand(N) < 0.15 * (seed % 4 < 2)] = BLANK
    options = {
        "side": ("upper", "lower", "both")[seed // 3 % 3],
        "on": ("full", "unlabeled")[seed // 9 % 2],
        "groups": random.randint(3, size=N) if seed % 5 else None,
        "trained_on": rows[: random.choice([0, 6])],
        "delta": random.choice([0.0537, 0.3119]),
    }
    found = tt.certify_classifier(
        predictions, rows, truth[rows], per_class=True, classes=range(4), missing=[-9],
        missing_as_errors=True, skipped_as_errors=True, **options,
    )  # fmt: skip
    return found, proved(predictions, truth, rows, **options)


def proved(predictions, truth, rows, side, on, groups, trained_on, delta):
    """The intervals in the order of `intervals`."""
    labelled, trained = (np.isin(np.arange(len(truth)), r) for r in (rows, trained_on))
    families, P = 2 + (groups is not None), len(set(predictions) - {BLANK})
    doubt, blank = truth == SKIPPED, predictions == BLANK
    wrong = {
        "upper": (predictions != truth) | blank,
        "lower": (predictions != truth) & ~doubt | blank,
    }
    share = Fraction(delta) / families / (2 if side == "both" else 1)
    part = np.ones_like(labelled) if on == "full" else ~labelled

    def unseen(among, marked, bounds, end):
        sample = among & labelled & ~trained
        x, m, N = (int(flags.sum()) for flags in (sample & marked, sample, among & ~trained))
        level = share / bounds if side in (end, "both") else 0
        return most(x, m, N, level) - x if end == "upper" else N - most(m - x, m, N, level) - x

    def count(among, marked, bounds, end):
        return unseen(among, marked, bounds, end) + int((among & marked & labelled & part).sum())

    def ratio(count, total, otherwise):
        return Fraction(count, int(total)) if total else otherwise

    def error(among, bounds):
        low, high = (count(among, wrong[end], bounds, end) for end in ("lower", "upper"))
        return ratio(low, (among & part).sum(), 0), ratio(high, (among & part).sum(), 1)

    expected = [error(np.ones_like(part), 1)]
    expected += [] if groups is None else [error(groups == g, 3) for g in range(3)]
    for c in sorted({*predictions, *truth[rows]} - {SKIPPED}):
        said, true = predictions == c, truth == c
        if not said.any():
            expected += [(0, 1), (0, 0)]
            continue
        size, free = int((said & part).sum()), P == 2 and not blank.any()
        down = 2 * P if (~said).any() else P
        up = P if free else down
        low = size - count(said, ~true, up, "upper")
        high = size - count(said, ~true & ~doubt, down, "lower")
        misses = count(~said, true | doubt, up, "upper")
        if free:
            seen = int((~said & (true | doubt) & labelled & part).sum())
            misses = seen + unseen(~said, wrong["upper"], up, "upper")
        recall = (
            ratio(low, low + misses, 0),
            ratio(high, high + count(~said, true, down, "lower"), 1),
        )
        expected += [(ratio(low, size, 0), ratio(high, size, 1)), recall]
    return expected


def intervals(found):
    rates = [rate for entry in found.classes.values() for rate in entry[:2]]
    return [(claim.lower, claim.upper) for claim in (found, *found.groups.values(), *rates)]


@pytest.fixture(scope="module")
def cases():
    return [random_case(seed) for seed in range(108)]


def test_no_interval_is_narrower_than_the_proved_one(cases):
    for found, expected in cases:
        for (lower, upper), (low, high) in zip(intervals(found), expected, strict=True):
            assert Fraction(lower) <= low
            assert Fraction(upper) >= high
        assert found.bound == (found.lower if found.side == "lower" else found.upper)


def test_no_interval_is_wider_than_rounding_needs(cases):
    for found, expected in cases:
        assert np.allclose(intervals(found), np.array(expected, float), rtol=3e-16, atol=0)


def test_the_shares_add_up_to_at_most_delta(cases):
    for found, _ in cases:
        spent = sum(Fraction(share.delta) * share.bounds for share in found.split)
        assert found.delta * (1 - 1e-15) <= spent <= Fraction(found.delta)


@pytest.mark.parametrize(("P", "upper", "lower"), [(1, 1, 1), (2, 2, 4), (3, 6, 6)])
@pytest.mark.parametrize("delta", [0.01, 0.05, 0.07, 0.1, 0.3])
def test_each_share_is_its_part_of_delta_rounded_down(delta, P, upper, lower):
    options = {"groups": range(7), "per_class": True, "side": "both", "delta": delta}
    split = tt.certify_classifier(np.arange(7) % P, [0], [0], **options).split
    assert [share.bounds for share in split] == [1, 1, 7, 7, upper, lower]
    for share in split:
        assert share.delta <= Fraction(delta) / 6 / share.bounds < math.nextafter(share.delta, 1)


def test_the_split_ignores_the_sample():
    predictions = np.arange(60) % 3
    options = {"per_class": True, "groups": predictions}
    few, many = (tt.certify_classifier(predictions, range(m), [0] * m, **options) for m in (1, 9))
    assert few.split == many.split


def test_the_split_ignores_the_labels():
    predictions, rows = np.arange(60) % 3, np.arange(6)
    labellings = [0] * 6, [0, 1, 2, 0, 1, 2], [0, 1, 2, 3, 4, 5]
    options = {"per_class": True, "side": "both", "classes": range(6), "groups": np.arange(60) // 5}
    assert (
        len({tt.certify_classifier(predictions, rows, y, **options).split for y in labellings}) == 1
    )


@pytest.mark.parametrize("anytime", [False, True])
@pytest.mark.parametrize("on", ["full", "unlabeled"])
def test_without_options_it_is_the_error_bound(on, anytime):
    given = np.zeros(50_000, int), np.arange(500), np.arange(500) < 25
    options, stated = {"on": on, "anytime": anytime}, {"shuffled": True, "classes": [0, 1]}
    both = tt.certify_classifier(*given, side="both", delta=0.1, **options, **stated)
    for side in ("upper", "lower"):
        expected = tt.error_bound(25, m=500, N=50_000, side=side, **options)
        assert tt.certify_classifier(*given, side=side, **options, **stated).bound == expected
        assert getattr(both, side) == expected


def test_the_tallies_keep_training_rows_apart():
    found = tt.certify_classifier(
        list("aaaabbbbb"), [0, 1, 4, 5, 6, 7], list("baaaab"), trained_on=[0, 4, 5], per_class=True
    )
    assert found.classes["a"][2:] == ((4, 2, 1, 1, 1, 0, 0), (5, 4, 3, 2, 2, 0, 0))


def test_a_group_without_labels_gets_the_whole_interval():
    found = tt.certify_classifier([0] * 5, [0, 1], [0, 0], groups=list("aaabb"), side="both")
    assert found.groups["b"][:2] == (0, 1)


def test_every_row_labelled_gives_the_truth():
    found = tt.certify_classifier([0, 0, 1, 1], range(4), [0, 1, 1, 1], per_class=True)
    assert (found.lower, found.upper, found.classes[0].precision) == (0.25, 0.25, (0.5, 0.5))
    assert "only counts the errors on these 4 rows" in found.to_markdown()


@pytest.mark.parametrize("anytime", [False, True])
@pytest.mark.parametrize("on", ["full", "unlabeled"])
def test_doubt_is_wrong_for_the_upper_end_and_right_for_the_lower(on, anytime):
    sample, labels = tt.Sample.uniform(100, 20, seed=1), ["a"] * 12 + ["b"] * 5 + ["c", None, ""]
    options = {"on": on, "anytime": anytime}
    found = tt.certify_classifier(
        ["a"] * 100, sample, labels, classes=["b"], skipped_as_errors=True, side="both", delta=0.1,
        **options,
    )  # fmt: skip
    assert found.upper == tt.error_bound(8, m=20, N=100, **options)
    assert found.lower == tt.error_bound(5, m=20, N=100, side="lower", **options)
    assert (found.errors, found.doubtful, found.skipped) == (8, 3, 2)
    assert "2 skipped rows; labels that name no class, 'c' (1)." in " ".join(str(found).split())


@pytest.mark.parametrize("N", [7, 12, 20])
def test_one_more_error_never_lowers_the_ideal_bound_on_those_unseen(N):
    def score(a, m, K, anytime):  # K is ruled out when this is large
        if not anytime:
            return -sum(math.comb(K, j) * math.comb(N - K, m - j) for j in range(a + 1))
        chances = [math.perm(k, a) * math.perm(N - k, m - a) for k in range(K + 1)]
        return Fraction(sum(chances[:-1]), max(K, 1) * chances[-1])

    for m, anytime in itertools.product(range(1, N), (False, True)):
        for a, unseen in itertools.product(range(m), range(N - m + 1)):
            assert score(a + 1, m, a + 1 + unseen, anytime) <= score(a, m, a + unseen, anytime)
