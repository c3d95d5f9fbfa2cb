"""The paper's Figure 1: five D-functions, each with its threshold and the bound that results."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.special import rel_entr

import transbound_tables as tt
from transbound_generator import exact_log_complexity

RISK, KL, DELTA = 0.2, 5.0, 0.05
SIZES = (200, 500, 5000)
TENTHS = (1, 5, 9)
COLOURS = {
    "kl": "#D55E00",
    "dstar": "#0072B2",
    "quadratic": "#332288",
    "variation": "#999933",
    "triangular": "#44AA99",
}
MARKERS = dict(zip(COLOURS, "os^Dv", strict=True))  # so that colour is not the only cue


def divergence(name: str, q: float, p: Any, beta: float) -> Any:
    def kl(a: Any) -> Any:
        return rel_entr(a, p) + rel_entr(1 - a, 1 - p)

    return {
        "kl": kl(q),
        "dstar": kl(q) + (1 - beta) / beta * kl((p - beta * q) / (1 - beta)),
        "quadratic": 2 * (q - p) ** 2,
        "variation": 2 * np.abs(q - p),
        "triangular": (q - p) ** 2 / (q + p) + (q - p) ** 2 / (2 - q - p),
    }[name]


def draw_panel(axes: Any, m: int, N: int) -> None:
    certain = m / N * RISK + 1 - m / N
    crossings = {}
    for name in COLOURS:
        log_T = exact_log_complexity(m, N, divergence=name)
        bound = tt.risk_bound(
            RISK, kl=KL, m=m, N=N, delta=DELTA, divergence=name, log_complexity=log_T
        )
        crossings[name] = bound, (KL + log_T - math.log(DELTA)) / m
    bounds, thresholds = zip(*crossings.values(), strict=True)
    right = min(RISK + 1.7 * (max(bounds) - RISK), 0.999)
    p = np.linspace(RISK, right, 600)
    for name, (bound, threshold) in crossings.items():
        colour = COLOURS[name]
        style = {"color": colour, "marker": MARKERS[name], "markersize": 5}
        curve = divergence(name, RISK, p, m / N)
        axes.plot(p, curve, label=f"{name} {bound:.3f}", markevery=[], **style)
        axes.plot([RISK, right], [threshold] * 2, "--", color=colour, linewidth=0.7)
        axes.plot([bound] * 2, [0, threshold], ":", markevery=[1], **style)
    if certain < right:
        axes.axvspan(certain, right, color="0.92", zorder=0)
    axes.set(xlim=(RISK, right), ylim=(0.4 * min(thresholds), 2 * max(thresholds)), yscale="log")
    axes.tick_params(which="minor", labelleft=False)
    low, high = axes.get_ylim()
    ticks = [k * 10.0**e for e in range(-4, 1) for k in (1, 2, 5) if low <= k * 10.0**e <= high]
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.legend(
        title=f"N = {N}, m/N = {m / N:g}", loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3,
        fontsize=8, frameon=False, handlelength=1, columnspacing=1, borderaxespad=0,
    )  # fmt: skip


def draw(sizes: tuple[int, ...] = SIZES) -> Figure:
    figure = Figure(figsize=(4 * len(sizes), 10.5), layout="constrained")
    panels = figure.subplots(len(TENTHS), len(sizes), squeeze=False)
    for (row, column), axes in np.ndenumerate(panels):
        draw_panel(axes, sizes[column] * TENTHS[row] // 10, sizes[column])
    figure.suptitle(f"Theorem 5 at q = {RISK}, KL = {KL:g}, δ = {DELTA}")
    figure.supxlabel("p, the Gibbs risk on all N examples")
    figure.supylabel("D(q, p), solid, and its threshold (KL + ln(T/δ)) / m, dashed")
    return figure
