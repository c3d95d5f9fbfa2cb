"""A sample of the assumption in "Floating point": each function is within 8 roundings.

Each function is called in every way that the code can reach it, as those may be different routines.
A sample can expose a poor library. It proves nothing about the arguments that it leaves out.
"""

import math
from functools import cache

import numba
import numpy as np
import pytest

from definition import mp
from transbound_generator._kernels.chebyshev import LARGEST_DEGREE

EPSILON = 2.0**-53
LEAST_NORMAL = 2.0**-1022
COUNT = 300  # in each range
compiled = numba.njit(error_model="numpy")


@cache
def arguments(name):
    rng = np.random.default_rng(0)

    def evenly(low, high):
        return rng.uniform(low, high, COUNT)

    def by_exponent(low, high):
        return np.ldexp(evenly(1, 2), rng.integers(low, high, COUNT))

    small, tiny = by_exponent(-53, -1), by_exponent(-1022, -53)
    # A subnormal delta or weight reaches log. Ratios of rooms reach log1p, and -centre does.
    ranges = {
        "log": [by_exponent(-1074, -1022), by_exponent(-1022, 1023), by_exponent(-50, 50),
                evenly(0.5, 2), 1 + small, 1 - small, np.arange(1.0, COUNT)],
        "log1p": [tiny, small, evenly(-1, 2), by_exponent(0, 1000), -small, small - 1],
        "exp": [small, -small, evenly(-2, 2), evenly(-100, 40), evenly(-708, 709),
                evenly(-760, -708)],
        "expm1": [tiny, -tiny, small, -small, evenly(-2, 2), evenly(-40, 64), -by_exponent(5, 60)],
        "cos": [evenly(0, math.pi / 2),
                [math.pi * j / n for n in range(2, LARGEST_DEGREE + 1) for j in range(n + 1)]],
    }  # fmt: skip
    return np.concatenate(ranges[name])


@cache
def truths(name):
    return [getattr(mp, name)(x) for x in arguments(name).tolist()]


def assert_within(roundings, values, truths):
    """Below the normal range, an ulp is the spacing of the subnormal numbers."""
    for value, truth in zip(values, truths, strict=True):
        size = max(abs(truth), LEAST_NORMAL) if truth else 0
        assert abs(float(value) - truth) <= roundings * EPSILON * mp.mpf(size), (value, truth)


ROUTES = {
    "math": lambda name, xs: [getattr(math, name)(x) for x in xs.tolist()],
    "numpy scalar": lambda name, xs: [getattr(np, name)(x) for x in xs.tolist()],
    "numpy array": lambda name, xs: getattr(np, name)(xs),
    # NumPy leaves its vector routines for some strides.
    "numpy view": lambda name, xs: getattr(np, name)(np.repeat(xs, 2)[::-2])[::-1],
}
NAMES = ["log", "log1p", "exp", "expm1", "cos"]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", NAMES)
def test_floating_point_assumption(name, route):
    with np.errstate(under="ignore"):
        assert_within(8, ROUTES[route](name, arguments(name)), truths(name))


@compiled
def one_at_a_time(which, x):
    return (math.log(x), math.log1p(x), math.exp(x), math.expm1(x), math.cos(x))[which]


@compiled
def in_a_loop(xs, out):
    """Which the compiler may hand to a vector library."""
    for j in range(len(xs)):
        out[0, j], out[1, j], out[2, j] = math.log(xs[j]), math.log1p(xs[j]), math.exp(xs[j])
        out[3, j], out[4, j] = math.expm1(xs[j]), math.cos(xs[j])


@pytest.mark.parametrize("name", NAMES)
def test_floating_point_assumption_when_compiled(name):
    xs, which = arguments(name), NAMES.index(name)
    assert_within(8, [one_at_a_time(which, x) for x in xs.tolist()], truths(name))
    out = np.empty((len(NAMES), len(xs)))
    in_a_loop(xs, out)
    assert_within(8, out[which], truths(name))


@compiled
def power(x, y):
    return x**y


@pytest.mark.parametrize("y", [2.0, 3.0, 0.1, -0.5, 0.5, 1.5, 2.5, 3.5, 4.5, 5.0])
def test_floating_point_assumption_for_pow(y):
    xs = 2 ** np.random.default_rng(0).uniform(-100, 100, COUNT)
    exact = [mp.power(x, y) for x in xs.tolist()]
    assert_within(8, [x**y for x in xs.tolist()], exact)
    assert_within(8, [x**y for x in xs], exact)
    assert_within(8, xs**y, exact)
    assert_within(8, [power(x, y) for x in xs.tolist()], exact)


def test_a_compiled_whole_power_costs_one_rounding_for_each_factor():
    """numba multiplies, and does not call pow. The pad of the Chebyshev error is far larger."""
    xs = np.random.default_rng(0).uniform(1, 100, 30).tolist()
    for n in range(2, LARGEST_DEGREE + 1):
        assert_within(n, [power(x, n) for x in xs], [mp.mpf(x) ** n for x in xs])
