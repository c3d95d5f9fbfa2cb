"""Rerun the experiment of Bégin, Germain, Laviolette and Roy (2014) on a folder of ARFF files.

Prints the paper's Table 1, and how often each bound failed over many splits, as Markdown.
With --sharper, the mixture bound, the margin bound and a fitted posterior stand beside them.
"""

from __future__ import annotations

import argparse
import math
import re
import statistics
import sys
from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray
from paper_datasets import RECIPES, Task, find_files, load_task, task_name
from stumps import boost, risks

import transbound_tables as tt

DELTA = 0.05
TENTHS = (1, 5)
# The Markdown in a page between these two lines is ours to replace.
RESULTS = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)


class Setting(TypedDict):
    kl: float
    m: int
    N: int
    delta: float


class Trial(NamedTuple):
    kl: float
    gibbs_sample: float
    gibbs_full: float
    gibbs_bounds: dict[str, float]
    vote_sample: float
    vote_full: float
    vote_bounds: dict[str, float]


def split(task: Task, m: int, seed: int) -> NDArray[np.int64]:
    """By RandomState, whose stream NumPy promises never to change."""
    return np.random.RandomState(seed).permutation(len(task.labels))[:m]


def run_trial(task: Task, m: int, seed: int, sharper: bool = False) -> Trial:
    """One split. As in the paper, each bound has the whole of delta."""
    _, predictions, labels = task
    labeled = split(task, m, seed)
    posterior = boost(predictions[labeled], labels[labeled])
    found = tt.certify_ensemble(
        predictions,
        labeled,
        labels[labeled],
        posterior=posterior,
        delta=DELTA,
        second_order=False,
        divergence="dstar",
    )
    assert found.c_bound is not None
    given: Setting = {"kl": found.kl, "m": m, "N": len(labels), "delta": DELTA}
    gibbs_full, vote_full = risks(predictions, labels, posterior)
    trial = Trial(
        kl=found.kl,
        gibbs_sample=found.risk,
        gibbs_full=gibbs_full,
        gibbs_bounds={
            "Cor. 7(b)": tt.paper_bound(found.risk, method="corollary7b", **given),
            "Derbeko": tt.paper_bound(found.risk, method="derbeko", **given),
            "Thm 5 kl": tt.risk_bound(found.risk, divergence="kl", **given),
            "Thm 5 dstar": found.gibbs_bound,
        },
        vote_sample=risks(predictions[labeled], labels[labeled], posterior)[1],
        vote_full=vote_full,
        vote_bounds={
            "twice": found.twice_gibbs_bound,
            "C-bound": found.c_bound,
            "second order": tt.second_order_bound(found.joint_error, divergence="dstar", **given),
        },
    )
    if sharper:
        trial.gibbs_bounds["mixture"] = tt.risk_bound(found.risk, divergence="mixture", **given)
        trial.vote_bounds["margin"] = tt.certify_vote(
            predictions, labeled, labels[labeled], posterior=posterior, delta=DELTA
        ).bound
    return trial


def fitted_columns(task: Task, m: int, seed: int) -> dict[str, float]:
    """The true risk and the margin bound of the vote that `fit_posterior` weighs."""
    labeled = split(task, m, seed)
    given = (task.predictions, labeled, task.labels[labeled])
    posterior = tt.fit_posterior(*given, delta=DELTA)
    bound = tt.certify_vote(*given, posterior=posterior, delta=DELTA).bound
    true_risk = risks(task.predictions, task.labels, posterior)[1]
    return {"fitted Z": true_risk, **rounded_up({"fitted margin": bound})}


