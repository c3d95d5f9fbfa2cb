"""A new bound is one file: the one in docs/architecture.md reaches every entry point."""

import json
import math
import re
import sys

import numpy as np
import pytest

import transbound_tables as tt
from conftest import ROOT
from transbound_tables._cli.program import main
from transbound_tables._methods import catalog, registry

GIVEN = {"kl": 5, "m": 250, "N": 500, "divergence": "hoeffding"}
OPTIONS = "--risk 0.2 --kl 5 --m 250 --N 500 --divergence hoeffding"


def expected(kl=5, m=250, delta=0.05):
    rate = 8 / math.sqrt(m)
    return 0.2 + (kl - math.log(delta)) / (rate * m) + rate / 8


@pytest.fixture(autouse=True)
def toy_method(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    (tmp_path / "hoeffding.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    monkeypatch.setattr(catalog, "__path__", [*catalog.__path__, str(tmp_path)])
    monkeypatch.setattr(registry, "_found", {})
    monkeypatch.chdir(tmp_path)
    registry.names.cache_clear()
    yield
    registry.names.cache_clear()
    sys.modules.pop(f"{catalog.__name__}.hoeffding", None)


def output(command, capsys):
    assert main(command.split()) == 0
    return capsys.readouterr().out


def test_bounds():
    assert tt.risk_bound(0.2, **GIVEN) == pytest.approx(expected())
    assert tt.twice_gibbs_bound([0.2], **GIVEN) == pytest.approx([2 * expected()])
    with pytest.raises(ValueError, match="table cannot go with divergence='hoeffding'"):
        tt.risk_bound(0.2, **GIVEN, table=tt.Table.open())
    with pytest.raises(ValueError, match="has no gradient"):
        tt.risk_bound_gradient(0.2, **GIVEN)
    with pytest.raises(ValueError, match=r"one of .*'hoeffding'"):
        tt.risk_bound(0.2, **GIVEN | {"divergence": "hoefding"})


def test_certificates_split_delta_and_cite_it():
    one, both = tt.certify(0.2, **GIVEN), tt.certify(0.2, **GIVEN, side="both")
    assert (one.lower, one.upper) == pytest.approx((0.1, expected()))
    assert both.upper == pytest.approx(expected(delta=0.025))
    assert (one.method, one.log_complexity) == ("hoeffding", None)
    assert "(Hoeffding, 1963, with labelled risk 0.2, KL 5.0, divergence hoeffding)" in str(one)
    found = tt.certify_ensemble([[0]] * 9, range(5), [0] * 5, posterior=[1], divergence="hoeffding")
    assert found.gibbs.method == "hoeffding"


@pytest.mark.parametrize("on", ["full", "unlabeled"])
def test_planning(on):
    given = {"kl": 5, "N": 10**5, "divergence": "hoeffding", "on": on}
    scan = tt.risk_bound(0.2, m=np.arange(1, 10**5), **given)
    for target in (0.3, 0.2171, scan.min()):
        assert tt.required_m(target, risk=0.2, **given) == 1 + np.argmax(scan <= target)
    sizes = {"risk": 0.2, "m": 250, "N": 500, "divergence": "hoeffding"}
    assert tt.max_kl(expected(kl=7), **sizes) == pytest.approx(7)
    assert tt.min_delta(expected(delta=0.01), kl=5, **sizes) == pytest.approx(0.01)


def test_commands(tmp_path, capsys):
    saved = json.loads(output(f"bound {OPTIONS} --json", capsys))
    for change, status in (({}, 0), ({"bound": saved["bound"] - 1e-12}, 1)):
        (tmp_path / "saved.json").write_text(json.dumps(saved | change))
        assert main(["check", "saved.json"]) == status
    (tmp_path / "runs.csv").write_text("risk,kl,m,N,divergence\n0.2,5,250,500,hoeffding\n")
    *_, bound, source = output("bound --csv runs.csv", capsys).strip().split(",")
    assert (float(bound), source) == (pytest.approx(expected()), "hoeffding")
    output("plot --divergence hoeffding --out toy.svg", capsys)
    assert "hoeffding" in (tmp_path / "toy.svg").read_text("utf-8")
