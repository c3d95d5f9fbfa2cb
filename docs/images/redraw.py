"""Redraw the manual's pictures: all of them, or those named.

    python docs/images/redraw.py [NAME ...]

A bound has one colour everywhere: its Method's, or the one below.
"""

import runpy
import sys
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter, StrMethodFormatter
from scipy import stats

import transbound_tables as tt
from transbound_tables._cli.program import main as transbound
from transbound_tables._methods.registry import find
from transbound_tables._report.figures import STYLE
from transbound_tables._report.pool_figures import COLOURS

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
GIBBS = ("mixture", "kl", "dstar")
LINES = {
    "exact": {"color": COLOURS["exact"]},
    "anytime": {"color": COLOURS["anytime"], "linestyle": "--"},
    "Clopper-Pearson": {"color": "#56B4E9", "linestyle": "-."},
    **{name: {"color": find(name).colour, "linestyle": find(name).dashes} for name in GIBBS},
}


def classifier_bound(name, errors, m, N):
    if name == "Clopper-Pearson":
        return stats.beta.isf(0.05, errors + 1, m - errors)
    if name in GIBBS:
        return tt.risk_bound(errors / m, kl=0, m=m, N=N, divergence=name)
    return tt.error_bound(errors, m=m, N=N, anytime=name == "anytime")


def pool(path):
    """The README's example, for every number of labels."""
    N, m = 50_000, np.arange(100, 3001, 20)
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    labels = {"dstar": "Theorem 5 (dstar)", "anytime": "anytime: stop at will", "exact": "exact"}
    for name, label in labels.items():
        axes.plot(m, classifier_bound(name, m // 20, m, N), label=label, **LINES[name])
    axes.axhline(0.05, color="0.65", linewidth=0.9, label="error among the labels")
    axes.set(xlim=(0, m[-1]), ylim=(0.04, 0.13), axisbelow=True)
    axes.set(xlabel=f"labels, of {N:,} examples", ylabel="bound on the error, at 95%")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid()
    axes.legend()
    figure.savefig(path)


def which_bound(path):
    N = 10_000
    figure = Figure(figsize=(9.6, 4.6), layout="constrained")
    fixed, learnt = figure.subplots(1, 2)

    m = np.arange(200, 9801, 100)
    widths = {name: classifier_bound(name, m // 10, m, N) - 0.1 for name in LINES}
    for name, width in widths.items():
        fixed.plot(m / N, width / widths["exact"], label=name, linewidth=1.8, **LINES[name])
    fixed.set(title="A fixed classifier: lower is better", ylim=(0.9, 3.2), axisbelow=True)
    fixed.set(ylabel="width, over that of the exact bound")
    fixed.grid()

    m, kl = np.meshgrid(np.linspace(200, 9800, 241).round(), np.geomspace(0.5, 1000, 241))
    widths = np.array([tt.risk_bound(0.1, kl=kl, m=m, N=N, divergence=x) - 0.1 for x in GIBBS])
    colours = [LINES[name]["color"] for name in GIBBS]
    shades = {"cmap": ListedColormap(colours), "vmin": 0, "vmax": len(GIBBS) - 1}
    learnt.pcolormesh(m / N, kl, widths.argmin(axis=0), **shades)
    gain = 1 - widths[0] / widths[1:].min(axis=0)
    lines = learnt.contour(m / N, kl, gain, [0.05, 0.1, 0.2], colors="k", linewidths=0.7)
    learnt.clabel(lines, fmt=lambda level: f"by {level:.0%}", fontsize=9)
    learnt.set(title="A posterior: the narrowest bound", yscale="log", ylabel="KL (nats)")
    learnt.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))

    patches = [Patch(color=colour, label=x) for x, colour in zip(GIBBS, colours, strict=True)]
    for axes, handles in ((fixed, fixed.lines), (learnt, patches)):
        axes.set(xlabel="share labelled, m / N")
        axes.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3)
    figure.suptitle(f"N = {N:,}, labelled risk 0.1, δ = 0.05")
    figure.savefig(path, dpi=120)


def divergences(path):
    runpy.run_path(ROOT / "examples" / "paper_figure.py")["draw"]().savefig(path, dpi=100)


def slack(path):
    runpy.run_path(ROOT / "benchmarks" / "slack.py")["main"](path)


def plot_command(*arguments):
    def draw(path):
        if transbound(["plot", *arguments, "--out", str(path)]):
            sys.exit(1)

    return draw


PICTURES = {
    "pool": pool,
    "which-bound": which_bound,
    "bound": plot_command("--divergence", "mixture"),
    "complexity": plot_command("complexity"),
    "divergences": divergences,
    "slack": slack,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PICTURES):
        sys.exit(f"no picture {', '.join(unknown)}; there are {', '.join(PICTURES)}")
    for name in sys.argv[1:] or PICTURES:
        with matplotlib.style.context(["default", STYLE]):
            PICTURES[name](HERE / f"{name}.png")
