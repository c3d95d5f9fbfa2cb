"""Pictures of a fixed classifier's bounds. They avoid pyplot, so they need no display."""

from __future__ import annotations

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter
from numpy.typing import ArrayLike

from ..certificates.document import visible
from ..certificates.printing import RELATION, confidence
from ..evaluate.classifier.certificate import (
    ClassifierCertificate,
    GroupBound,
    Interval,
    Tally,
    printed,
)
from ..evaluate.exact.bound import check_pool, error_bound
from ..evaluate.predictions import as_array
from ..query import arguments
from ..query.types import Ends, Integers, Part, Side
from .figures import STYLE

COLOURS = {"exact": "#000000", "anytime": "#E69F00"}
_CURVES = {
    "anytime": ("anytime: look at will, stop at will", "--"),
    "exact": ("exact: only for a number of labels fixed in advance", "-"),
}
_SAMPLES = 2000
_USUAL_LABELS = 2000
_MOST_GROUPS = 60
_FEW_LABELS = 20
_LONGEST_NAME = 40


def labels_figure(
    wrong: ArrayLike | None = None,
    *,
    N: int,
    error_rate: float | None = None,
    m: int | None = None,
    target: float | None = None,
    delta: float = 0.05,
    side: Side = "upper",
    on: Part = "full",
) -> Figure:
    """Draw the exact and the anytime bound against the labels spent.

    Only the anytime curve may be used to decide when to stop.

    Parameters
    ----------
    wrong : array_like of bool, optional
        For each labelled row, in the order drawn, whether the prediction was wrong.
    N : int
        All examples.
    error_rate : float, optional
        In place of `wrong`, for a plan: the errors seen are this share of the labels, rounded.
    m : int, optional
        With `error_rate`, the most labels to show. The default is 2,000, or N if that is less.
    target : float, optional
        A bound to mark with a line.
    delta, side, on
        As for `error_bound`.

    Examples
    --------
    >>> from transbound_tables.plot import labels_figure
    >>> labels_figure(N=50_000, error_rate=0.05, target=0.07).savefig("labels.png")
    """
    numbers = {"N": N, "error_rate": error_rate, "m": m, "target": target, "delta": delta}
    for name, number in numbers.items():
        if np.ndim(np.asarray(number, object)):
            raise TypeError(f"{name} must be one number for a picture; got {number!r:.80}")
    check_pool(N)
    spent, errors = _path(wrong, error_rate, m, int(N), on)
    marks = [] if target is None else [float(arguments.check_probability("target", target))]
    bounds = {
        name: error_bound(
            errors, m=spent, N=N, delta=delta, side=side, on=on, anytime=name == "anytime"
        )
        for name in _CURVES
    }
    with matplotlib.style.context(STYLE):
        figure = Figure(figsize=(7.5, 4.4), layout="constrained")
        axes = figure.subplots()
        marker = "." if len(spent) <= 50 else ""
        for name, (label, dashes) in _CURVES.items():
            axes.plot(
                spent,
                bounds[name],
                label=label,
                color=COLOURS[name],
                linestyle=dashes,
                linewidth=1.6,
                marker=marker,
            )
        seen = errors / spent if error_rate is None else np.full(len(spent), error_rate)
        axes.plot(spent, seen, label="error rate among the labels", color="0.65", linewidth=0.9)
        for mark in marks:
            axes.axhline(mark, label=f"target {mark:g}", color="0.35", linestyle=":")
        # The first few labels would otherwise take most of the height.
        late = spent >= spent[-1] / 20
        top = max([*marks, *(curve[late].max() for curve in (seen, *bounds.values()))])
        axes.set(xlim=(0, 1.02 * spent[-1]), ylim=(0, min(1.05 * top + 1e-9, 1.02)), axisbelow=True)
        axes.set(xlabel="labels spent", ylabel=f"error rate on {_part(on)}")
        axes.locator_params("x", integer=True, nbins=8)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set_title("Only the anytime curve may be used to decide when to stop")
        axes.grid()
        figure.suptitle(f"{side.capitalize()} bound on the error, N = {int(N):,}, δ = {delta!s}")
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def groups_figure(certificate: ClassifierCertificate) -> Figure:
    """Draw the overall interval and each group's. Of more than 60 groups, it shows the largest.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> from transbound_tables.plot import groups_figure
    >>> certificate = tt.certify_classifier([1, 1, 0, 0], [0, 2], [1, 0], groups=list("aabb"))
    >>> groups_figure(certificate).savefig("groups.png")
    """
    if not isinstance(certificate, ClassifierCertificate):
        raise TypeError(f"certificate must come from certify_classifier; got {certificate!r:.80}")
    if not (groups := certificate.groups):
        raise ValueError("the certificate has no groups; certify with groups= (or --group)")
    shown = set(sorted(groups, key=lambda name: -groups[name].counts.N)[:_MOST_GROUPS])
    whole = Tally(*(getattr(certificate, key) for key in Tally._fields))
    rows = [("all", GroupBound(certificate.lower, certificate.upper, whole))]
    rows += [(_short(visible(name)), group) for name, group in groups.items() if name in shown]
    colour, side, places = COLOURS[certificate.method], certificate.side, range(len(rows))
    names = [f"{name} ({row.counts.m:,} of {row.counts.N:,})" for name, row in rows]
    width = max(8, 5.5 + 0.1 * max(map(len, names)))

    with matplotlib.style.context(STYLE):
        figure = Figure(figsize=(width, 1.7 + 0.3 * len(rows)), layout="constrained")
        axes = figure.subplots()
        for place, (_, (lower, upper, counts)) in enumerate(rows):
            held_out = counts.m - counts.trained
            ends = [i for i, end in enumerate(("lower", "upper")) if side in (end, "both")]
            axes.plot(
                [lower, upper],
                [place, place],
                color=colour if held_out else "0.75",
                linewidth=1.6,
                marker="|",
                markersize=8,
                markeredgewidth=1.6,
                markevery=ends,
            )
            if held_out:
                seen = (counts.errors - counts.trained_errors) / held_out
                axes.plot(seen, place, "o", color=colour, markerfacecolor="w", clip_on=False)
        widest = _extent([row for _, row in rows], side)
        axes.set(xlim=(0, 1.05 * widest or 1), ylim=(len(rows) - 0.4, -0.6), axisbelow=True)
        axes.set(xlabel=f"error rate on {_part(certificate.on)}; circles: among the labels")
        axes.set_yticks(places, names, parse_math=False)
        axes.get_yticklabels()[0].set_fontweight("bold")
        claims = axes.secondary_yaxis("right")
        claims.set_yticks(
            places, [f"{RELATION[side]} {printed(Interval(*row[:2]), side)}" for _, row in rows]
        )
        claims.tick_params(length=0)
        claims.spines["right"].set_visible(False)
        axes.grid(axis="x")
        some = f"; the {len(shown)} largest of {len(groups):,}" if len(shown) < len(groups) else ""
        figure.suptitle(
            f"Error by group (labelled of all rows{some})\nThese {certificate.method} bounds hold "
            f"at once with probability at least {confidence(certificate.delta)}",
            fontsize="medium",
        )
    return figure


