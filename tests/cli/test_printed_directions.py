"""Numbers cross between text and floats on their safe side."""

import csv
import decimal
import json
import re
from fractions import Fraction

import numpy as np
import pytest

import transbound_tables as tt
from transbound_tables._cli.program import main
from transbound_tables.certificates.printing import format_rounded
from transbound_tables.query.theorem5 import Tabulated

NUMBER = r"([\d.]+(?:e-\d+)?)"
PLAN = "plan --risk 0.2 --N 500 --target"
BOUND = "bound --risk 0.2 --kl 5 --m 250 --N 500 --side both"


def test_the_printer_never_rounds_to_nearest():
    assert format_rounded(0.1234561, up=True) == "0.123457"
    assert format_rounded(0.1234569, up=False) == "0.123456"


@pytest.mark.parametrize(
    ("command", "before", "key", "sign"),
    [
        pytest.param("lookup --m 251 --N 503", "ln T <= ", "log_complexity", 1, id="lookup"),
        pytest.param(BOUND, "between ", "lower", -1, id="lower"),
        pytest.param(BOUND, r"between \S+ and ", "upper", 1, id="upper"),
        pytest.param(BOUND, "ln T at most ", "log_complexity", 1, id="log_T"),
        pytest.param(f"{PLAN} 0.35 --kl 5", "its bound is ", "bound", 1, id="m-upper"),
        pytest.param(f"{PLAN} 0.1 --kl 5 --side lower", "its bound is ", "bound", -1, id="m-lower"),
        pytest.param(f"{PLAN} 0.35 --m 250", "KL <= ", "kl", -1, id="kl"),
        pytest.param(f"{PLAN} 0.35 --m 250 --kl 5", "delta >= ", "delta", 1, id="delta"),
    ],
)
def test_the_text_lies_outside_the_number(capsys, command, before, key, sign):
    main([*command.split(), "--json"])
    value = json.loads(capsys.readouterr().out)[key]
    main(command.split())
    text = re.search(before + NUMBER, " ".join(capsys.readouterr().out.split()))[1]
    assert sign * (Fraction(text.rstrip(".")) - Fraction(value)) > 0


@pytest.mark.parametrize(("side", "sign"), [("upper", 1), ("lower", -1)])
def test_the_best_bound_of_a_refusal_is_printed_outwards(side, sign):
    given = {"risk": 0.2, "m": 250, "N": 500, "side": side}
    with pytest.raises(ValueError, match="cannot be reached") as refusal:
        tt.max_kl(0.2, **given)
    text = re.search("best bound is " + NUMBER, str(refusal.value))[1]
    assert sign * (Fraction(text) - Fraction(tt.risk_bound(kl=0, **given))) > 0


@pytest.mark.parametrize(("side", "sign"), [("upper", 1), ("lower", -1)])
def test_a_csv_row_is_bounded_for_its_decimals_and_printed_outwards(
    tmp_path, capsys, monkeypatch, side, sign
):
    """The nearest floats are below 0.3, and above 0.1 and 0.05."""
    calls, bound = [], Tabulated.bound

    def spy(method, problem):
        calls.append((problem, bound(method, problem)))
        return calls[-1][1]

    monkeypatch.setattr(Tabulated, "bound", spy)
    risk = "0.3" if side == "upper" else "0.1"
    rows = "".join(f"{risk},0.3,0.3,0.05,{m},1000\n" for m in range(200, 230))
    (tmp_path / "in.csv").write_text("risk,kl,log_complexity,delta,m,N\n" + rows)
    main(["bound", "--csv", str(tmp_path / "in.csv"), "--side", side, "--divergence", "dstar"])
    printed = [row["bound"] for row in csv.DictReader(capsys.readouterr().out.splitlines())]

    problem, bounds = next(c for c in calls if c[0].side == side and np.size(c[1]) == 30)
    used = {name: Fraction(np.ravel(x)[0].item()) for name, x in problem.numbers().items()}
    assert sign * (used["risk"] - Fraction(risk)) >= 0
    assert min(used["kl"], used["log_complexity"]) >= Fraction("0.3")
    assert used["delta"] <= Fraction("0.05")
    for text, value in zip(printed, bounds.tolist(), strict=True):
        assert sign * (decimal.Decimal(text) - decimal.Decimal(value)) >= 0
