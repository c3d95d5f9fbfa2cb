"""The stratified bound, against enumeration and against its definition in high precision."""

import functools
import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import transbound_tables as tt
from hypergeometric_oracle import at_most, precise_score
from transbound_tables.certificates.schema import Record
from transbound_tables.evaluate import stratified_search as search
from transbound_tables.evaluate.stratified import StrataCounts

OLOFSSON = {"N": [200_000, 150_000, 3_200_000, 6_450_000], "m": [75, 75, 165, 325]}


def mass(x, m, K, N):
    return Fraction(math.comb(K, x) * math.comb(N - K, m - x), math.comb(N, m))


def worst_miss(m, N, delta, side):
    """Over every pool, the exact chance that the bound is on the wrong side."""
    outcomes = list(itertools.product(*(range(n + 1) for n in m)))
    bounds = [Fraction(tt.stratified_bound(x, m=m, N=N, delta=delta, side=side)) for x in outcomes]
    sign, worst = 1 if side == "upper" else -1, 0
    for K in itertools.product(*(range(size + 1) for size in N)):
        truth = Fraction(sum(K), sum(N))
        missed = (
            x for x, bound in zip(outcomes, bounds, strict=True) if sign * (truth - bound) > 0
        )
        worst = max(worst, sum(math.prod(map(mass, x, m, K, N)) for x in missed))
    return worst


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("delta", [0.05, 0.4])
@pytest.mark.parametrize(
    ("m", "N"),
    [([3, 3], [20, 20]), ([1, 5], [25, 8]), ([2, 3, 0, 2], [9, 7, 1, 2]), ([2, 1, 2], [6, 7, 5])],
)
def test_coverage_of_every_small_pool(m, N, delta, side):
    assert 0 < worst_miss(m, N, delta, side) <= Fraction(delta)


@pytest.mark.slow
@pytest.mark.parametrize("delta", [0.5, 0.9])
def test_coverage_of_every_pool_of_many_strata(delta):
    assert 0 < worst_miss([1] * 5 + [2], [2, 2, 2, 2, 3, 4], delta, "upper") <= Fraction(delta)


def survival(weights, t):
    """P(sum of a E > t), by partial fractions with digits to spare. Equal weights are raised."""
    with mpmath.workdps(40 + 25 * len(weights)):
        a = [mpmath.mpf(w) * (1 + i * mpmath.mpf(10) ** -22) for i, w in enumerate(weights)]
        return sum(mpmath.exp(-t / p) * mpmath.fprod(p / (p - q) for q in a if q != p) for p in a)


@pytest.mark.parametrize("delta", [1 - 2**-53, 0.9, 0.05, 1e-12, 1e-13, 1e-300])
@pytest.mark.parametrize(
    "weights", [[1, 1], [3, 1e-4], [1e9, 1], [5, 4, 3, 0.1], [2] * 9, [1e4] + [1] * 11]
)
def test_the_quantile_is_safe_and_close(weights, delta):
    found = search.quantile(np.array(weights, float), delta)
    assert survival(weights, found) <= delta
    if 1e-12 <= delta <= 0.9:
        assert survival(weights, found - 1e-4 * sum(weights)) > delta


@pytest.mark.parametrize("H", [64, 65, 10_000])
@pytest.mark.parametrize("delta", [0.5, 0.025, 1e-9])
def test_the_quantile_of_many_strata(H, delta):
    found = search.quantile(np.full(H, 3.0), delta) / 3
    assert mpmath.gammainc(H, found, regularized=True) <= delta
    assert mpmath.gammainc(H, found / 1.2, regularized=True) > delta


def test_the_chain_allows_for_its_rounding():
    """With one weight, the chain's own tail is a power. Just below one, it must go on a tick."""
    for ticks in range(3_000_000, 3_000_010):
        tail = float((1 + mpmath.mpf(2) ** -20) ** -ticks)
        assert search.quantile(np.ones(1), tail * (1 + 2.0**-22)) >= (ticks + 1) * 2.0**-20


@functools.cache
def score(x, n, K, N):
    if N > 100:
        return precise_score(x, n, K, N, False)
    tail = at_most(x, n, K, N)
    with mpmath.workdps(60):
        return mpmath.log(tail.denominator) - mpmath.log(tail.numerator)


def combined(x, n, u, weights, budget):
    with np.errstate(all="ignore"):
        columns = (np.array(column, float) for column in (x, n, u, weights))
        return search.combined_bound(*columns, budget, int(sum(u)))


def float_above(value):
    return math.nextafter(float(value), math.inf) if float(value) < value else float(value)


