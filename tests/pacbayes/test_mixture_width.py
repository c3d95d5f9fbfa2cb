"""The mixture's width over that of the one rate that is best in hindsight."""

import itertools

import numpy as np
import pytest

import transbound_tables as tt

GRID = itertools.product(
    (0, 0.001, 0.01, 0.05, 0.1, 0.2, 0.4),
    (0, 2, 5, 20, 100, 1000),
    (100, 300, 1000, 10**4, 10**5),
    (0.001, 0.01, 0.1, 0.3, 0.5, 0.9),
)
CASES = [(risk, kl, m, round(m / beta)) for risk, kl, m, beta in GRID if kl <= m / 5]
RISK, KL, M, N = np.array(CASES).T


def widths_of(rate):
    """By Newton's method from the right, which converges as psi is convex."""
    z, u = np.exp(-rate), N - M
    s, K = -np.log1p(M / N * np.expm1(-rate)), M * RISK + u
    for _ in range(14):
        k = np.maximum(K - 1, 0)
        b = (M - k) * z + u - k
        root = np.sqrt(b * b + 4 * (N - k) * k * z)
        rho = np.where(b > 0, (b + root) / (2 * (N - k)), 2 * k * z / (root + abs(b)))
        logs = M * np.log1p(k / N * (z / rho - 1)) + u * np.log1p(k / N * (1 / rho - 1))
        psi = s * np.minimum(K, 1) - logs - k * np.log(rho)
        K = np.minimum(K + (psi - rate * M * RISK - KL - np.log(20)) / np.log(rho), M * RISK + u)
    return K / N - RISK


@pytest.fixture(scope="module")
def limit():
    coarse = np.geomspace(1e-3, 30, 45)[:, None]
    best = coarse[widths_of(coarse).argmin(axis=0), 0]
    return widths_of(best * np.geomspace(0.8, 1.25, 21)[:, None]).min(axis=0)


@pytest.mark.parametrize(
    ("divergence", "guess", "median", "worst"),
    [
        ("dstar", False, 1.356, 3.70),
        ("mixture", False, 1.100, 1.44),
        ("mixture", True, 1.007, 1.03),
    ],
)
def test_width_over_the_limit(limit, divergence, guess, median, worst):
    bounds = [
        tt.risk_bound(q, kl=kl, m=m, N=n, divergence=divergence, expect=(q, kl) if guess else None)
        for q, kl, m, n in CASES
    ]
    ratios = (bounds - RISK) / limit
    assert len(ratios) == 1050
    assert np.median(ratios) == pytest.approx(median, abs=6e-4)
    assert ratios.max() == pytest.approx(worst, abs=6e-3)
