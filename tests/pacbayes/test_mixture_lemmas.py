"""Each step of docs/proofs/mixture.md, against the hypergeometric law itself."""

import hashlib
import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from mpmath import mpf

import mixture_oracle as oracle
import transbound_tables as tt
from transbound_tables.pacbayes.mixture import ladder
from transbound_tables.query.inversion import ARRAY, SCALAR

SIZES = [(m, N) for N in (2, 3, 9) for m in range(1, N)]
ZS = [Fraction(1, 10**9), Fraction(1, 3), Fraction(999, 1000)]
# Equality holds at K = 0 and 1, so these comparisons allow for the oracle's own rounding.
ORACLE_ERROR = mpf(2) ** -200


def law(K, m, N):
    counts = range(max(0, K - N + m), min(K, m) + 1)
    return {x: Fraction(math.comb(K, x) * math.comb(N - K, m - x), math.comb(N, m)) for x in counts}


def moment(K, z, m, N):
    return sum(chance * z**x for x, chance in law(K, m, N).items())


def real(fraction):
    return mpf(fraction.numerator) / fraction.denominator


def test_the_recurrence():
    for (m, N), z in itertools.product(SIZES, ZS):
        M = [moment(K, z, m, N) for K in range(N + 1)]
        for K in range(N):
            assert (N - K) * M[K + 1] == ((m - K) * z + N - m - K) * M[K] + K * z * M[K - 1]


def test_the_ratio_bound():
    for (m, N), z in itertools.product(SIZES, ZS):
        for K in range(N):
            r = moment(K + 1, z, m, N) / moment(K, z, m, N)
            Q = (N - K) * r * r - ((m - K) * z + N - m - K) * r - K * z
            assert Q == N * r * r - (N - m + m * z) * r + K * (1 - r) * (r - z) <= 0


@mpmath.workprec(300)
def test_psi_is_a_convex_minorant():
    for (m, N), z in itertools.product(SIZES, ZS):
        rate = -mpmath.log(real(z))
        psi = [oracle.psi(mpf(k) / 2, rate, m, N) for k in range(2 * N + 1)]
        slopes = 2 * np.diff(psi)
        assert 0 < slopes[0] <= slopes[-1] < rate
        assert min(np.diff(slopes)) >= -ORACLE_ERROR
        for K in range(N + 1):
            assert psi[2 * K] <= -mpmath.log(real(moment(K, z, m, N))) + ORACLE_ERROR


@mpmath.workprec(80)
@pytest.mark.parametrize(("m", "N", "K"), [(3, 10, 4), (9, 10, 8.5), (1, 1000, 700)])
def test_the_closed_form_is_the_integral_and_a_maximum(m, N, K):
    rate, p = mpf(2), mpf(K) / N
    z = mpmath.exp(-rate)
    integral = mpmath.quad(lambda k: -mpmath.log(oracle.rho(k, z, m, N)), [0, K])
    assert abs(oracle.psi(K + 1, rate, m, N) - oracle.psi(1, rate, m, N) - integral) < 1e-15

    def centred(t):
        parts = ((m, t - rate), (N - m, t))
        return rate * m * p - sum(n * (mpmath.log1p(p * mpmath.expm1(x)) - p * x) for n, x in parts)

    best = -mpmath.log(oracle.rho(K, z, m, N))
    assert abs(centred(best) - integral) < 1e-15
    assert max(centred(best - 1e-4), centred(best + 1e-4)) < integral


@mpmath.workprec(250)
@pytest.mark.parametrize("expect", [None, (0.1, 2.0)])
@pytest.mark.parametrize(
    "sizes", [range(2, 7), pytest.param([7, 8, 9, 10, 15], marks=pytest.mark.slow)]
)
def test_the_mixture_has_mean_at_most_one(sizes, expect):
    for N in sizes:
        for m, K in itertools.product(range(1, N), range(N + 1)):
            mean = mpmath.fsum(
                weight * mpmath.exp(oracle.psi(K, rate, m, N)) * mpmath.fsum(
                    real(chance) * mpmath.exp(-rate * x) for x, chance in law(K, m, N).items()
                )
                for rate, weight in oracle.rungs(m, N, expect)
            )  # fmt: skip
            assert mean <= 1 + (ORACLE_ERROR if K <= 1 else 0), (m, N, K)


@mpmath.workprec(250)
def test_the_mean_is_at_most_one_for_losses_between_0_and_1():
    for losses, m in itertools.product([(0.9, 1, 0, 0, 0.1), (0.25, 0, 0, 0, 0.5)], (1, 3, 4)):
        samples = list(itertools.combinations(losses, m))
        K = mpmath.fsum(losses)
        assert sum(mpmath.exp(oracle.F(mpmath.fsum(x), K, m, 5)) for x in samples) <= len(samples)


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("expect", [None, (0.1, 1.0)])
def test_the_worst_posterior_fails_with_chance_at_most_delta(side, expect):
    """Over every sample, among the posteriors on a grid, for voters with disjoint errors."""
    N, m, delta = 12, 6, 0.5
    losses = np.repeat(np.eye(2), 6, axis=1)
    weight = np.linspace(0, 1, 9)
    posteriors = np.stack([weight, 1 - weight], axis=1)
    kl = (posteriors * np.log(np.maximum(2 * posteriors, 1e-300))).sum(axis=1)
    samples = np.array(list(itertools.combinations(range(N), m)))
    risks = losses[:, samples].mean(axis=2).T @ posteriors.T
    given = {"kl": kl, "m": m, "N": N, "delta": delta, "side": side, "expect": expect}
    bounds = tt.risk_bound(risks, **given, divergence="mixture")
    failed = (bounds < 0.5 if side == "upper" else bounds > 0.5).any(axis=1)
    assert 0 < failed.mean() <= delta


@pytest.mark.parametrize("guessed", [False, True])
def test_the_weights_sum_to_exactly_one(guessed):
    weights = ladder.weights(guessed)
    assert sum(map(Fraction, weights)) == 1
    assert min(weights) > math.exp(-5.4)


def test_the_ladder_never_changes():
    """Saved certificates name it. A change needs a new version, beside this one."""
    m, N = np.array([(m, N) for N in (2, 500, 10**6, 10**12) for m in (1, N // 2, N - 1)], float).T
    guesses = [None, (0.0, 0.0), (1e-9, 5.0), (0.2, 5.0), (0.9, 1e3), (1.0, 1e300)]
    found = []
    for guess, side in itertools.product(guesses, ("upper", "lower")):
        rates = np.array(ladder.rates(ARRAY, m, N, guess, side))
        assert ((rates > 0) & (rates <= 8 + np.log(N / (N - m)) + 1e-12)).all()
        for column, *sizes in zip(rates.T.tolist(), m.tolist(), N.tolist(), strict=True):
            assert ladder.rates(SCALAR, *sizes, guess, side) == column
        found += [*rates.ravel().tolist(), *ladder.weights(guess is not None)]
    digest = hashlib.sha256(" ".join(map(float.hex, found)).encode()).hexdigest()
    assert (ladder.VERSION, digest[:24]) == (1, "76aed11fe57a98a9200f5fe0")