@pytest.mark.parametrize("seed", range(12))
def test_the_search_turns_at_the_cost_of_the_cheapest_pool(seed):
    generator = np.random.default_rng(seed)
    n, u = generator.integers(2, 20, 2).tolist(), generator.integers(20, 80, 2).tolist()
    x, weights = [int(generator.integers(size)) for size in n], generator.uniform(1, 9, 2).tolist()

    def cost(*unseen):
        rows = zip(weights, x, n, unseen, u, strict=True)
        return sum(a * score(x, n, x + c, n + u) for a, x, n, c, u in rows)

    for total in generator.integers(sum(u) // 2, sum(u), 4).tolist():
        with mpmath.workdps(60):
            least = min(
                cost(c, total - c) for c in range(max(0, total - u[1]), min(u[0], total) + 1)
            )
        if least > 0.01:
            assert combined(x, n, u, weights, float_above(least)) == total
            assert combined(x, n, u, weights, float(least) * (1 - 2.0**-15)) == total - 1


@pytest.mark.parametrize("u", [10**5, 10**8, 3 * 10**11])
@pytest.mark.parametrize(("x", "n"), [(0, 50), (3, 40), (400, 2000), (49, 50)])
def test_equal_strata_of_a_large_pool_share_the_budget_equally(x, n, u):
    c = round(u * min((x + 1 + math.sqrt(x)) / n, 0.995))
    with mpmath.workdps(60):
        budget = float_above(3 * score(x, n, x + c, n + u))
    found = combined([x] * 3, [n] * 3, [u] * 3, [1] * 3, budget)
    assert 3 * c <= found <= 3 * c * (1 + 1e-5)


def test_scores_and_rises_are_never_overstated():
    x, n, u = 30, 70, 25
    columns = (np.array([[value]], float) for value in (x, n, u))
    values, rises = search._least_scores(*columns, np.arange(1.0, u + 1)[None])[:, 0]
    with mpmath.workdps(60):
        true = [score(x, n, x + c, n + u) for c in range(u + 1)]
        steps = np.diff(true)
    assert (np.diff(steps) >= 0).all()
    assert (values <= true[1:]).all()
    assert (rises <= steps).all()


def test_the_price_of_the_budget_rounds_up():
    for cost in range(1, 200):
        most, _ = search._dual(np.array([[0.0, 7.0]]), np.array([[0.0, 7.0 * cost]]), 3.0 * cost)
        assert 3 <= most < 3.000001


@pytest.mark.parametrize("seed", range(6))
def test_the_pooled_bound_rules_out_only_unlikely_estimates(seed):
    generator = np.random.default_rng(seed)
    n, u = generator.integers(3, 9, 2).tolist(), generator.integers(3, 25, 2).tolist()
    N = [a + b for a, b in zip(n, u, strict=True)]
    outcomes = list(itertools.product(*(range(size + 1) for size in n)))
    found = {
        x: sum(x) + search.pooled_bound(*np.array([x, n, u], float), math.log(2)) for x in outcomes
    }
    assert min(found.values()) < sum(N) / 3
    for K in itertools.product(*(range(size + 1) for size in N)):
        assert sum(math.prod(map(mass, x, n, K, N)) for x in outcomes if found[x] < sum(K)) <= 0.5


@pytest.mark.parametrize("seen", [0, 2, 19])
def test_many_strata_give_hoeffdings_bound_at_half_of_delta(seen):
    sizes = [10**6] * 99 + [2 * 10**6]
    found = tt.stratified_bound([seen] * 100, m=[20] * 100, N=sizes) * sum(sizes)
    scale, estimate = 2 * 10**6 * 100, sum(sizes) * seen / 20

    def evidence(seen, true):
        q, p = mpmath.mpf(seen) / scale, mpmath.mpf(true) / scale
        return 2000 * ((q and q * mpmath.log(q / p)) + (1 - q) * mpmath.log((1 - q) / (1 - p)))

    best = max(evidence(estimate, found), evidence(sum(sizes) - estimate, sum(sizes) - found))
    assert math.log(40) <= best <= math.log(40) + 1e-3


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("delta", [0.5, 0.05, 1e-200])
def test_one_stratum_is_the_exact_bound(delta, side):
    for x, m, N in [(0, 1, 2), (1, 2, 4), (3, 9, 9), (25, 500, 50_000), (7, 10**4, 10**12)]:
        exact = tt.error_bound(x, m=m, N=N, delta=delta, side=side)
        assert tt.stratified_bound([x], m=[m], N=[N], delta=delta, side=side) == exact


def test_a_full_stratum_is_known_and_one_with_no_label_counts_at_its_worst():
    sizes = {"m": [8, 0, 0], "N": [8, 8, 0]}
    assert tt.stratified_bound([2, 0, 0], **sizes) == 10 / 16
    assert tt.stratified_bound([2, 0, 0], **sizes, side="lower") == 2 / 16


def test_the_map_of_olofsson_and_others():
    assert 0.0690 < tt.stratified_bound([9, 20, 12, 12], **OLOFSSON) <= 0.0773
    assert 0.0292 < tt.stratified_bound([66, 0, 1, 2], **OLOFSSON) <= 0.0369


def counts(fewest, most):
    sizes, drawn = np.array(OLOFSSON["N"]) * 10**4, np.array(OLOFSSON["m"])
    return StrataCounts(sizes=sizes, drawn=drawn, fewest=np.array(fewest), most=np.array(most))


def test_doubt_widens_both_ends():
    few, many = [9, 20, 12, 12], [9, 21, 15, 12]
    assert counts(few, many).bound(0.05, "upper") == counts(many, many).bound(0.05, "upper")
    assert counts(few, many).bound(0.05, "lower") == counts(few, few).bound(0.05, "lower")
    assert counts(few, many).bound(0.0, "lower") == Fraction(53, 10**11)


@pytest.mark.parametrize("delta", [0.9, 0.05, 1e-30])
def test_a_bound_checks_on_a_platform_that_rounds_differently(delta, monkeypatch):
    issued = counts([9, 20, 12, 12], [9, 20, 12, 12])
    bound, ours = issued.bound(delta, "upper"), search.tail_score

    def theirs(*cells):
        found = ours(*cells)
        return found._replace(value=found.value * (1 - 1e-5), rise=found.rise * (1 - 1e-5))

    monkeypatch.setattr(search, "tail_score", theirs)
    checked = StrataCounts.read(Record(issued.to_dict())).bound(delta, "upper")
    assert bound * (1 - 1e-4) < checked <= bound


@pytest.mark.slow
def test_wild_designs_give_ordered_bounds_that_check():
    generator = np.random.default_rng(0)
    for _ in range(60):
        H = generator.choice([2, 3, 7, 70])
        N = np.rint(10 ** generator.uniform(0, generator.uniform(1, 10), H)).astype(np.int64)
        m = np.minimum(np.rint(N ** generator.uniform(0, 1.1, H)), np.minimum(N, 10**6)).astype(int)
        x = generator.binomial(m, generator.choice([0, 0.01, 0.5, 0.99, 1], H))
        delta = generator.choice([0.3, 0.05, 1e-9, 1e-100])
        issued = StrataCounts(sizes=N, drawn=m, fewest=x, most=x)
        read = StrataCounts.read(Record(issued.to_dict()))
        ends = [issued.bound(0, "lower"), issued.bound(delta, "lower"), read.bound(delta, "lower")]
        ends += [read.bound(delta, "upper"), issued.bound(delta, "upper"), issued.bound(0, "upper")]
        assert ends == sorted(ends)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"counts": [0.1, 0.2]}, "counts, not rates"),
        ({"counts": [6, 0]}, "counts must be at most m"),
        ({"counts": [np.nan, 0]}, "whole numbers"),
        ({"counts": [1]}, "one entry for each"),
        ({"counts": [[1, 2]]}, "one entry for each"),
        ({"counts": [], "m": [], "N": []}, "one entry for each"),
        ({"m": 10}, "one entry for each"),
        ({"N": 40}, "one entry for each"),
        ({"counts": [0] * 10_001, "m": [1] * 10_001, "N": [2] * 10_001}, "10,000 strata"),
        ({"m": [5, 21]}, "m must be at most N"),
        ({"N": [10**12, 10**12]}, "1e12 rows in all"),
        ({"delta": 0}, "delta must be"),
        ({"delta": [0.1, 0.2]}, "one number"),
        ({"side": "both"}, "side must be"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tt.stratified_bound(**{"counts": [1, 2], "m": [5, 5], "N": [20, 20]} | change)


@pytest.mark.parametrize(
    "change",
    [{"drawn": [75]}, {"most": [76, 0, 0, 0]}, {"fewest": [0.5] * 4}, {"sizes": 5}, {"sizes": []}],
)
def test_malformed_counts_are_refused(change):
    with pytest.raises(ValueError, match="is malformed"):
        StrataCounts.read(Record(counts([1] * 4, [1] * 4).to_dict() | change))