def sample_sizes(task: Task) -> list[int]:
    return [len(task.labels) * tenths // 10 for tenths in TENTHS]


def rounded_up(bounds: dict[str, float]) -> dict[str, float]:
    return {name: math.ceil(Fraction(bound) * 1000) / 1000 for name, bound in bounds.items()}


def table_one(tasks: Iterable[Task], seed: int, sharper: bool = False) -> str:
    rows, results = [], []
    for task in tasks:
        for m in sample_sizes(task):
            trial = run_trial(task, m, seed, sharper)
            measured = {
                "Gibbs S": trial.gibbs_sample,
                "Gibbs Z": trial.gibbs_full,
                **rounded_up(trial.gibbs_bounds),
                "vote S": trial.vote_sample,
                "vote Z": trial.vote_full,
                **rounded_up(trial.vote_bounds),
                **(fitted_columns(task, m, seed) if sharper else {}),
            }
            results.append(measured)
            row = {"data set": task.name, "m": m, "N": len(task.labels), "KL": f"{trial.kl:.2f}"}
            rows.append(row | {name: f"{value:.3f}" for name, value in measured.items()})
    if sharper:
        medians = {name: statistics.median(row[name] for row in results) for name in results[0]}
        row = dict.fromkeys(rows[0], "") | {"data set": "median"}
        rows.append(row | {name: f"{value:.3f}" for name, value in medians.items()})
    return in_three_parts(rows)


def in_three_parts(rows: Sequence[dict[str, object]]) -> str:
    """The Gibbs risk, the vote, and the rest: one table would be too wide for a page."""
    names = list(rows[0])
    gibbs, vote = names.index("Gibbs S"), names.index("vote S")
    fitted = names.index("fitted Z") if "fitted Z" in names else len(names)
    parts = names[gibbs:vote], names[vote:fitted], ["N", "KL", *names[fitted:]]
    return "\n".join(
        markdown([{name: row[name] for name in ("data set", "m", *part)} for row in rows])
        for part in parts
    )


def failure_table(task: Task, splits: int, seed: int, sharper: bool = False) -> str:
    rows: dict[str, dict[str, object]] = {}
    for m in sample_sizes(task):
        slacks: dict[str, list[float]] = {}
        for repeat in range(splits):
            trial = run_trial(task, m, seed + repeat, sharper)
            for name, bound in trial.gibbs_bounds.items():
                slacks.setdefault(name, []).append(bound - trial.gibbs_full)
            for name, bound in trial.vote_bounds.items():
                slacks.setdefault(name, []).append(bound - trial.vote_full)
        for name, values in slacks.items():
            row = rows.setdefault(name, {"bound": name})
            row[f"failures, m = {m}"] = sum(slack < 0 for slack in values)
            row[f"least slack, m = {m}"] = f"{min(values):.3f}"
    return markdown(list(rows.values()))


def markdown(rows: Sequence[dict[str, object]]) -> str:
    lines = [list(rows[0]), ["---"] + ["--:"] * (len(rows[0]) - 1), *map(dict.values, rows)]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def report(folder: Path, repeat: str | None, splits: int, seed: int, sharper: bool = False) -> str:
    files = find_files(folder)
    repeated = task_name(repeat or ("letter" if "letter" in files else min(files)))
    if repeated not in files:
        raise ValueError(f"--repeat must be one of {', '.join(files)}; got {repeat!r}")
    if absent := [name for name in RECIPES if name not in files]:
        print(f"{folder} lacks the paper's {', '.join(absent)}", file=sys.stderr)
    tasks = {name: load_task(name, path) for name, path in files.items()}
    return (
        f"{table_one(tasks.values(), seed, sharper)}\n"
        f"Over {splits} random splits of {repeated}, where delta = {DELTA} allows each bound "
        f"{DELTA * splits:g} failures on average:\n\n"
        f"{failure_table(tasks[repeated], splits, seed, sharper)}"
    )


def read_page(page: Path) -> str:
    text = page.read_text(encoding="utf-8")
    if not RESULTS.search(text):
        raise ValueError(f"{page} lacks the lines <!-- results --> and <!-- end of results -->")
    return text


def run(options: argparse.Namespace) -> None:
    if options.splits < 1 or options.seed < 0:
        raise ValueError(
            "--splits must be at least 1 and --seed at least 0; "
            f"got {options.splits} and {options.seed}"
        )
    if options.page:
        read_page(options.page)  # fail before the work, not after it
    if options.figure and not options.figure.parent.is_dir():
        raise ValueError(f"--figure: there is no folder {options.figure.parent}")
    results = report(options.folder, options.repeat, options.splits, options.seed, options.sharper)
    print(results, end="")
    if options.page:
        draft = options.page.with_name(f"{options.page.name}.partial")
        draft.write_text(RESULTS.sub(lambda _: f"\n{results}\n", read_page(options.page)), "utf-8")
        draft.replace(options.page)
    if options.figure:
        import paper_figure  # needs Matplotlib and the generator, which the tables do not

        paper_figure.draw().savefig(options.figure, dpi=100)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="holds the .arff or .arff.gz files")
    add("--figure", type=Path, metavar="FILE", help="also draw the D-functions, as PNG, SVG or PDF")
    add("--page", type=Path, metavar="FILE", help="also replace the results in this Markdown page")
    add("--repeat", metavar="NAME", help="the data set to split many times (letter, or the first)")
    add("--sharper", action="store_true", help="add the mixture and margin bounds, and medians")
    add("--splits", type=int, default=200, help="how many times (200)")
    add("--seed", type=int, default=0, help="of the first split (0)")
    try:
        run(parser.parse_args(arguments))
    except (ValueError, OSError, ModuleNotFoundError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
