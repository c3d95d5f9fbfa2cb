"""`transbound plot`: what is drawn, and how it is saved."""

import os
import subprocess
import sys

import numpy as np
import pytest

import transbound_tables as tt
from transbound_tables._cli.program import main
from transbound_tables.report import figures


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def curves(risk=0.2, panel=0, **changes):
    given = {"kl": 5, "N": 500, "delta": 0.05, "side": "upper", "on": "full"} | changes
    axes = figures.bound_figure(risk, table=tt.Table.open(), **given).axes[panel]
    return {
        line.get_label().split()[0]: dict(zip(*line.get_data(), strict=True))
        for line in axes.lines
        if not line.get_label().startswith("_")
    }


def test_the_curves_are_the_bounds():
    drawn = curves()
    assert list(drawn["dstar"]) == list(range(1, 501))
    assert drawn["dstar"][250] == pytest.approx(0.302691, abs=1e-6)
    assert drawn["kl"][250] == pytest.approx(0.316177, abs=1e-6)
    for label, method in [("Theorem", "corollary7a"), ("inductive", "corollary4a")]:
        assert drawn[label][250] == tt.paper_bound(0.2, kl=5, m=250, N=500, method=method)
    assert curves(panel=1)["kl"][250] == pytest.approx(0.116177 / 0.102691, abs=1e-4)


@pytest.mark.parametrize("N", [40, 500, 10**15])
def test_theorem_6_is_drawn_only_where_it_holds(N):
    drawn = [m for m, bound in curves(N=N)["Theorem"].items() if not np.isnan(bound)]
    assert (min(drawn), max(drawn)) == (20, N - 20)
    assert N // 2 in drawn


def test_theorem_6_is_left_out_where_it_never_holds():
    assert set(curves(N=39)) == {"dstar", "kl", "inductive"}


def test_the_options_reach_the_curves():
    given = {"kl": 2, "N": 300, "delta": 0.01, "side": "lower", "on": "unlabeled"}
    drawn = curves(0.4, **given)["dstar"]
    assert max(drawn) == 299
    assert drawn[100] == tt.risk_bound(0.4, m=100, **given, divergence="dstar")


def test_the_colours_are_ln_T():
    figure = figures.complexity_figure(60, tt.Table.open())
    for axes, name in zip(figure.axes, ["dstar", "kl"], strict=False):
        values = axes.collections[0].get_array().reshape(59, 59)
        assert axes.get_title() == name
        assert values[39, 9] == tt.log_complexity(10, 50, divergence=name)
        assert values.count() == 59 * 60 / 2


@pytest.mark.parametrize(
    ("arguments", "path", "start"),
    [
        ("complexity", "complexity.png", b"\x89PNG"),
        ("complexity --N 2 --out a.svg", "a.svg", b"<?xml"),
        ("--N 2 --risk 1 --kl inf --out a.PDF", "a.PDF", b"%PDF"),
    ],
)
@pytest.mark.slow
def test_formats_and_extreme_inputs(arguments, path, start):
    assert main(["plot", *arguments.split()]) == 0
    assert os.listdir() == [path]
    with open(path, "rb") as file:
        assert file.read().startswith(start)


@pytest.mark.slow
def test_no_display_is_needed_whatever_the_backend():
    environment = {key: value for key, value in os.environ.items() if "DISPLAY" not in key}
    command = [sys.executable, "-m", "transbound_tables", "plot"]
    subprocess.run(command, env=environment | {"MPLBACKEND": "TkAgg"}, check=True)
    assert os.listdir() == ["bound.png"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out a.txt", "--out must end in .png, .pdf or .svg"),
        ("--risk 20", "risk must be between 0 and 1; got 20"),
        ("--N 1", "N must be at least 2"),
        ("complexity --N 1e16", "N must be a whole number from 1 to 1e15"),
        ("--out absent/a.svg", "cannot write absent/a.svg: No such file"),
    ],
)
def test_errors_write_nothing(arguments, message, capsys):
    assert main(["plot", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert os.listdir() == []


def test_a_picture_is_replaced_only_on_request_and_only_whole(tmp_path, monkeypatch, capsys):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "bound.png").write_text("old")
    assert main(["plot"]) == 1
    assert "give --out bound.png to replace it" in capsys.readouterr().err
    monkeypatch.setattr(os, "fsync", full_disk)
    assert main(["plot", "--out", "bound.png"]) == 1
    assert "No space left" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_without_matplotlib_the_error_names_the_extra():
    code = (
        "import sys; sys.modules['matplotlib'] = None\n"
        "from transbound_tables._cli.program import main; sys.exit(main(['plot']))"
    )
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (finished.returncode, finished.stderr.count("\n")) == (1, 1)
    assert "transbound-tables[plot]" in finished.stderr
