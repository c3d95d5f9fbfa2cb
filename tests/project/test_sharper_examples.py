"""The mixture bound, the margin bound and the fitted posterior in the scripts of examples/."""

import importlib
import runpy

import numpy as np
import pytest

from conftest import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _examples(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")


def cells(markdown):
    lines = [line[2:-2].split(" | ") for line in markdown.splitlines()]
    return [dict(zip(lines[0], row, strict=True)) for row in lines[2:]]


def test_the_margin_bound_of_the_short_example_beats_the_papers():
    pytest.importorskip("sklearn")
    names = runpy.run_path(str(ROOT / "examples" / "certify_boosting.py"))
    assert names["vote_risk"] < names["margin"].bound < 0.6 * names["certificate"].vote_bound


def joined(tables):
    parts = zip(*map(cells, tables.split("\n\n")), strict=True)
    return [gibbs | vote | sizes for gibbs, vote, sizes in parts]


def test_the_sharper_bounds_stand_beside_the_papers():
    experiment = importlib.import_module("paper_experiment")
    inputs = np.random.default_rng(0).normal(size=(2, 400))
    stumps = importlib.import_module("stumps").stump_predictions(inputs)
    task = experiment.Task("plane", stumps, 2 * inputs[0] > inputs[1])
    *rows, median = joined(experiment.table_one([task], seed=0, sharper=True))
    for row, papers in zip(rows, joined(experiment.table_one([task], seed=0)), strict=True):
        assert papers.items() < row.items()
        assert float(row["Gibbs Z"]) < float(row["mixture"]) < float(row["Thm 5 dstar"])
        assert float(row["vote Z"]) < float(row["margin"]) < float(row["twice"])
        assert float(row["fitted Z"]) < float(row["fitted margin"]) < float(row["margin"])
    middle = np.mean([float(row["margin"]) for row in rows])
    assert float(median["margin"]) == pytest.approx(middle, abs=0.001)
    failures = cells(experiment.failure_table(task, splits=2, seed=0, sharper=True))
    counts = {row["bound"]: row["failures, m = 40"] for row in failures}
    assert counts["mixture"] == counts["margin"] == "0"
