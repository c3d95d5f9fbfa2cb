"""Redraw the manual's pictures: all of them, or those named.

    python docs/images/redraw.py [NAME ...]

A bound has one colour everywhere: its Method's, or the one below.
"""

import runpy
import sys
from functools import partial
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter
from scipy import stats

import transbound_tables as tt
from transbound_tables._cli.program import main as transbound
from transbound_tables.report.figures import LINES as GIBBS_LINES
from transbound_tables.report.figures import STYLE
from transbound_tables.report.pool_figures import COLOURS, groups_figure

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
GIBBS = ("mixture", "kl", "dstar")
LINES = {
    "exact": {"color": COLOURS["exact"]},
    "anytime": {"color": COLOURS["anytime"], "linestyle": (0, (8, 2))},
    "Clopper-Pearson": {"color": "#56B4E9", "linestyle": "-."},
    **{name: dict(zip(("color", "linestyle"), GIBBS_LINES[name], strict=True)) for name in GIBBS},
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
    figure = Figure(figsize=(4.8, 3.2), layout="constrained")
    axes = figure.subplots()
    labels = {"dstar": "Theorem 5 (dstar)", "anytime": "anytime: stop at will", "exact": "exact"}
    for name, label in labels.items():
        axes.plot(m, classifier_bound(name, m // 20, m, N), label=label, **LINES[name])
    axes.axhline(0.05, color="0.65", linewidth=0.9, label="error among the labels")
    axes.set(xlim=(0, m[-1]), ylim=(0.04, 0.12), axisbelow=True)
    axes.set(xlabel=f"labels, of {N:,} examples", ylabel="bound on the error, at 95%")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid()
    axes.legend(frameon=True, edgecolor="none", framealpha=1)
    figure.savefig(path, dpi=220)


def which_bound(path):
    N = 10_000
    figure = Figure(figsize=(9.6, 4.6), layout="constrained")
    fixed, learnt = figure.subplots(1, 2)

    m = np.arange(200, 9801, 100)
    widths = {name: classifier_bound(name, m // 10, m, N) - 0.1 for name in LINES}
    for name, width in widths.items():
        fixed.plot(m / N, width / widths["exact"], label=name, linewidth=1.8, **LINES[name])
    fixed.set(title="A fixed classifier", xlabel="share labelled, m / N", ylim=(0.9, 3.2))
    fixed.set(ylabel="width, over that of the exact bound")

    kl = np.geomspace(0.5, 500, 100)
    bound = partial(tt.risk_bound, 0.1, m=N // 10, N=N)
    widths = {name: bound(kl=kl, divergence=name) - 0.1 for name in GIBBS}
    guessed = np.array([bound(kl=x, divergence="mixture", expect=(0.1, x)) - 0.1 for x in kl])
    for name, width in widths.items():
        learnt.plot(kl, width / widths["dstar"], label=name, linewidth=1.8, **LINES[name])
    colour = LINES["mixture"]["color"]
    learnt.plot(kl, guessed / widths["dstar"], label="mixture, guess right", color=colour)
    learnt.set(title="A posterior, with a tenth labelled", xscale="log", xlabel="KL (nats)")
    learnt.set(ylabel="width, over that of dstar")
    learnt.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))

    for axes, columns in ((fixed, 3), (learnt, 2)):
        axes.set(axisbelow=True)
        axes.grid()
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=columns)
    figure.suptitle(f"N = {N:,}, labelled risk 0.1, δ = 0.05. Lower is better.")
    figure.savefig(path, dpi=120)


def groups(path):
    """The example of guide/pool.md."""
    N = 50_000
    truth = np.resize(["cat", "dog"], N)
    predictions = np.where(np.arange(N) % 20 == 0, "dog", truth)
    region = np.repeat(["north", "south"], [40_000, 10_000])
    rows = tt.draw_sample(N, 864, seed=1)
    options = {"seed": 1, "groups": region, "per_class": True}
    groups_figure(tt.certify_classifier(predictions, rows, truth[rows], **options)).savefig(path)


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
    "groups": groups,
    "labels": plot_command("labels", "--N", "50000", "--error-rate", "0.05", "--target", "0.07"),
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