def _extent(rows: list[GroupBound], side: Ends) -> float:
    """A group with few labels reaches far, and would squeeze the others: its bar may run off."""
    bounded = side != "lower"
    needed = [rows[0].upper * bounded]
    for lower, upper, (_, m, errors, trained, trained_errors, *_) in rows:
        held_out = m - trained
        seen = (errors - trained_errors) / max(held_out, 1)
        needed += [lower, seen, upper if bounded and held_out >= _FEW_LABELS else 0]
    return max(needed)


def _path(
    wrong: ArrayLike | None, error_rate: float | None, m: int | None, N: int, on: Part
) -> tuple[Integers, Integers]:
    """Numbers of labels, and the errors among them."""
    if wrong is None and error_rate is not None:
        share = float(arguments.check_probability("error_rate", error_rate))
        usual = max(min(_USUAL_LABELS, N - (on == "unlabeled")), 1)
        spent = _spread(int(arguments.check_sizes(usual if m is None else m, N, on=on)[0]))
        return spent, np.rint(share * spent).astype(np.int64)
    if wrong is None or error_rate is not None or m is not None:
        raise ValueError("give either wrong, or error_rate and perhaps m")
    outcomes = as_array("wrong", wrong)
    if outcomes.ndim != 1 or outcomes.dtype != bool or not len(outcomes):
        raise ValueError(
            "wrong must be a list of booleans, such as predictions[rows] != labels; got shape "
            f"{outcomes.shape} of {outcomes.dtype}"
        )
    arguments.check_sizes(len(outcomes), N, on=on)
    spent = _spread(len(outcomes))
    return spent, np.cumsum(outcomes, dtype=np.int64)[spent - 1]


def _spread(most: int) -> Integers:
    return np.unique(np.rint(np.linspace(1, most, _SAMPLES)).astype(np.int64))


def _part(on: Part) -> str:
    return "all examples" if on == "full" else "the unlabelled examples"


def _short(name: str) -> str:
    """Long names, such as paths, tend to differ at their ends."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"
