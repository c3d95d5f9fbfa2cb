"""The pictures of a fixed classifier's bounds, from Python and from the shell."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import transbound_tables as tt
from transbound_tables._cli.program import main
from transbound_tables.plot import groups_figure, labels_figure


@pytest.fixture(autouse=True)
def _in_a_folder_of_certificates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved = certificate().to_dict()
    files = {
        "good": saved,
        "forged": saved | {"bound": 0.01, "upper": 0.01},
        "plain": certificate(groups=None).to_dict(),
        "gibbs": {"kind": "gibbs", "schema_version": 1},
    }
    for name, fields in files.items():
        Path(f"{name}.json").write_text(json.dumps(fields))


def certificate(groups=("a", r"$\oops$"), **options):
    groups = groups and [*np.resize(groups, 295), *["none"] * 5]
    return tt.certify_classifier(
        [0] * 300, range(90), np.arange(90) % 10 < 1, groups=groups, shuffled=True, **options
    )


def curves(*wrong, **options):
    lines = labels_figure(*wrong, **options).axes[0].lines
    return {
        line.get_label().split(":")[0]: dict(zip(*line.get_data(), strict=True)) for line in lines
    }


def test_the_curves_follow_the_labels():
    options = {"N": 900, "delta": 0.1, "side": "lower", "on": "unlabeled"}
    drawn = curves(np.arange(200) % 4 == 3, **options)
    assert list(drawn["exact"]) == list(range(1, 201))
    assert drawn["exact"][99] == tt.error_bound(24, m=99, **options)
    assert drawn["anytime"][100] == tt.error_bound(25, m=100, anytime=True, **options)


def test_the_curves_of_a_plan():
    drawn = curves(N=50_000, error_rate=0.05, m=600, target=0.07)
    assert (max(drawn["exact"]), drawn["exact"][500]) == (600, tt.error_bound(25, m=500, N=50_000))
    assert set(drawn["target 0.07"].values()) == {0.07}
    assert "Only the anytime curve" in labels_figure(N=1, error_rate=0).axes[0].get_title()


@pytest.mark.parametrize(
    "given", [{}, {"wrong": [True], "error_rate": 0.1}, {"wrong": [0.3]}, {"wrong": [True] * 11}]
)
def test_unclear_outcomes_are_refused(given):
    with pytest.raises(ValueError, match=r"give either|list of booleans|at most N"):
        labels_figure(N=10, **given)


def test_the_bars_are_the_intervals():
    found = certificate(side="both")
    bars = [tuple(line.get_xdata()) for line in groups_figure(found).axes[0].lines]
    expected = [(claim.lower, claim.upper) for claim in (found, *found.groups.values())]
    assert [bar for bar in bars if len(bar) == 2] == expected
    assert found.groups["a"].upper < groups_figure(found).axes[0].get_xlim()[1] < 0.5


def test_of_many_groups_the_largest_are_drawn():
    figure = groups_figure(certificate(groups=list(range(100))))
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert (len(names), names[-1]) == (61, "none (0 of 5)")
    assert "the 60 largest of 101" in figure.texts[0].get_text()


@pytest.mark.parametrize("words", ["labels --N 1e12 --error-rate 0.05 --m 50", "groups good.json"])
def test_the_command_writes_the_picture(words):
    assert main(["plot", *words.split()]) == 0
    assert Path(f"{words.split()[0]}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("labels --N 500", "needs --N and --error-rate"),
        ("labels --N 500 --error-rate 5", "error_rate must be between 0 and 1"),
        ("labels --N 500 --error-rate 0.1 --m 501", "m must be at most N"),
        ("labels --N 500 --error-rate 0.1 --kl 3", "--kl cannot go with plot labels"),
        ("--error-rate 0.1", "--error-rate cannot go with plot bound"),
        ("bound picture.png", "reads no file"),
        ("groups", "needs a certificate"),
        ("groups good.json --delta 0.1", "--delta cannot go with plot groups"),
        ("groups forged.json", "does not follow"),
        ("groups plain.json", "has no groups"),
        ("groups gibbs.json", "not the certificate of a fixed model"),
    ],
)
def test_errors_draw_nothing(words, message, capsys):
    before = os.listdir()
    assert main(["plot", *words.split()]) == 1
    assert message in capsys.readouterr().err
    assert os.listdir() == before


@pytest.mark.parametrize("name", ["N", "error_rate", "m", "target", "delta"])
def test_a_picture_takes_one_of_each_number(name):
    numbers = {"N": 10, "error_rate": 0.1, "m": 5, "target": 0.2, "delta": 0.1}
    with pytest.raises(TypeError, match=f"{name} must be one number"):
        labels_figure(**numbers | {name: [numbers[name]] * 2})


def test_masked_outcomes_are_refused():
    with pytest.raises(ValueError, match="masked"):
        labels_figure(np.ma.array([True, False], mask=[True, False]), N=10)


def test_long_names_and_lower_ends_stay_legible():
    paths = [f"{'folder/' * 9}{end}" for end in "ab"]
    figure = groups_figure(certificate(paths, side="lower", on="unlabeled"))
    figure.draw_without_rendering()
    axes = figure.axes[0]
    assert [label.get_text().split()[0][-1] for label in axes.get_yticklabels()[1:3]] == ["a", "b"]
    assert axes.xaxis.label.get_window_extent().x1 <= figure.bbox.x1
    assert axes.get_xlim()[1] < 0.2
