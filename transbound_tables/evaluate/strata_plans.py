"""How many labels a sample by strata needs. Each plan simulates samples, and bounds them."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from ..query import arguments
from ..query.types import Ends, Integers
from .claims import Plan, check_one_delta, one_number, share_of
from .detector import found_and_missed
from .exact.bound import LARGEST_EXACT_POOL
from .sampling import LARGEST_SAMPLE, check_size
from .strata import allot, allot_for_detector
from .stratified import StrataCounts, check_columns

_SAMPLES = 4_000
_BOUNDED = 25  # of them, for strata: bounding all would take minutes
_MOST_PLANNED = 1_000  # strata
_NUMPY_POOL = 10**9  # NumPy's limit for draws without replacement


def plan_detector(
    target: float,
    *,
    N: int,
    flagged: int,
    precision: float,
    recall: float,
    budget: int = 100_000,
    delta: float = 0.05,
    power: float = 0.8,
) -> Plan:
    """About how many labels of `Sample.for_detector` certify a recall of `target` or more.

    Parameters
    ----------
    target : float
        The recall to certify.
    N, flagged : int
        The number of rows in the pool, at most 1e12, and how many of them the detector flags.
    precision, recall : float
        Your guesses of the true values. A wrong guess costs power, never validity.
    budget : int
        The most labels that you can afford, at most 1e7. If they do not reach the target,
        ``.labels`` is None, and the plan says what they do reach and how many would.
    delta : float
        The probability that the certificate fails.
    power : float
        The chance of reaching the target.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> tt.plan_detector(0.7, N=100_000, flagged=2_500, precision=0.36, recall=0.85).labels
    5680
    """
    target, delta, power = _rate("target", target), check_one_delta(delta), _rate("power", power)
    N, flagged = check_size("N", N), check_size("flagged", flagged)
    if not flagged <= N <= LARGEST_EXACT_POOL:
        raise ValueError(f"flagged must be at most N, and N at most 1e12; got {flagged} and {N}")
    found = round(flagged * _rate("precision", precision))
    missed = found * (1 / _rate("recall", recall) - 1)
    if missed > N - flagged + 0.5:
        raise ValueError(
            f"precision and recall imply {missed:,.0f} missed rows, but only {N - flagged:,} rows "
            "are not flagged"
        )
    sizes, positives = np.array([N - flagged, flagged]), np.array([round(missed), found])

    def certified(m: int) -> float:
        drawn = allot_for_detector(sizes, m)
        among_others, among_flagged = _simulate(positives, drawn, sizes).T
        fewest, most = found_and_missed(among_flagged, among_others, drawn, sizes, delta)
        return float(np.quantile(fewest / np.maximum(fewest + most, 1), 1 - power, method="lower"))

    aim = f"certify a recall of at least {target:g}"
    if target > recall:
        return Plan(None, False, f"No number of labels will {aim}: the true one is {recall:g}.")
    labels = _fewest(lambda m: certified(m) >= target, 1, N)
    budget = min(check_size("budget", budget), N, LARGEST_SAMPLE)
    if labels is not None and labels <= budget:
        return _plan(labels, N, aim, power)
    needed = "" if labels is None else f" It would take about {labels:,}."
    return Plan(
        None,
        False,
        f"No number of labels up to {budget:,} will {aim}, with chance {power:g}. That many "
        f"certify about {math.floor(1000 * certified(budget)) / 1000:g}.{needed}",
    )


def plan_strata(
    target: float,
    *,
    N: ArrayLike,
    rates: ArrayLike,
    side: Ends = "both",
    delta: float = 0.05,
    power: float = 0.8,
) -> Plan:
    """About how many labels in all `Sample.stratified` needs, if it allots them itself.

    Parameters
    ----------
    target : float
        Half the interval's width for ``side="both"``, and else the bound to reach.
    N : array_like
        The number of rows in each of at most 1,000 strata.
    rates : array_like
        Your guess of the rate in each stratum, or one for all. A wrong guess costs power, never
        validity.
    side : {"both", "upper", "lower"}
        Which ends the certificate will bound.
    delta : float
        The probability that the certificate fails.
    power : float
        The chance of reaching the target.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> tt.plan_strata(0.02, N=[10_000, 90_000], rates=[0.9, 0.02]).labels
    596
    """
    target, delta, power = _rate("target", target), check_one_delta(delta), _rate("power", power)
    arguments.check_choice("side", side, arguments.ENDS)
    arguments.refuse_misaligned(N=N, rates=rates)
    (sizes,) = check_columns(N=N)
    if len(sizes) > _MOST_PLANNED:
        raise ValueError(f"a plan may have at most {_MOST_PLANNED:,} strata; got {len(sizes):,}")
    arguments.refuse_where("N", sizes, sizes < 1, "at least 1")
    guessed = np.asarray(arguments.check_probability("rates", rates), float)
    if guessed.shape not in ((), sizes.shape):
        raise ValueError(f"rates must have one entry for each stratum; got shape {guessed.shape}")
    true, total = np.rint(guessed * sizes).astype(np.int64), int(sizes.sum())
    sign = -1 if side == "lower" else 1

    def reaches(m: int) -> bool:
        drawn = allot(sizes, m)
        samples = _simulate(true, drawn, sizes)
        # Rank the samples by a normal approximation, and bound only some around the quantile.
        smoothed = (samples + 1) / (drawn + 2)
        width = np.sqrt(smoothed * (1 - smoothed) @ (sizes / drawn * (sizes - drawn)))
        rough = 2 * width + (0 if side == "both" else sign * samples @ (sizes / drawn))
        ranks = power + min(0.15, power, 1 - power) * np.linspace(-1, 1, _BOUNDED)
        order = np.argsort(rough, kind="stable")[(ranks * (_SAMPLES - 1)).astype(int)]
        votes = [0, 0]
        for seen in samples[order]:
            counts = StrataCounts(sizes=sizes, drawn=drawn, fewest=seen, most=seen)
            votes[outcome(counts) <= sign * target] += 1
            if 2 * max(votes) > _BOUNDED:
                break
        return votes[1] > votes[0]

    def outcome(counts: StrataCounts) -> Fraction:
        if side != "both":
            return sign * counts.bound(delta, side)
        each = share_of(delta, Fraction(1, 2))
        return (counts.bound(each, "upper") - counts.bound(each, "lower")) / 2

    aim = f"give ±{target:g}" if side == "both" else f"bring the {side} bound to {target:g}"
    if side != "both" and sign * (rate := true.sum() / total) > sign * target:
        return Plan(None, False, f"No number of labels will {aim}: the true rate is {rate:g}.")
    if (labels := _fewest(reaches, len(sizes), total)) is None:
        return Plan(
            None, False, f"No number of labels up to {min(total, LARGEST_SAMPLE):,} will {aim}."
        )
    return _plan(labels, total, aim, power)


def _simulate(true: Integers, drawn: Integers, sizes: Integers) -> Integers:
    """The counts that many samples would show, a row for each."""
    generator, shape = np.random.default_rng(0), (_SAMPLES, len(sizes))
    if sizes.max() < _NUMPY_POOL:
        return generator.hypergeometric(true, sizes - true, drawn, shape)
    return generator.binomial(drawn, true / np.maximum(sizes, 1), shape)


def _fewest(reaches: Callable[[int], bool], least: int, N: int) -> int | None:
    """To within a hundredth. Power is saw-toothed, so only the number returned is sure to pass."""
    short, enough, most = least - 1, least, min(N, LARGEST_SAMPLE)
    while not reaches(enough):
        if enough == most:
            return None
        short, enough = enough, min(4 * enough, most)
    while enough - short > max(1, enough // 100):
        middle = (short + enough) // 2
        short, enough = (short, middle) if reaches(middle) else (middle, enough)
    return enough


def _plan(labels: int, N: int, aim: str, power: float) -> Plan:
    share = f"{100 * labels / N:.3g}% of the pool"
    return Plan(labels, False, f"About {labels:,} labels ({share}) {aim}, with chance {power:g}.")


def _rate(name: str, value: float) -> float:
    return one_number(name, arguments.check_range(name, value, 1e-15, 1, "above 0 and at most 1"))
