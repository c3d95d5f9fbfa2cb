"""Hold the bounds for samples by strata against the truth, on pools that are fully labelled.

python examples/strata_coverage.py FOLDER [--runs 400]

FOLDER has files NAME.csv.gz with the columns `label`, `prediction` and `confidence`. Each pool is
tried as it is, and with further errors planted in the stratum that gets the fewest labels.
"""

import argparse
import csv
import functools
import gzip
from pathlib import Path

import numpy as np

import transbound_tables as tt


def try_strata(strata, wrong, m, runs):
    """The true error, the mean upper bound, and how often that misses. Only counts matter."""
    sizes, errors = np.bincount(strata), np.bincount(strata, wrong).astype(int)
    bound = functools.cache(lambda *seen: tt.stratified_bound(seen, m=m, N=sizes))
    samples = np.random.default_rng(0).hypergeometric(errors, sizes - errors, m, (runs, len(m)))
    bounds = np.array([bound(*seen) for seen in samples])
    missed = np.mean(bounds < wrong.mean())
    return f"error {wrong.mean():.4f}, mean bound {bounds.mean():.4f}, missed {missed:.1%}"


def try_detector(flagged, positive, m, runs):
    hits, misses = np.sum(flagged & positive), np.sum(~flagged & positive)
    truth = np.array([hits / flagged.sum(), hits / (hits + misses)])
    bounds, missed = [], 0
    for seed in range(runs):
        sample = tt.Sample.for_detector(flagged, m, seed=seed)
        found = tt.certify_detector(flagged, sample, positive[sample.rows])
        bounds.append([found.precision.lower, found.recall.lower])
        missed += (bounds[-1] > truth).any() or found.missed.upper < misses
    return (
        f"precision and recall {truth.round(3)}, mean bounds {np.mean(bounds, axis=0).round(3)}, "
        f"missed {missed / runs:.1%}"
    )


def planted(marked, among, share):
    """Also mark this share of the rows `among`."""
    return marked | (among & (np.random.default_rng(1).random(len(marked)) < share))


def try_pool(label, prediction, confidence, runs):
    wrong, rank = label != prediction, np.argsort(np.argsort(confidence)) / len(label)
    for strata, m in [
        (np.digitize(rank, [0.1, 0.3]), [250, 200, 50]),
        ((rank * 10).astype(int), [150, 100] + [40] * 7 + [10]),
    ]:
        for share in (0, 0.05, 0.3):
            errors = planted(wrong, strata == len(m) - 1, share)
            print(f"  {len(m)} strata, {share:.0%} planted: {try_strata(strata, errors, m, runs)}")
    # One class is made rare, by taking the rows of the others ten times.
    target = np.unique(label)[:4][-1]
    repeats = np.where(label == target, 1, 10)
    flagged, positive = (np.repeat(column == target, repeats) for column in (prediction, label))
    for share in (0, 0.005):
        found = try_detector(flagged, planted(positive, ~flagged, share), 2_000, runs)
        print(f"  detector of class {target}, {share:.1%} planted: {found}")


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=400)
    options = parser.parse_args(argv)
    paths = sorted(options.folder.glob("*.csv.gz"))
    if not paths:
        parser.error(f"{options.folder} has no file NAME.csv.gz")
    for path in paths:
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            pool = {title: np.array(cells) for title, *cells in zip(*csv.reader(file), strict=True)}
        if not {"label", "prediction", "confidence"} <= pool.keys():
            print(f"{path.name}: passed over, as it lacks a column")
            continue
        print(path.name, flush=True)
        try_pool(pool["label"], pool["prediction"], pool["confidence"].astype(float), options.runs)


if __name__ == "__main__":
    main()
