"""The two `compare` commands."""

import json

import pytest

import transbound_tables as tt
from transbound_generator import exact_log_complexity, inductive_log_complexity
from transbound_generator._cli import compare as _compare_command
from transbound_tables._cli import compare as _compare
from transbound_tables._cli.command import Parser

INPUTS = "--risk 0.2 --kl 5 --m 50 --N 120"
GIVEN = {"kl": 5, "m": 50, "N": 120}


@pytest.fixture
def compare(capsys):
    def run(words, module=_compare):
        parser = Parser(prog="compare")
        module.add_arguments(parser)
        parser.set_defaults(run=module.run)
        try:
            status = parser.run(words.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def rows(result):
    status, out, err = result
    assert (status, err) == (0, "")
    return {(row["method"], row["divergence"]): row for row in json.loads(out)["bounds"]}


def test_the_generators_command_gives_every_bound(compare):
    found = rows(compare(f"{INPUTS} --json", _compare_command))
    assert len(found) == 14
    for (method, name), row in found.items():
        given = GIVEN | {"divergence": name}
        if name not in (None, "kl", "dstar"):
            given["log_complexity"] = (
                exact_log_complexity(50, 120, divergence=name)
                if method == "theorem5"
                else inductive_log_complexity(50, divergence=name)
            )
        if method == "theorem5":
            assert row["bound"] == tt.risk_bound(0.2, **given)
        else:
            assert row["bound"] == tt.paper_bound(0.2, **given, method=method)


@pytest.mark.parametrize(("side", "sign"), [("upper", 1), ("lower", -1)])
def test_text_rounds_to_the_safe_side_and_warns(compare, side, sign):
    words = f"--risk 0.45 --kl 1 --m 250 --N 500 --side {side} --on unlabeled"
    heading, *lines = compare(words)[1].splitlines()
    assert (
        heading == f"{side.capitalize()} bounds on the Gibbs risk on the 250 unlabelled examples:"
    )
    assert "is not a bound" in " ".join(lines[14:])
    for line, row in zip(lines[:14], rows(compare(f"{words} --json")).values(), strict=True):
        if row["bound"] is None:
            assert line.endswith(row["reason"])
        else:
            assert 0 <= sign * (float(line.split()[-1]) - row["bound"]) <= 1e-6


def test_supplied_complexities(compare):
    found = rows(compare(f"{INPUTS} --log-T quadratic=0.5 --log-I variation=2 --json"))
    expected = tt.risk_bound(0.2, **GIVEN, divergence="quadratic", log_complexity=0.5)
    assert found["theorem5", "quadratic"]["bound"] == expected
    assert found["theorem1", "variation"]["bound"] == tt.paper_bound(
        0.2, **GIVEN, method="theorem1", divergence="variation", log_complexity=2
    )
    assert "transbound-gen compare" in found["theorem5", "variation"]["reason"]


def test_bounds_that_do_not_apply_say_why(compare):
    found = rows(compare("--risk 0.2 --kl inf --m 999999990 --N 1e9 --json", _compare_command))
    assert "20 <= m <= N - 20" in found["corollary7a", None]["reason"]
    assert "at most 1,000,000" in found["theorem5", "quadratic"]["reason"]
    assert "at most 200,000" in found["theorem1", "quadratic"]["reason"]
    assert all((row["bound"] is None) != (row["reason"] is None) for row in found.values())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--risk 20", "risk must be"),
        ("--m 121", "at most N"),
        ("--m 120 --on unlabeled", "no example is left"),
        ("--log-T quadratic=-1", "D=VALUE"),
        ("--log-I kl=1", "D=VALUE"),
        ("--log-T 0.5", "D=VALUE"),
    ],
)
def test_bad_input_is_one_line_and_no_table(compare, words, message):
    status, out, err = compare(f"{INPUTS} {words}")
    assert status != 0
    assert out == ""
    assert message in err
    assert err.count("\n") == 1
