"""A pool for every question, with the shell's words and Python's calls for each design."""

import json
import shlex

import numpy as np
import pytest

import transbound_tables as tt
from labelling import load, save
from transbound_tables._cli.program import main

N, M, SEED = 600, 80, 3
_random = np.random.default_rng(0)
GRADE = _random.integers(2, 11, N) / 2
JUDGE = (GRADE + _random.normal(0, 0.5, N)).round(6)
GOOD = GRADE > 2
FLAG = JUDGE > 2.5
TRUTH = _random.choice(["cat", "dog", "ox"], N)
OLD, NEW = (np.where(_random.random(N) < wrong, "cat", TRUTH) for wrong in (0.4, 0.05))
SURE = np.where(OLD == "cat", 0.6, 0.97) - _random.random(N).round(5) / 10
SITE = _random.choice(["south", "north"], N)
COLUMNS = {"text": np.char.add("note ", np.arange(N).astype(str)), "prediction": OLD, "new": NEW}
COLUMNS |= {"judge": JUDGE, "flag": FLAG, "sure": SURE, "site": SITE}
POOL = [{title: cells[row].item() for title, cells in COLUMNS.items()} for row in range(N)]
MODELS = {"prediction": OLD, "new": NEW}

UNIFORM = tt.Sample.uniform(N, M, seed=SEED)


def _error(sample, labels):
    return tt.certify_classifier(OLD, sample, labels)


def _mean(**keywords):
    return lambda sample, labels: tt.certify_mean(sample, labels, between=(1, 5), **keywords)


# The options of `sample`, those of `certify`, the truth, and the same in Python.
CASES = {
    "error": (f"--m {M}", "", TRUTH, UNIFORM, _error),
    "mean": (f"--m {M}", "--mean --between 1 5", GRADE, UNIFORM, _mean()),
    "late guess": (
        f"--m {M}", "--mean --between 1 5 --guess judge", GRADE, UNIFORM, _mean(guess=JUDGE),
    ),
    "stamped guess": (
        f"--m {M} --guess judge --anytime", "--mean --between 1 5 --side lower", GRADE, UNIFORM,
        _mean(guess=JUDGE, guess_came_first=True, anytime=True, side="lower"),
    ),
    "rate": (
        f"--m {M} --guess flag", "--rate --delta 0.1", GOOD, UNIFORM,
        lambda *given: tt.certify_rate(*given, guess=FLAG, guess_came_first=True, delta=0.1),
    ),
    "strata": (
        f"--m {M} --strata prediction", "", TRUTH, tt.Sample.stratified(OLD, M, seed=SEED), _error,
    ),
    "counts": (
        "--counts south=50 north=9 --strata site", "--rate", GOOD,
        tt.Sample.stratified(SITE, {"south": 50, "north": 9}, seed=SEED), tt.certify_rate,
    ),
    "guided": (f"--m {M} --guided sure", "", TRUTH, tt.Sample.guided(SURE, M, seed=SEED), _error),
    "detector": (
        f"--m {M} --detector flag", "", GOOD, tt.Sample.for_detector(FLAG, M, seed=SEED),
        lambda *given: tt.certify_detector(FLAG, *given),
    ),
    "models": (
        f"--m {M} --models prediction new", "--baseline prediction", TRUTH,
        tt.Sample.disagreements(MODELS, M, seed=SEED),
        lambda *given: tt.compare_classifiers(MODELS, *given, baseline="prediction"),
    ),
    "uniform models": (
        f"--m {M}", "--models prediction new", TRUTH, UNIFORM,
        lambda *given: tt.compare_classifiers(MODELS, *given),
    ),
}  # fmt: skip


def in_python(case):
    *_, truth, sample, call = CASES[case]
    return call(sample, truth[sample.rows])


def bare(saved):
    return {key: x for key, x in saved.items() if key not in ("data", "unverified")}


class Shell:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, command, status=0):
        self._capsys.readouterr()
        returned = main(shlex.split(command))
        out, self.notes = self._capsys.readouterr()
        assert returned == status, self.notes
        if status == 1:
            assert (out, self.notes.count("\n")) == ("", 1)
            return self.notes
        return json.loads(out) if "--json" in command else " ".join(out.split())

    def label(self, case, pool="pool.csv", labels="labels.csv", spell=lambda value: value):
        """Draws and labels. Gives the command that certifies."""
        drawing, asking, truth, *_ = CASES[case]
        self(f"sample {pool} --seed {SEED} --out {labels} {drawing}")
        rows = load(labels)
        save(labels, [row | {"label": spell(truth[int(row["row"])].item())} for row in rows])
        return f"certify {pool} --labels {labels} {asking}"


@pytest.fixture(name="shell")
def shell_fixture(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save("pool.csv", POOL)
    return Shell(capsys)
