"""Each step of the inversion rounds outwards by itself.

A later pad would hide a missing one from a test of the final bound, so each step is tested alone.
"""

import math
from fractions import Fraction

import numpy as np
import pytest

from definition import mp
from transbound_tables.pacbayes.planning import at_most_true
from transbound_tables.query import inversion, rounding
from transbound_tables.query.inversion import SCALAR

EPSILON = Fraction(1, 2**53)
RANDOM = np.random.default_rng(0).random((300, 3)).tolist()


def test_the_factors_cover_the_roundings_that_they_claim():
    for up, down, count in [
        (rounding.NUDGE_UP, rounding.NUDGE_DOWN, 3),
        (rounding.UP, rounding.DOWN, 31),
    ]:
        assert Fraction(up) * (1 - EPSILON) ** count >= 1 >= Fraction(down) * (1 + EPSILON) ** count


def test_rooms_are_rounded_up_and_never_tiny():
    for q in [0.0, 5e-324, 1.0, *(x / 3 for x, _, _ in RANDOM)]:
        below, above = inversion.rooms(SCALAR, q, "upper")
        assert below >= max(q, 2.0**-400)
        assert above >= max(1 - Fraction(q), 2.0**-400)
        assert inversion.rooms(SCALAR, q, "lower") == (above, below)


def test_a_move_is_rounded_outwards():
    for q, gap in ((x / 3 + 0.3, y / 7) for x, y, _ in RANDOM):
        assert inversion.move(SCALAR, q, gap, "upper") >= Fraction(q) + Fraction(gap)
        assert inversion.move(SCALAR, q, gap, "lower") <= Fraction(q) - Fraction(gap)


def test_the_budget_that_is_solved_for_is_never_less(monkeypatch):
    monkeypatch.setattr(inversion, "_solve", lambda ops, equation, y, high, *problem: problem[2])
    for m, (nats, _, _) in enumerate(RANDOM, start=1):
        exact = Fraction(nats) * 1009 / (m * (1009 - m))
        assert inversion.dstar_gap(SCALAR, 0.5, 0.5, nats, m, 1009) >= exact
    assert inversion.kl_gap(SCALAR, 0.5, 0.5, 1e-300) >= 2.0**-200
    assert inversion.kl_gap(SCALAR, 0.5, 0.5, math.inf) >= 2.0**46


def test_both_parts_of_the_first_limit_are_padded():
    pad = 1 + 20 * mp.mpf(2) ** -53
    for q, budget, _ in RANDOM:
        w, v, skew = mp.mpf(q), mp.mpf(1 - q), mp.mpf(2) / 3
        square, linear = 1 / mp.mpf(2 * budget) + skew**2, skew * (v - w) / 2
        padded = (linear + mp.sqrt(linear**2 + square * w * v) * pad) / square * pad
        assert inversion._guess(SCALAR, 2 / 3, q, 1 - q, budget) >= padded


@pytest.mark.parametrize("q", [0.1, 0.9])
def test_the_first_limit_is_nearly_attained_by_a_small_gap(q):
    """Here the first limit is the answer, and any other skew would put it inside on one side."""
    for budget in (1e-12, 1e-16, 1e-24):
        y = mp.mpf(inversion.kl_gap(SCALAR, q, 1 - q, budget))
        spent = -q * mp.log1p(y / q) - (1 - q) * mp.log1p(-y / (1 - q))
        assert budget <= spent <= budget * (1 + 1e-8)


@pytest.mark.parametrize("beta", [None, 2.0**-30, 0.25, 1 - 2.0**-30])
def test_gain_and_loss_are_within_their_budget(beta):
    def f(w, y):
        if beta is None:
            return y - w * mp.log1p(y / w)
        a, b, c = (t * mp.log(t) for t in (w, w + y, w + (1 - beta) * y))
        return (beta * a + (1 - beta) * b - c) / (mp.mpf(beta) * (1 - beta))

    for q, share, scale in RANDOM[:60]:
        w, v, y = q, 1 - q, (1 - q) * share * 1e-12**scale
        if beta is None:
            gain, loss, _ = inversion._kl_equation(SCALAR, y, w, v, 1.0)
        else:
            gain, loss, _ = inversion._dstar_equation(SCALAR, y, w, v, 1.0, beta, 1 - beta)
        truth = f(mp.mpf(w), mp.mpf(y)) + f(mp.mpf(v), -mp.mpf(y))
        assert abs(mp.mpf(gain) - loss - truth) <= 20 * 2.0**-53 * (gain + loss)


def test_an_enclosure_holds_for_every_value_that_F_may_have():
    for y, gain, budget in RANDOM:
        loss, budget = 0.9 * gain, budget / 10
        low, high = inversion._enclose(SCALAR, y, gain, loss, budget)
        value = Fraction(gain) - Fraction(loss)
        error = (Fraction(gain) + Fraction(loss)) * 32 * EPSILON
        assert low <= Fraction(y) * min(1, Fraction(budget) / (value + error))
        assert high >= Fraction(y) * max(1, Fraction(budget) / (value - error))
    assert inversion._enclose(SCALAR, 2.0**-460, 1.0, 1.0, 2.0**-200)[1] >= 1


@pytest.mark.parametrize(("behind", "gap"), [(2.0**-400, 0.5), (1.0, 2.0**-30)])
def test_a_loose_enclosure_is_narrowed_and_its_upper_end_returned(monkeypatch, behind, gap):
    """Planning relies on the error that is stated for a gap."""
    too_loose = gap * (1 + 2.0**-33) + behind * 2.0**-41
    enclosures = [(gap * (1 - 2.0**-50), gap), (gap * (1 - 2.0**-50), too_loose)]
    monkeypatch.setattr(inversion, "_enclose", lambda *_: enclosures.pop())
    problem = (behind, 1.0, 0.1)
    assert inversion._solve(SCALAR, inversion._kl_equation, gap, 1.0, *problem) == gap
    assert at_most_true(gap) <= gap * (1 - 2.0**-33) - 2.0**-41


def test_bisection_stops_only_where_F_is_surely_over_the_budget():
    for budget in (0.55, 0.7, 0.9):
        y = inversion._bisect_gap(SCALAR, lambda ops, y, *_: (y, 0 * y, y), (1.0, 1.0, budget))
        assert Fraction(y) * (1 - 32 * EPSILON) >= Fraction(budget) * (1 + 16 * EPSILON)


@pytest.mark.parametrize("proposal", [0.0, 9.0])
def test_F_is_evaluated_only_where_its_error_is_bounded(proposal):
    def equation(ops, y, behind, ahead, budget):
        points.append(float(np.squeeze(y)))
        return 1 + 0 * y, 1 + 0 * y, proposal

    points = []
    inversion._solve(SCALAR, equation, proposal, 0.5, 0.5, 0.5, 0.1)
    assert 2.0**-460 <= min(points) <= max(points) <= 0.5 * (1 - 2.0**-44)
