"""The betting bound against exact sums over every order of small pools."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

from transbound_tables.evaluate import betting
from transbound_tables.evaluate.bets import Bets
from transbound_tables.evaluate.draws import GUESS_UNIT, Draws

U = GUESS_UNIT
# Values, guesses and weights.
POOLS = {
    "plain": ([0, 0, 0, 1, 1], [0] * 5, [1] * 5),
    "one large value": ([0.1, 0.1, 0.1, 0.1, 1], [0] * 5, [1] * 5),
    "reversed guess": ([0, 0.3, 0.7, 1, 1], [U, 2 * U // 3, U // 3, 0, 0], [1] * 5),
    "a guess that hides a row": ([0, 0, 1, 1, 1], [0, 0, U, U, 0], [1] * 5),
    "errors where weights are least": ([1, 1, 0, 0, 0], [0, 0, U, U, U // 2], [2, 2, 9, 9, 5]),
    "a perfect guess": ([0, 0, 1 / 3, 1, 1], [0, 0, U // 3, U, U], [3, 3, 4, 7, 7]),
}
each_pool = pytest.mark.parametrize("pool", POOLS.values(), ids=list(POOLS))
each_side = pytest.mark.parametrize("side", ["upper", "lower"])


def orders(weights, m):
    for order in itertools.permutations(range(len(weights)), m):
        chance, left = Fraction(1), sum(weights)
        for row in order:
            chance, left = chance * Fraction(weights[row], left), left - weights[row]
        yield order, chance


def drawn(pool, order):
    values, guesses, weights = map(np.array, pool)
    rows = np.array(order)
    return Draws.of_pool(rows, guesses, weights), values[rows].astype(float)


def mean(pool):
    return sum(map(Fraction, pool[0])) / len(pool[0])


def misses(pool, order, delta, side, **options):
    draws, values = drawn(pool, order)
    bound = Bets(draws=draws, values=values, between=(0.0, 1.0), **options).bound(delta, side)
    return bound < mean(pool) if side == "upper" else bound > mean(pool)


@each_pool
@each_side
def test_each_estimate_has_at_least_the_mean(pool, side):
    weights, truth = pool[2], mean(pool) if side == "upper" else 1 - mean(pool)
    for t in range(4):
        for past in itertools.permutations(range(5), t):
            left = [row for row in range(5) if row not in past]
            found = [betting.estimates(*drawn(pool, (*past, row)), side) for row in left]
            values = [Fraction(z.value[t]) for z in found]
            expected = sum(weights[row] * value for row, value in zip(left, values, strict=True))
            assert expected / sum(weights[row] for row in left) >= truth
            (ceiling,) = {Fraction(z.ceiling[t]) for z in found}
            assert max(values) <= ceiling - Fraction(1, 2**30)


@each_side
def test_no_bet_looks_ahead(side):
    random = np.random.RandomState(0)
    guesses = random.randint(U, size=60)
    pool = np.clip(guesses / U + random.randn(60) / 9, 0, 1), guesses, random.randint(3, 9, 60)

    def known_before(t, order):
        draws, values = drawn(pool, order)
        z = betting.estimates(draws, values, side)
        return [part[: t + 1].tolist() for part in (z.ceiling, *betting._history(z, draws))]

    for t in (0, 1, 7, 29):
        other = [*range(t), *range(59, 29 + t, -1)]
        assert known_before(t, range(30)) == known_before(t, other)


@pytest.mark.parametrize("m", [2, 3, pytest.param(4, marks=pytest.mark.slow)])
@each_pool
@each_side
def test_coverage_over_all_orders(pool, side, m):
    for delta in (0.5, 0.35, 0.09):
        failures = [
            chance for order, chance in orders(pool[2], m) if misses(pool, order, delta, side)
        ]
        assert sum(failures) <= delta


@pytest.mark.slow
@pytest.mark.parametrize("ones", [1, 3, 6, 12])
def test_coverage_over_all_sequences_of_a_large_pool(ones):
    """Here the bound spends nearly all of delta, so a small theft would show."""
    N, m, delta, K = 300, 9, 0.25, 20 * ones
    failure = Fraction(0)
    for values in itertools.product((0, 1), repeat=m):
        chance = Fraction(1)
        for t, value in enumerate(values):
            one = Fraction(K - sum(values[:t]), N - t)
            chance *= one if value else 1 - one
        bets = Bets(draws=Draws.plain(N, m), values=np.array(values, float), between=(0.0, 1.0))
        failure += chance * (bets.bound(delta, "upper") < Fraction(K, N))
    assert failure <= delta
    assert ones < 3 or failure > delta / 2


@pytest.mark.slow
@each_pool
@each_side
def test_coverage_at_all_stopping_times(pool, side):
    wrong = {
        order
        for m in range(1, 5)
        for order, _ in orders(pool[2], m)
        if misses(pool, order, 0.5, side, anytime=True)
    }
    ever = [c for order, c in orders(pool[2], 4) if any(order[:m] in wrong for m in range(1, 5))]
    assert sum(ever) <= Fraction(1, 2)


@pytest.mark.parametrize("delta", [0.05, 1e-9])
def test_the_anytime_bound_is_rejected_in_exact_arithmetic(delta):
    N, values = 1000, [Fraction(i % 7 == 0) for i in range(40)]
    bets = Bets(
        draws=Draws.plain(N, 40), values=np.array(values, float), between=(0.0, 1.0), anytime=True
    )

    def peak(k):
        wealths, best = [Fraction(delta) / 10] * 10, 0
        for t, y in enumerate(values):
            z, most = ((sum(values[:t]) + v * (N - t)) / N for v in (y, Fraction(1)))
            gain = (k - z) / (most - k)
            wealths = [w * (1 + Fraction(0.9) / 2**i * gain) for i, w in enumerate(wealths)]
            best = max(best, sum(wealths))
        return best

    bound = bets.bound(delta, "upper")
    assert peak(bound) >= 1 > peak(bound - Fraction(1, 10**6))


@pytest.mark.parametrize("m", [5, 50, 500])
def test_no_draw_takes_the_whole_wealth(m):
    """Bolder bets would beat the chance of seeing no large value at all."""
    bets = Bets(draws=Draws.plain(10**12, m), values=np.zeros(m), between=(0.0, 1.0))
    assert (1 - bets.bound(0.05, "upper")) ** m <= 0.05


def test_a_tie_with_delta_is_not_rejected():
    """One draw of 0 multiplies the wealth by at most 1 / (1 - k)."""
    bets = Bets(draws=Draws.plain(10**9, 1), values=np.zeros(1), between=(0.0, 1.0))
    for delta in np.linspace(0.01, 0.5, 50):
        assert 1 - Fraction(delta) <= bets.bound(delta, "upper") <= 1


def test_the_goal_covers_the_rounding_of_the_wealth():
    least_factor = 1 - Fraction(betting._STAKE) * (1 + Fraction(3, 2**53))
    assert least_factor > 0
    step = (2 / least_factor + 3) / 2**53
    # (1 + step)^m <= 1 / (1 - m step), and twelve more roundings start and average the wealth.
    assert 1 / (1 - betting.MOST_BETS * step - Fraction(12, 2**53)) < betting._GOAL
    assert betting.MOST_BETS <= 2**20


def test_the_search_stops_at_the_first_candidate_that_stands():
    guesses = U * np.array([1, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0, 1])
    draws, values = Draws.of_pool(np.arange(9), guesses), np.array([0] * 8 + [0.3])
    z = betting.estimates(draws, values, "upper")
    grid = betting._grid(9)
    rejected = betting._rejected(grid, z, betting._history(z, draws), 0.9)
    stands = rejected.argmin()
    assert stands > 0
    assert rejected[stands:].any()
    assert betting.budget_bound(z, draws, 0.9, 1.0) == grid[stands - 1]


@pytest.mark.parametrize("stands", [1, 200, 700, 1100])
def test_one_candidate_that_stands_ends_the_search(stands, monkeypatch):
    grid, draws = betting._grid(50), Draws.plain(1000, 50)
    monkeypatch.setattr(betting, "_rejected", lambda candidates, *_: candidates != grid[stands])
    z = betting.estimates(draws, np.arange(50) % 2 * 1.0, "upper")
    assert betting.budget_bound(z, draws, 0.05, 1.0) == grid[stands - 1]


def test_the_rules_never_change():
    """Saved certificates name them, and must check on every platform."""
    i = np.arange(500)
    pool = (i * 7 % 11) / 10, (i * 7 % 11) * 5000 + i, 100 + i % 37
    draws, values = drawn(pool, i[:120] * 13 % 500)
    found = [
        float(
            Bets(draws=draws, values=values, between=(0.0, 1.0), anytime=anytime).bound(0.05, side)
        )
        for anytime in (False, True)
        for side in ("upper", "lower")
    ]
    assert found == [
        0.5269421892780671,
        0.47476708973072335,
        0.5467149563642217,
        0.4541747452616689,
    ]
