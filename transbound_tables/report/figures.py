"""The two pictures. They avoid pyplot, so they need no display."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ..certificates.citation import caveat
from ..pacbayes.paper_bounds import paper_bound
from ..query.arguments import check_count
from ..query.bounds import find
from ..query.closed_forms import THEOREM6_FROM
from ..query.format import DIVERGENCES
from ..query.lookup import look_up
from ..query.problem import Guess, Method, checked_problem
from ..query.table import Table
from ..query.theorem5 import Tabulated
from ..query.types import Floats, Integers, Part, Side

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
Dashes = str | tuple[int, tuple[float, ...]]
LINES: dict[str, tuple[str, Dashes]] = {
    "dstar": ("#0072B2", "-"),
    "kl": ("#D55E00", "--"),
    "auto": ("#E69F00", (0, (1, 2.5))),
    "best": ("#882255", "-."),
    "mixture": ("#CC79A7", (0, (5, 1.5, 1, 1.5, 1, 1.5))),
}
_EVERY_M_UP_TO = 5000
_SAMPLES = 400


class _Curve(NamedTuple):
    """Colours are Okabe and Ito's, with a dash each, for colour-blind readers and for print."""

    label: str
    colour: str
    dashes: Dashes
    bounds: Floats


def bound_figure(
    risk: float,
    *,
    kl: float,
    N: int,
    delta: float,
    side: Side,
    on: Part,
    table: Table,
    divergences: Sequence[str] = (),
    expect: Guess | None = None,
) -> Figure:
    """The bounds against m, and beside them their widths over that of dstar."""
    _check_N(N)
    m = _labelled_counts(N)
    m = m[m < N] if on == "unlabeled" else m
    given: dict[str, Any] = {"kl": kl, "N": N, "delta": delta, "side": side, "on": on}
    methods = [find(name) for name in dict.fromkeys((*DIVERGENCES, *divergences))]
    if expect is not None and not any("expect" in method.options for method in methods):
        raise ValueError("expect cannot go with any of the divergences that are drawn")
    curves = []
    for method in methods:
        problem = checked_problem(
            risk=risk,
            kl=kl,
            m=m,
            N=N,
            delta=delta,
            side=side,
            on=on,
            table=table if "table" in method.options else None,
            expect=expect if "expect" in method.options else None,
        )
        method.check(problem)
        found = np.asarray(method.bound(problem))
        curves.append(_Curve(_label(method, N, table), *LINES[method.name], found))
    if (holds := np.minimum(m, N - m) >= THEOREM6_FROM).any():
        found = np.full(len(m), np.nan)
        found[holds] = paper_bound(risk, m=m[holds], method="corollary7a", **given)
        curves.append(_Curve("Theorem 6 (Corollary 7a)", "#009E73", "-.", found))
    found = paper_bound(risk, m=m, method="corollary4a", **given)
    curves.append(_Curve("inductive (Corollary 4a)", "0.35", ":", found))

    figure = Figure(figsize=(9, 4), layout="constrained")
    bounds, widths = figure.subplots(1, 2, sharex=True)
    ratios = []
    for curve in reversed(curves):
        style = {"label": curve.label, "color": curve.colour, "linestyle": curve.dashes}
        marker = "." if N <= 50 else ""
        ratios.append(_ratio(curve.bounds - risk, curves[0].bounds - risk))
        bounds.plot(m, curve.bounds, linewidth=1.6, marker=marker, **style)
        widths.plot(m, ratios[-1], linewidth=1.6, marker=marker, **style)
    bounds.axhline(risk, color="0.65", linewidth=0.9, zorder=1.8)
    bounds.annotate(
        "labelled risk",
        (0, risk),
        (5, 3 if side == "upper" else -11),
        xycoords=("axes fraction", "data"),
        textcoords="offset points",
        color="0.4",
        size="small",
    )
    part = "all N examples" if on == "full" else "the unlabelled examples"
    bounds.set(title=f"{side.capitalize()} bound on the Gibbs risk", ylabel=f"risk on {part}")
    widths.set(title="Distance from the labelled risk", ylabel=f"relative to {methods[0].name}")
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
        shown = [curve.bounds[m >= N / 20] for curve in curves]
        low, high = min(np.nanmin(shown), risk), max(np.nanmax(shown), risk)
        margin = 0.04 * (high - low) + 1e-4
        bounds.set(ylim=(low - margin, high + margin))
    figure.suptitle(f"N = {N:,}, labelled risk {risk:g}, KL = {kl:g}, δ = {delta:g}")
    figure.legend(
        handles=bounds.lines[-2::-1], loc="outside lower center", ncols=4 if len(curves) <= 4 else 3
    )
    return figure


def complexity_figure(largest_N: int, table: Table) -> Figure:
    """ln T over m and N - m. The two axes share their samples, so the ridge m = N/2 is drawn."""
    _check_N(largest_N)
    counts = _geometric(largest_N - 1)
    edges = np.append(counts, largest_N) - 0.5
    m, u = np.meshgrid(counts.astype(float), counts.astype(float))
    inside = m + u <= largest_N
    figure = Figure(figsize=(9.6, 4.3), layout="compressed")
    for axes, name in zip(figure.subplots(1, 2), DIVERGENCES, strict=True):
        values = np.full(m.shape, np.nan)
        values[inside] = look_up(table, name, m[inside], (m + u)[inside]).log_complexity
        mesh = axes.pcolormesh(edges, edges, values, rasterized=True)
        scale = figure.colorbar(mesh, ax=axes, label="ln T (nats)")
        if len(counts) >= 100:  # fewer would give staircases
            ticks = scale.get_ticks()
            scale.add_lines(axes.contour(counts, counts, values, ticks, colors="w", linewidths=0.5))
        axes.set(xscale="log", yscale="log", aspect="equal")
        axes.set(title=name if name in table.divergences else f"{name} (closed form)")
        axes.set(xlabel="labelled examples, m", ylabel="unlabelled examples, N − m")
    beyond = f"; closed forms past {table.max_N:,}" if largest_N > table.max_N else ""
    called = f"{table.name} {table.version}{caveat(table.name, table.version, table.digest)}"
    figure.suptitle(f"ln T for N ≤ {largest_N:,} (table {called}{beyond})", parse_math=False)
    return figure


def _label(method: Method, N: int, table: Table) -> str:
    if not isinstance(method, Tabulated):
        return method.name
    held = table.max_N >= N and set(method.divergences) <= set(table.divergences)
    return f"{method.name} ({'table' if held else 'closed form'})"


def _check_N(N: int) -> None:
    if check_count("N", N) < 2:
        raise ValueError(f"N must be at least 2 for a picture; got {N}")


def _labelled_counts(N: int) -> Integers:
    """Every m, or samples that crowd where the curves turn: both ends, and the ridge at N/2."""
    if N <= _EVERY_M_UP_TO:
        return np.arange(1, N + 1, dtype=np.int64)
    steps = np.append(_geometric(N // 2), [0, THEOREM6_FROM])
    m = np.unique([steps, N // 2 - steps, N // 2 + steps, N - steps])
    return m[m >= 1]


def _geometric(largest: int) -> Integers:
    return np.unique(np.rint(np.geomspace(1, largest, _SAMPLES)).astype(np.int64))


def _ratio(widths: Floats, reference: Floats) -> Floats:
    ratios: Floats = widths / np.where(reference == 0, np.nan, reference)
    return ratios
