"""Pictures of a fixed model's bounds. They avoid pyplot, so they need no display."""

from __future__ import annotations

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter
from numpy.typing import ArrayLike

from ..certificates.printing import confidence
from ..evaluate.classifier.certificate import (
    ClassifierCertificate,
)
from ..evaluate.exact.bound import check_pool, error_bound
from ..evaluate.predictions import as_array
from ..evaluate.target import OfFixedModel
from ..query import arguments
from ..query.types import Integers, Part, Side
from .figures import STYLE
from .intervals import picture_of

COLOURS = {"exact": "#000000", "anytime": "#E69F00"}
_CURVES = {
    "anytime": ("anytime: look at will, stop at will", "--"),
    "exact": ("exact: only for a number of labels fixed in advance", "-"),
}
_SAMPLES = 2000
_USUAL_LABELS = 2000
_MOST_BARS = 60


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

    Parameters
    ----------
    certificate : ClassifierCertificate
        One with groups.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> from transbound_tables.plot import groups_figure
    >>> certificate = tt.certify_classifier([1, 1, 0, 0], [0, 2], [1, 0], groups=list("aabb"))
    >>> groups_figure(certificate).savefig("groups.png")
    """
    if not isinstance(certificate, ClassifierCertificate):
        raise TypeError(f"certificate must come from certify_classifier; got {certificate!r:.80}")
    if not certificate.groups:
        raise ValueError("the certificate has no groups; certify with groups= (or --group)")
    return certificate_figure(certificate)


def certificate_figure(certificate: OfFixedModel) -> Figure:
    """Draw the claims about a fixed model: errors, a mean, a rate, gains or a detector's measures.

    Parameters
    ----------
    certificate
        As in `meets`.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> from transbound_tables.plot import certificate_figure
    >>> sample = tt.Sample.uniform(10_000, 400, seed=1)
    >>> certificate_figure(tt.certify_rate(sample, sample.rows % 10 > 0)).savefig("rate.png")
    """
    picture = picture_of(certificate, _MOST_BARS)
    bars, places = picture.bars, range(len(picture.bars))
    ends = [i for i, end in enumerate(("lower", "upper")) if picture.side in (end, "both")]
    colour = COLOURS["anytime" if getattr(certificate, "anytime", False) else "exact"]
    width = max(8, 5.5 + 0.1 * max(len(bar.name) for bar in bars))
    with matplotlib.style.context(STYLE):
        figure = Figure(figsize=(width, 1.7 + 0.3 * len(bars)), layout="constrained")
        axes = figure.subplots()
        for place, bar in enumerate(bars):
            axes.plot(
                [bar.lower, bar.upper],
                [place, place],
                color="0.75" if bar.estimate is None else colour,
                linewidth=1.6,
                marker="|",
                markersize=8,
                markeredgewidth=1.6,
                markevery=ends,
            )
            if bar.estimate is not None:
                axes.plot(bar.estimate, place, "o", color=colour, mfc="w", clip_on=False)
        low, high = picture.extent()
        if picture.zero and low < 0:
            axes.axvline(0, color="0.35", linestyle=":")
        axes.set(xlim=(low, high), ylim=(len(bars) - 0.4, -0.6), axisbelow=True)
        axes.set(xlabel=f"{picture.axis}; circles: estimates")
        axes.set_yticks(places, [bar.name for bar in bars], parse_math=False)
        claims = axes.secondary_yaxis("right")
        claims.set_yticks(places, [bar.words for bar in bars])
        claims.tick_params(length=0)
        claims.spines["right"].set_visible(False)
        axes.grid(axis="x")
        figure.suptitle(
            f"{picture.title}\nAll of this holds with probability at least "
            f"{confidence(certificate.delta)}",
            fontsize="medium",
        )
    return figure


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
