"""Rows that are visibly not uniform, and labels that stand beside the wrong rows."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import transbound_tables as tt
from transbound_tables.evaluate import misplaced
from transbound_tables.evaluate.uniformity import refuse_uneven

N = 10_000
RANDOM = np.random.RandomState(0)
TRUTH = RANDOM.randint(2, size=N)
MODEL = TRUTH ^ (RANDOM.rand(N) < 0.1)
ORDER = RANDOM.permutation(N)
DRAWN = tt.draw_sample(N, 500, seed=1)


def certify(rows, labels=None, predictions=MODEL, **options):
    labels = TRUTH[rows] if labels is None else labels
    return tt.certify_classifier(predictions, rows, labels, **options)


def refuses(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except ValueError:
        return True
    return False


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.arange(1000), "of the 1,000 lie between its rows 0 and"),
        (np.arange(8), "8 of the 8 lie between its rows 0 and 8"),
        (np.arange(N - 8, N), "lie between its rows 9,991 and 9,999"),
        (ORDER[ORDER > 3000][:200], "0 of the 200 lie between its rows 0 and"),
        (ORDER[(ORDER < 5000) | (ORDER > 7500)][:200], "0 of the 200 lie between its rows 5,000"),
        (np.arange(7, N, 200), "evenly spaced, at least 200 apart"),
        (np.linspace(0, N - 1, 30).astype(int), "evenly spaced"),
        ((ORDER[ORDER < 1250][:60, None] * 8 + np.arange(8)).ravel(), "Whole documents"),
    ],
    ids=["head", "short head", "tail", "late", "hole", "stride", "linspace", "documents"],
)
def test_rows_in_telling_places(rows, message):
    with pytest.raises(ValueError, match=message):
        certify(rows)
    assert certify(rows, shuffled=True).shuffled


@pytest.mark.parametrize("shuffled", [False, True])
def test_rows_with_telling_shares(shuffled):
    flag = np.where(ORDER[::-1] % 5 == 0, "flagged", "plain")
    assert certify(ORDER[:1000], groups=flag, shuffled=shuffled).m == 1000
    with pytest.raises(ValueError, match=r"of the 1,000 have the group '\w+', where about"):
        certify(ORDER[flag[ORDER] == "plain"][:1000], groups=flag, shuffled=shuffled)
    classes = np.repeat([0, 1, 2], [9000, 500, 500])[ORDER[::-1]]
    rows = np.concatenate([ORDER[classes[ORDER] == c][:100] for c in range(3)])
    with pytest.raises(ValueError, match=r"have the predicted class .*strata="):
        certify(rows, classes[rows], classes, shuffled=shuffled)


def test_a_quota_for_each_of_many_classes():
    classes = np.repeat(np.arange(1000), [18] * 500 + [2] * 500)[ORDER]
    rows = ORDER[::-1][np.unique(classes[ORDER[::-1]], return_index=True)[1]]
    with pytest.raises(ValueError, match="largest parts by predicted class"):
        certify(rows, classes[rows], classes)


def test_rows_that_skip_missing_predictions():
    model = np.where(ORDER[::-1] % 4 == 0, np.nan, MODEL)
    with pytest.raises(ValueError, match="0 of the 400 have no predicted class"):
        certify(ORDER[model[ORDER] >= 0][:400], predictions=model, missing_as_errors=True)


def test_only_the_rows_that_did_not_train_must_be_uniform_in_the_rest():
    rows = np.sort(ORDER[:2000])
    for trained in (rows[:1400], rows[MODEL[rows] == 0][:900]):
        with pytest.raises(ValueError, match="did not train are no uniform sample of the rest"):
            certify(rows, trained_on=trained)
    for trained in (np.arange(3000), np.flatnonzero(MODEL)[:3000], np.arange(0, N, 2)):
        held_out = ORDER[~np.isin(ORDER, trained)][:1000]
        assert certify(np.r_[trained, held_out], trained_on=trained).trained == len(trained)


def test_neighbours_are_hypergeometric_and_gaps_have_their_chance():
    for size in range(2, 13):
        for m in range(2, size + 1):
            gaps = [np.diff(rows) for rows in itertools.combinations(range(size), m)]
            for count, ways in Counter(int((gap == 1).sum()) for gap in gaps).items():
                assert ways == math.comb(m - 1, count) * math.comb(size - m + 1, m - count)
            least = Counter(int(gap.min()) for gap in gaps)
            for g in least:
                chance = Fraction(sum(n for gap, n in least.items() if gap >= g), len(gaps))
                assert chance <= (1 - Fraction((m - 1) * (g - 1), size)) ** m


def test_a_share_is_refused_only_beyond_its_part_of_the_chance():
    """One part has two tests, which with the two other shares get 1/4 each, over 3 counts."""
    size, m, part = 400, 100, np.arange(400) < 200
    for anytime, level in (
        (False, Fraction(1, 10**9 * 4 * 6)),
        (True, Fraction(1, 10**9 * 24 * 10100)),
    ):
        for x in range(51):
            tail = sum(math.comb(200, j) * math.comb(200, m - j) for j in range(x + 1))
            rows, options = np.r_[:x, 200 : 200 + m - x], {"shuffled": True, "anytime": anytime}
            refused = refuses(refuse_uneven, rows, size, parts={"part": part}, **options)
            assert refused == (Fraction(tail, math.comb(size, m)) <= level)


@pytest.mark.slow
def test_false_alarms_are_no_likelier_than_stated():
    parts, chance = {"part": np.arange(24) % 6 == 0}, 0.5
    samples = list(itertools.combinations(range(24), 4))
    alarms = sum(
        refuses(refuse_uneven, np.array(r), 24, parts=parts, chance=chance) for r in samples
    )
    assert 0 < alarms <= chance * len(samples)


@pytest.mark.parametrize("m", [1, 2, 30, 500, 5000, N - 1, N])
def test_uniform_samples_pass_in_any_order_and_for_any_model(m):
    random, truth = np.random.RandomState(m), np.sort(TRUTH)
    for model in (truth, 1 - truth, MODEL, truth ^ (random.rand(N) < 0.4)):
        rows = random.permutation(N)[:m]
        by_prediction = rows[np.argsort(model[rows], kind="stable")]
        # Sorted by a model that is always wrong, the labels would fit it in the pool's order.
        for order in (rows, np.sort(rows), by_prediction)[: 2 + (model == truth).any()]:
            assert certify(order, truth[order], model, classes=[0, 1], groups=truth).m == m


def slid(start, stop, step):
    labels = TRUTH[DRAWN]
    labels[start:stop] = np.roll(labels[start:stop], step)
    return labels


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (slid(100, 500, -1), r"from about number (9\d|10\d) .* the prediction after it"),
        (slid(200, 350, 1), r"number (19\d|20\d) .* number 3[45]\d, .* the prediction before it"),
        (TRUTH[np.sort(DRAWN)], "in the pool's order"),
    ],
    ids=["deleted", "inserted", "pool order"],
)
def test_labels_beside_the_wrong_rows(labels, message, seed):
    with pytest.raises(ValueError, match=message):
        certify(DRAWN, labels, seed=seed)


def test_labels_that_only_the_order_drawn_shows_to_be_misplaced():
    with pytest.raises(ValueError, match="sorted on their own"):
        certify(DRAWN, np.sort(TRUTH[DRAWN]), seed=1)
    with pytest.raises(ValueError, match="far better in the order drawn"):
        certify(np.isin(np.arange(N), DRAWN), TRUTH[DRAWN], seed=1)


@pytest.mark.parametrize("first", [1, 2])
def test_rows_that_do_not_count_from_0(first):
    with pytest.raises(ValueError, match=f"do the rows count from {first}"):
        certify(DRAWN + first, TRUTH[DRAWN])


def test_a_model_that_lags_is_certified_from_rows_in_a_random_order():
    lagging = np.roll(TRUTH, 1)
    with pytest.raises(ValueError, match="list the rows and labels in a random order"):
        certify(np.arange(N), predictions=lagging)
    assert certify(ORDER, predictions=lagging).errors == (lagging != TRUTH).sum()


@pytest.mark.parametrize("stake", [0.3, 0.9])
def test_the_bet_on_a_rival_is_fair(stake, monkeypatch):
    monkeypatch.setattr(misplaced, "_STAKES", (stake,))
    pairs = np.array([(0, 0), (0, 1), (1, 1), (2, 0), (1, 2), (3, 0)])
    orders = [pairs[list(order)].T for order in itertools.permutations(range(6))]
    for span in (slice(None), slice(2, 4)):
        wealth = [
            math.exp(misplaced._evidence(guess[:-1], labels[1:], span)) for guess, labels in orders
        ]
        fixed = [math.exp(misplaced._evidence(pairs[:, 0], labels, span)) for _, labels in orders]
        assert np.mean(fixed) == pytest.approx(1)
        assert np.mean(wealth) == pytest.approx(1)
