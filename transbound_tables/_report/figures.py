"""The two pictures. They avoid pyplot, so they need no display."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .._methods.bounds import risk_bound
from .._methods.paper_bounds import paper_bound
from .._numerics.arguments import check_count
from .._numerics.types import Floats
from .._table.closed_forms import THEOREM6_FROM
from .._table.grid import DIVERGENCES
from .._table.lookup import log_complexity
from .._table.table import Table

STYLE: dict[str, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.size": 10.5,
    "grid.color": "0.92",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "savefig.dpi": 150,
    "svg.hashsalt": "transbound",
}
# Okabe and Ito's colours, and a dash each, for colour-blind readers and for print.
_LINES: dict[str, dict[str, Any]] = {
    "corollary4a": {"label": "inductive (Corollary 4a)", "color": "0.35", "linestyle": ":"},
    "corollary7a": {"label": "Theorem 6 (Corollary 7a)", "color": "#009E73", "linestyle": "-."},
    "kl": {"label": "kl (table)", "color": "#D55E00", "linestyle": "--"},
    "dstar": {"label": "dstar (table)", "color": "#0072B2", "linestyle": "-"},
}
_EVERY_M_UP_TO = 5000
_SAMPLES = 400


def bound_figure(
    risk: float, *, kl: float, N: int, delta: float, side: str, on: str, table: Table
) -> Figure:
    """The bounds against m, and beside them their widths over that of dstar."""
    _check_N(N)
    m = _labelled_counts(N)
    m = m[m < N] if on == "unlabeled" else m
    given: dict[str, Any] = {"kl": kl, "N": N, "delta": delta, "side": side, "on": on}
    curves = {
        name: risk_bound(risk, m=m, divergence=name, table=table, **given) for name in DIVERGENCES
    }
    curves["corollary4a"] = paper_bound(risk, m=m, method="corollary4a", **given)
    holds = np.minimum(m, N - m) >= THEOREM6_FROM
    if holds.any():
        curves["corollary7a"] = np.full(len(m), np.nan)
        curves["corollary7a"][holds] = paper_bound(risk, m=m[holds], method="corollary7a", **given)

    figure = Figure(figsize=(9, 4), layout="constrained")
    bounds, widths = figure.subplots(1, 2, sharex=True)
    ratios = []
    for name, line in _LINES.items():
        if name in curves:
            style = line | {"linewidth": 1.6, "marker": "." if N <= 50 else ""}
            if name in DIVERGENCES and (table.max_N < N or name not in table.divergences):
                style["label"] = f"{name} (closed form)"
            bounds.plot(m, curves[name], **style)
            ratios.append(_ratio(curves[name] - risk, curves["dstar"] - risk))
            widths.plot(m, ratios[-1], **style)
    bounds.axhline(risk, color="0.65", linewidth=0.9, zorder=1.8)
    bounds.annotate(
        "labelled risk", (0, risk), (5, 3 if side == "upper" else -11),
        xycoords=("axes fraction", "data"), textcoords="offset points", color="0.4", size="small",
    )  # fmt: skip
    part = "all N examples" if on == "full" else "the unlabelled examples"
    bounds.set(title=f"{side.capitalize()} bound on the Gibbs risk", ylabel=f"risk on {part}")
    widths.set(title="Distance from the labelled risk", ylabel="relative to dstar")
    widths.set(ylim=(np.nanmin([0.95, *np.concatenate(ratios)]) - 0.05, 1.5))
    for axes in (bounds, widths):
        axes.set(xlabel="labelled examples, m", axisbelow=True)
        axes.grid()
    if N > _EVERY_M_UP_TO:
        bounds.set(xscale="log", xlim=(1, 1.3 * N))
    else:
        bounds.set(xlim=(0, 1.02 * N))
        bounds.locator_params("x", integer=True)
        # The first few m would otherwise take most of the height.
        shown = [curve[m >= N / 20] for curve in curves.values()]
        low, high = min(np.nanmin(shown), risk), max(np.nanmax(shown), risk)
        margin = 0.04 * (high - low) + 1e-4
        bounds.set(ylim=(low - margin, high + margin))
    figure.suptitle(f"N = {N:,}, labelled risk {risk:g}, KL = {kl:g}, δ = {delta:g}")
    figure.legend(handles=bounds.lines[-2::-1], loc="outside lower center", ncols=4)
    return figure


def complexity_figure(largest_N: int, table: Table) -> Figure:
    """ln T over m and N - m. The two axes share their samples, so the ridge m = N/2 is drawn."""
    _check_N(largest_N)
    counts = _geometric(largest_N - 1)
    edges = np.append(counts, largest_N) - 0.5
    m, u = np.meshgrid(counts, counts)
    inside = m + u <= largest_N
    figure = Figure(figsize=(9.6, 4.3), layout="compressed")
    for axes, name in zip(figure.subplots(1, 2), DIVERGENCES, strict=True):
        values = np.full(m.shape, np.nan)
        values[inside] = log_complexity(m[inside], (m + u)[inside], divergence=name, table=table)
        mesh = axes.pcolormesh(edges, edges, values, rasterized=True)
        scale = figure.colorbar(mesh, ax=axes, label="ln T (nats)")
        if len(counts) >= 100:  # fewer would give staircases
            ticks = scale.get_ticks()
            scale.add_lines(axes.contour(counts, counts, values, ticks, colors="w", linewidths=0.5))
        axes.set(xscale="log", yscale="log", aspect="equal")
        axes.set(title=name if name in table.divergences else f"{name} (closed form)")
        axes.set(xlabel="labelled examples, m", ylabel="unlabelled examples, N − m")
    beyond = f"; closed forms past {table.max_N:,}" if largest_N > table.max_N else ""
    figure.suptitle(
        f"ln T for N ≤ {largest_N:,} (table {table.name} {table.version}{beyond})", parse_math=False
    )
    return figure


def _check_N(N: int) -> None:
    if check_count("N", N) < 2:
        raise ValueError(f"N must be at least 2 for a picture; got {N}")


def _labelled_counts(N: int) -> NDArray[np.int64]:
    """Every m, or samples that crowd where the curves turn: both ends, and the ridge at N/2."""
    if N <= _EVERY_M_UP_TO:
        return np.arange(1, N + 1, dtype=np.int64)
    steps = np.append(_geometric(N // 2), [0, THEOREM6_FROM])
    m = np.unique([steps, N // 2 - steps, N // 2 + steps, N - steps])
    return m[m >= 1]


def _geometric(largest: int) -> NDArray[np.int64]:
    return np.unique(np.rint(np.geomspace(1, largest, _SAMPLES)).astype(np.int64))


def _ratio(widths: Floats, reference: Floats) -> Floats:
    ratios: Floats = widths / np.where(reference == 0, np.nan, reference)
    return ratios
