"""Certify a random forest in two ways on the paper's data sets: out of bag, and held out.

Prints the bounds beside the true errors, and how often each failed over many samples, as Markdown.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from arff_reader import read_arff
from numpy.typing import NDArray
from paper_datasets import RECIPES, find_files, task_name
from paper_experiment import DELTA, TENTHS, markdown, rounded_up
from sklearn.ensemble import RandomForestClassifier

import transbound_tables as tt
from transbound_tables.sklearn import CertifiedClassifier, certify_forest

Task = tuple[NDArray[np.float64], NDArray[np.int64]]
Results = dict[str, tuple[float, float]]  # for each method, its bound and its model's true error


def run_trial(task: Task, m: int, seed: int, trees: int) -> Results:
    X, truth = task
    labeled = tt.draw_sample(len(X), m, seed=seed)
    forest = RandomForestClassifier(trees, random_state=seed).fit(X[labeled], truth[labeled])
    out_of_bag = certify_forest(forest, X, labeled, truth[labeled], delta=DELTA)

    model = CertifiedClassifier(forest, delta=DELTA, random_state=seed)  # it fits a clone
    model.fit(X, truth[labeled], labeled=labeled)
    return {
        "out of bag": (out_of_bag.bound, np.mean(forest.predict(X) != truth)),
        "held out": (model.certificate_.bound, np.mean(model.transduction_ != truth)),
    }


def load_attributes(name: str, path: Path) -> Task:
    """The paper's two-class task, with a column for each number and each nominal value."""
    columns, recipe = read_arff(path), RECIPES[name]
    names = [attribute.name.lower() for attribute, _ in columns]
    _, classes = columns.pop(names.index("class") if "class" in names else -1)
    wanted = recipe.positive + recipe.negative if recipe.negative else classes
    rows = np.flatnonzero(np.isin(classes, wanted))[: recipe.rows]
    inputs = [
        values if attribute.kind == "numeric" else values[:, None] == np.unique(values)
        for attribute, values in columns
    ]
    return np.column_stack(inputs)[rows], np.isin(classes[rows], recipe.positive).astype(np.int64)


def cells(results: Results) -> dict[str, str]:
    row = {}
    for method, (bound, error) in results.items():
        row[f"bound, {method}"] = f"{rounded_up({method: bound})[method]:.3f}"
        row[f"error, {method}"] = f"{error:.3f}"
    return row


def bounds_table(tasks: dict[str, Task], seed: int, trees: int) -> str:
    rows, trials = [], []
    for name, task in tasks.items():
        N = len(task[1])
        for m in (N * tenths // 10 for tenths in TENTHS):
            trials.append(run_trial(task, m, seed, trees))
            rows.append({"data set": name, "N": N, "m": m} | cells(trials[-1]))
    medians = {key: tuple(np.median([trial[key] for trial in trials], 0)) for key in trials[0]}
    return markdown([*rows, {"data set": "median", "N": "", "m": ""} | cells(medians)])


def violations_table(task: Task, samples: int, seed: int, trees: int) -> str:
    m = len(task[1]) // 10
    trials = [run_trial(task, m, seed + sample, trees) for sample in range(samples)]
    rows = []
    for method in trials[0]:
        bounds, errors = np.transpose([trial[method] for trial in trials])
        row = {"bound": method, "m": m, "violations": np.sum(bounds < errors)}
        rows.append(row | {"least margin": f"{min(bounds - errors):.3f}"})
    return markdown(rows)


def run(options: argparse.Namespace) -> None:
    files = {name: path for name, path in find_files(options.folder).items() if name in RECIPES}
    if (repeated := task_name(options.repeat)) not in files:
        raise ValueError(f"--repeat must be one of the paper's data sets there: {list(files)}")
    if options.samples < 1:
        raise ValueError(f"--samples must be at least 1; got {options.samples}")
    tasks = {name: load_attributes(name, path) for name, path in files.items()}
    print(bounds_table(tasks, options.seed, options.trees), flush=True)
    print(f"Over {options.samples} samples of {repeated}:\n")
    print(violations_table(tasks[repeated], options.samples, options.seed, options.trees), end="")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="holds the .arff or .arff.gz files")
    add("--repeat", metavar="NAME", default="car", help="the data set to sample many times (car)")
    add("--samples", type=int, default=200, help="how many times (200)")
    add("--trees", type=int, default=100, help="in each forest (100)")
    add("--seed", type=int, default=0, help="of the first sample and its forest (0)")
    try:
        run(parser.parse_args(arguments))
    except (ValueError, OSError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
