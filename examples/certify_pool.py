"""Certify a model from a sample of a fully labelled pool, then reveal the truth.

    python certify_pool.py POOL.csv [POOL.csv.gz ...] [--m 500 2000] [--seed 1]

Each file has the columns `prediction` and `label`. It needs SciPy, for the comparison.
"""

import argparse
import csv
import gzip
from bisect import bisect_left
from pathlib import Path

import numpy as np
from scipy import stats

import transbound_tables as tt

HEADER = "pool", "N", "labels", "errors seen", "bound", "true error"
RIVALS = "Clopper-Pearson", "Theorem 5"


def read_pool(path):
    with (gzip.open if path.suffix.lower() == ".gz" else open)(
        path, "rt", encoding="utf-8-sig", newline=""
    ) as file:
        rows = csv.DictReader(file, restval="")
        if not {"prediction", "label"} <= set(rows.fieldnames or ()):
            raise ValueError("it needs the columns prediction and label")
        return (
            np.array([(row["prediction"], row["label"]) for row in rows], object).reshape(-1, 2).T
        )


def certify(predictions, truth, m, seed, delta):
    """The whole path. Only the sample's labels are used: those that one would pay for."""
    sample = tt.Sample.uniform(len(predictions), m, seed=seed)
    return tt.certify_classifier(predictions, sample, truth[sample.rows], delta=delta)


def labels_for_rivals(certificate):
    """The labels with which each rival reaches the same bound, if it sees the same error rate."""
    rate, N, delta = certificate.errors / certificate.m, certificate.N, certificate.delta

    def clopper_pearson_reaches(m):
        return stats.beta.isf(delta, rate * m + 1, (1 - rate) * m) <= certificate.bound

    if certificate.bound == 1:
        return 1, 1
    # Labelling the whole pool gives the truth, so no rival is charged more than N.
    return (
        bisect_left(range(N), True, lo=1, key=clopper_pearson_reaches),
        tt.required_m(certificate.bound, risk=rate, kl=0, N=N, delta=delta),
    )


def table_row(name, certificate, true_error):
    m = certificate.m
    saved = [f"{needed - m:,} of {needed:,}" for needed in labels_for_rivals(certificate)]
    bound = f"{certificate:.4g}"
    counts = (f"{count:,}" for count in (certificate.N, m, certificate.errors))
    return name, *counts, bound, f"{true_error:.4g}", *saved


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pools", nargs="+", type=Path, metavar="POOL")
    parser.add_argument("--m", nargs="+", type=int, default=[500], help="numbers of labels")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--delta", type=float, default=0.05)
    options = parser.parse_args(arguments)

    rows = [(*HEADER, *(f"saved against {rival}" for rival in RIVALS)), ("---", *["---:"] * 7)]
    for path in options.pools:
        try:
            predictions, truth = read_pool(path)
            # With every label the certificate is the truth, and every label has been checked.
            whole = tt.certify_classifier(predictions, np.arange(len(truth)), truth)
            if whole.doubtful:
                raise ValueError(
                    f"labels in doubt hide the truth: {list(whole.doubtful_labels)[:5]}"
                )
            for m in options.m:
                certificate = certify(predictions, truth, m, options.seed, options.delta)
                rows.append(table_row(path.name.split(".")[0], certificate, whole.errors / whole.N))
        except (OSError, EOFError, ValueError) as error:
            parser.exit(1, f"{parser.prog}: error: {path}: {error}\n")
    for row in rows:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
