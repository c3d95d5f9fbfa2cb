"""How many labels a mean, a rate, a comparison or a guided sample needs.

These plans are approximate: a normal interval, widened by terms fitted to the bounds' own widths.
docs/reference/pools.md says how well they do.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from .betting import MOST_BETS
from .claims import Plan, check_number, check_one_delta
from .draws import GUESS_UNIT
from .evidence import ExactCounts
from .guided import count_levels, level_weights, whole_doubts
from .sampling import check_size
from .values import check_between

_quantile = NormalDist().inv_cdf


def plan_mean(
    half_width: float,
    *,
    N: int,
    between: tuple[float, float],
    sd: float | None = None,
    correlation: float = 0.0,
    delta: float = 0.05,
    power: float = 0.8,
) -> Plan:
    """About how many labels give `certify_mean` an interval this narrow.

    Parameters
    ----------
    half_width : float
        Half the interval's width, on the scale of the scores.
    N : int
        The number of rows in the pool.
    between : (float, float)
        The least and the greatest possible score.
    sd : float, optional
        The scores' expected standard deviation. The default is the largest possible.
    correlation : float
        The expected correlation of the guess with the scores, if there is a guess.
    delta : float
        The probability that the certificate fails.
    power : float
        The chance that the interval is no wider.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> tt.plan_mean(0.1, N=50_000, between=(0, 3), sd=1.0, correlation=0.5).labels
    414
    """
    low, high = check_between(between)
    span = high - low
    sd = span / 2 if sd is None else check_number("sd", sd, 0, span / 2)
    width = mean_half_width(check_size("N", N), sd / span, correlation, delta, power)
    target = check_number("half_width", half_width, 0, math.inf)
    return _plan(lambda m: span * width(m) <= target, N, f"give ±{target:g}", power)


def plan_rate(
    half_width: float,
    *,
    N: int,
    rate: float = 0.5,
    correlation: float = 0.0,
    delta: float = 0.05,
    power: float = 0.8,
) -> Plan:
    """About how many labels give `certify_rate` an interval this narrow, from a uniform sample.

    Parameters
    ----------
    half_width : float
        Half the interval's width, such as 0.02.
    N : int
        The number of rows in the pool.
    rate : float
        The expected rate. The default needs the most labels.
    correlation, delta, power
        As in `plan_mean`. A correlation of 0 plans for no guess.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> tt.plan_rate(0.02, N=50_000, rate=0.9).labels
    959
    """
    width = rate_half_width(check_size("N", N), rate, correlation, delta, power)
    target = check_number("half_width", half_width, 0, 1)
    return _plan(lambda m: width(m) <= target, N, f"give ±{target:g}", power)


def plan_comparison(
    gain: float,
    *,
    N: int,
    disagreement: float,
    both_wrong: float = 0.0,
    delta: float = 0.05,
    power: float = 0.8,
) -> Plan:
    """About how many labels of `Sample.disagreements` show that one of two models is better.

    For more models, divide delta by the number of pairs compared. The plan then counts the labels
    that must fall where the pair differs.

    Parameters
    ----------
    gain : float
        The true gain in accuracy that should be detected, such as 0.01 for one point.
    N : int
        The number of rows in the pool.
    disagreement : float
        The share of the pool on which the two models differ. It needs no label.
    both_wrong : float
        The expected share of those rows on which both are wrong. The default needs the most labels.
    delta : float
        The probability that the certificate fails.
    power : float
        The chance that the gain is shown.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> tt.plan_comparison(0.02, N=50_000, disagreement=0.07).labels
    99
    """
    disagreement = check_number("disagreement", disagreement, 0, 1)
    decided = 1 - check_number("both_wrong", both_wrong, 0, 1)
    gain = check_number("gain", gain, 0, disagreement * decided)
    differ = round(disagreement * check_size("N", N))
    z, z_power, nats = _levels(check_one_delta(delta) / 2, power)
    if not (differ and gain):
        return Plan(labels=None, exact=True, statement="No number of labels shows a gain of 0.")
    lead = gain / disagreement  # the mean of -1, 0 and 1 where they differ

    def shown(m: int) -> bool:
        spread = z * math.sqrt(decided) + z_power * math.sqrt(max(decided - lead * lead, 0))
        return max(spread * _standard_error(m, differ) + 0.3 * nats / m, 1.2 * nats / m) <= lead

    return _plan(shown, differ, f"show a true gain of {100 * gain:g} points", power)


def plan_guided(
    target: float,
    *,
    confidence: ArrayLike,
    error_rate: float,
    delta: float = 0.05,
    power: float = 0.8,
) -> Plan:
    """About how many labels of `Sample.guided` bound a classifier's error by `target`.

    It assumes that the confidences rank the errors, and that any errors beyond those that they
    admit fall evenly on the rows.

    Parameters
    ----------
    target : float
        The upper bound to reach.
    confidence : array_like
        As in `Sample.guided`.
    error_rate : float
        The true error that you expect.
    delta : float
        The probability that the certificate fails.
    power : float
        The chance that the bound reaches the target.

    Examples
    --------
    >>> import numpy as np, transbound_tables as tt
    >>> confidence = np.resize([0.6, *[0.99] * 9], 50_000)
    >>> tt.plan_guided(0.07, confidence=confidence, error_rate=0.05).labels
    533
    """
    error_rate = check_number("error_rate", error_rate, 0, 1)
    room = check_number("target", target, 0, 1) - error_rate
    if room < 0:
        return Plan(None, exact=True, statement="No number of labels bounds an error below itself.")
    counts = count_levels(whole_doubts(confidence))
    N, present = int(counts.sum()), np.flatnonzero(counts)
    shares, chances = counts[present] / N, present / GUESS_UNIT
    admitted = float(shares @ chances)
    if admitted > error_rate:
        chances = chances * (error_rate / admitted)
    elif admitted < 1:
        chances = chances + (1 - chances) * (error_rate - admitted) / (1 - admitted)
    z, z_power, nats = _levels(check_one_delta(delta), power)

    def reached(m: int) -> bool:
        whole = level_weights(counts, m)[present]
        weights = whole / (shares @ whole)
        sd = math.sqrt(shares @ (chances * (1 - chances) / weights))
        hidden = nats / (m * float(weights.min()))
        return max((z + z_power) * sd * _standard_error(m, N) + 0.6 * hidden, 1.1 * hidden) <= room

    return _plan(reached, N, f"bound the error by {target:g}", power)


def mean_half_width(
    N: int, sd: float, correlation: float, delta: float, power: float
) -> Callable[[int], float]:
    """From m to the half-width that the betting bound keeps with chance `power`, on [0, 1]."""
    explained = check_number("correlation", correlation, 0, 1) ** 2
    sd *= math.sqrt(1 - explained)
    z, z_power, nats = _levels(check_one_delta(delta) / 2, power)

    def width(m: int) -> float:
        normal = z * sd * _standard_error(m, N)
        usual = max(normal + (0.3 + 0.4 * explained) * nats / m, (0.6 + explained) * nats / m)
        return min(usual + z_power * (0.04 * normal + 0.55 / m), (N - m) / (2 * N))

    return width


def rate_half_width(
    N: int, rate: float, correlation: float, delta: float, power: float
) -> Callable[[int], float]:
    rarer = min(rate := check_number("rate", rate, 0, 1), 1 - rate)
    sd = math.sqrt(rarer * (1 - rarer))
    if check_number("correlation", correlation, 0, 1):
        return mean_half_width(N, sd, correlation, delta, power)
    each = check_one_delta(delta) / 2
    _, z_power, _ = _levels(each, power)

    def width(m: int) -> float:
        seen = min(math.ceil(m * (rarer + z_power * sd * _standard_error(m, N))), m // 2)
        counts = ExactCounts(N=N, m=m, fewest=seen, most=seen)
        return float(counts.bound(each, "upper") - counts.bound(each, "lower")) / 2

    return width


def _plan(reached: Callable[[int], bool], N: int, aim: str, power: float) -> Plan:
    most = min(int(N), MOST_BETS)
    m = 1 + bisect.bisect_left(range(1, most + 1), True, key=lambda m: m == N or reached(m))
    if m > most:
        return Plan(None, exact=False, statement=f"Even {most:,} labels are unlikely to {aim}.")
    words = f"About {m:,} labels {aim}, with chance {power:g}. This plan is approximate."
    return Plan(labels=m, exact=False, statement=words)


def _levels(delta: float, power: float) -> tuple[float, float, float]:
    """The normal quantiles of one end and of the power, and ln(1 / delta)."""
    return -_quantile(delta), _quantile(check_number("power", power, 0.5, 0.999)), -math.log(delta)


def _standard_error(m: int, N: int) -> float:
    return math.sqrt((N - m) / (N * m))
