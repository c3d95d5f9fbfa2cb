"""Hold certificates against the truth on fully labelled pools, beside intervals with no guarantee.

    python spend_fewer_labels.py FOLDER [mean gain guided] [--runs 300]

docs/reference/pools.md describes the files in FOLDER. The rival ppi_py is `pip install ppi-python`.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import transbound_tables as tt

try:
    from ppi_py import ppi_mean_ci
except ImportError:
    ppi_mean_ci = None

Z = 1.959964  # of a normal interval at 95%


def read(folder, name):
    return np.genfromtxt(folder / f"{name}.csv.gz", delimiter=",", names=True)


def normal(values, guesses, guess_mean, N):
    """The regression estimate with its plug-in variance, and the factor for a finite pool."""
    slope = np.cov(values, guesses)[0, 1] / np.var(guesses, ddof=1) if np.ptp(guesses) else 0
    rest, m = values - slope * (guesses - guess_mean), len(values)
    half = Z * rest.std(ddof=1) * np.sqrt((1 - m / N) / m)
    return rest.mean() - half, rest.mean() + half


def rivals(values, guess, rows):
    ppi = (np.nan, np.nan)
    if ppi_mean_ci:
        unlabelled = np.delete(guess, rows)
        tuning = None if np.ptp(guess) else 0
        ppi = np.ravel(ppi_mean_ci(values[rows], guess[rows], unlabelled, alpha=0.05, lam=tuning))
    return normal(values[rows], guess[rows], guess.mean(), len(values)), ppi


def summary(intervals, truth):
    """For each method, its mean half-width and how often it held."""
    for lower, upper in np.transpose(intervals, (1, 2, 0)):
        held = np.mean((lower <= truth) & (truth <= upper))
        yield (
            "not installed"
            if np.isnan(lower[0])
            else f"±{np.mean(upper - lower) / 2:#.3g}, {held:.1%}"
        )


def mean(folder, runs):
    yield "mean of", "labels", "ours, no guess", "ours", "normal", "ppi_py"
    relevance, imdb, mnist = (read(folder, name) for name in ("relevance", "imdb", "mnist"))
    errors = (mnist["prediction"] != mnist["label"]).astype(float)
    for name, values, guess, top, sizes in (
        ("relevance, 0 to 3", relevance["label"], relevance["judge"], 3, (100, 400, 1500)),
        ("imdb, positive", imdb["label"], imdb["score"], 1, (400, 2000)),
        ("mnist, errors", errors, 1 - mnist["confidence"], 1, (200,)),
    ):
        for m in sizes:
            intervals = []
            for seed in range(runs):
                sample = tt.Sample.uniform(len(values), m, seed=seed)
                labels = values[sample.rows]
                ours = [
                    tt.certify_rate(sample, labels, guess=g)
                    if top == 1
                    else tt.certify_mean(sample, labels, between=(0, top), guess=g)
                    for g in (None, guess)
                ]
                ends = [(found.lower, found.upper) for found in ours]
                intervals.append([*ends, *rivals(values, guess, sample.rows)])
            yield name, f"{m:,}", *summary(intervals, values.mean())


def gain(folder, runs):
    """The model of imdb against itself at other thresholds, in points of accuracy."""
    yield "threshold", "differ on", "true gain", "two bounds", "ours", "normal", "ppi_py"
    imdb = read(folder, "imdb")
    truth, N = imdb["label"], len(imdb)
    for threshold in (0.1, 0.8, 0.97):
        models = {"new": imdb["prediction"], "old": (imdb["score"] > threshold).astype(float)}
        differing = np.flatnonzero(models["new"] != models["old"])
        signs = np.where(models["new"] == truth, 1.0, -1.0)[differing]
        share, intervals = len(differing) / N, []
        for seed in range(runs):
            sample = tt.Sample.disagreements(models, 200, seed=seed)
            ours = tt.compare_classifiers(models, sample, truth[sample.rows]).gain(
                "new", over="old"
            )
            uniform = tt.Sample.uniform(N, 200, seed=seed)
            new, old = (
                tt.certify_rate(uniform, (model == truth)[uniform.rows], delta=0.025)
                for model in models.values()
            )
            others = rivals(signs, np.zeros(len(signs)), np.searchsorted(differing, sample.rows))
            separate = new.lower - old.upper, new.upper - old.lower
            intervals.append([separate, (ours.lower, ours.upper), *share * np.array(others)])
        true_gain = 100 * share * signs.mean()
        found = summary(100 * np.array(intervals), true_gain)
        yield str(threshold), f"{share:.1%}", f"{true_gain:.2f}", *found


def guided(folder, runs):
    """The bound's mean excess over the true error, and how often it held."""
    yield (
        "pool",
        "labels",
        "uniform",
        "guided",
        "constant",
        "shuffled",
        "reversed",
        "errors planted",
    )
    for name in ("cifar10", "imdb", "mnist"):
        pool = read(folder, name)
        predictions, truth, confidence = pool["prediction"], pool["label"], pool["confidence"]
        ranks = confidence.argsort(kind="stable").argsort()
        # As many errors again, on the rows that get the fewest labels.
        planted = ranks >= len(ranks) - np.sum(predictions != truth)
        cases = [
            (None, truth),
            (confidence, truth),
            (np.full(len(truth), 0.9), truth),
            (np.random.RandomState(0).permutation(confidence), truth),
            (np.sort(confidence)[::-1][ranks], truth),
            (confidence, np.where(planted, predictions == 0, truth)),
        ]
        for m in (500, 2000):
            yield name, f"{m:,}", *(excess(predictions, *case, m, runs) for case in cases)


def excess(predictions, confidence, truth, m, runs):
    found = []
    for seed in range(runs):
        if confidence is None:
            sample = tt.Sample.uniform(len(truth), m, seed=seed)
        else:
            sample = tt.Sample.guided(confidence, m, seed=seed)
        found.append(tt.certify_classifier(predictions, sample, truth[sample.rows]))
    held = np.mean([each.bound >= np.mean(predictions != truth) for each in found])
    # The estimate has the true error as its mean, and takes most of the noise with it.
    return f"{np.mean([each.bound - each.estimate for each in found]):#.3g}, {held:.0%}"


JOBS = {"mean": mean, "gain": gain, "guided": guided}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--runs", type=int, default=300, help="seeds for each cell")
    options = parser.parse_args(arguments)
    if options.runs < 1 or set(options.jobs) - set(JOBS):
        parser.error(f"needs at least one run, and jobs among {', '.join(JOBS)}")
    if not ppi_mean_ci:
        print("For the column of ppi_py: pip install ppi-python", file=sys.stderr)
    try:
        for job in options.jobs or JOBS:
            for line, row in enumerate(JOBS[job](options.folder, options.runs)):
                print(f"| {' | '.join(row)} |", flush=True)
                if not line:
                    print("|---" * len(row) + "|")
            print()
    except (OSError, EOFError, ValueError) as error:
        parser.exit(1, f"{parser.prog}: error: {error}\n")


if __name__ == "__main__":
    main()
