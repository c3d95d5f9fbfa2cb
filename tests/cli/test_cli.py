"""The `transbound` command."""

import json
import math
import os
import shlex
import subprocess
import sys

import pytest

import transbound_tables as tt
from transbound_tables._cli.program import main

BOUND = "bound --risk 0.2 --kl 5 --m 250 --N 500"
PLAN = "plan --target 0.35 --risk 0.2 --N 500"


@pytest.fixture
def run(capsys):
    def run(command):
        try:
            status = main(shlex.split(command))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def answer(run, command):
    status, out, err = run(f"{command} --json")
    assert (status, err) == (0, "")
    return json.loads(out, parse_constant=pytest.fail)


def test_json_has_every_digit(run):
    found = answer(run, "lookup --m 251.0 --N 1e6 --divergence kl")
    assert (found["log_complexity"], found["source"]) == tt.lookup(251, 10**6, divergence="kl")
    assert answer(run, BOUND)["bound"] == tt.risk_bound(0.2, kl=5, m=250, N=500)
    assert answer(run, f"{BOUND} --kl -6.4e-8")["kl"] == 0
    assert answer(run, f"{BOUND} --kl inf")["bound"] == pytest.approx(0.6)
    assert answer(run, "info")["digest"] == tt.Table.open().digest


def test_prints_in_a_locale_without_accents():
    command = [sys.executable, "-m", "transbound_tables", *BOUND.split()]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert b"at most 0.302692" in printed


def test_plan_solves_for_what_is_left_out(run):
    given = {"risk": 0.2, "N": 500}
    assert answer(run, f"{PLAN} --kl 5")["m"] == tt.required_m(0.35, kl=5, **given)
    assert answer(run, f"{PLAN} --m 250 --delta 0.01")["kl"] == tt.max_kl(
        0.35, m=250, delta=0.01, **given
    )
    assert answer(run, f"{PLAN} --m 250 --kl 5")["delta"] == tt.min_delta(
        0.35, m=250, kl=5, **given
    )
    assert float(answer(run, f"{PLAN} --m 499")["kl"]) == math.inf


def test_a_saved_certificate_is_checked(run, tmp_path):
    path, record = tmp_path / "certificate.json", answer(run, BOUND)
    path.write_text(json.dumps(record), encoding="utf-16")  # as PowerShell redirects
    assert run(f"check {path}")[0] == 0
    for text, cause in [
        (json.dumps(record | {"bound": 0.3}), "does not follow"),
        ("With probability", "not JSON"),
        ('{"bound": 0.01,' + json.dumps(record)[1:], "repeated"),
        ("[1]", "not a certificate"),
    ]:
        path.write_text(text)
        status, _, err = run(f"check {path}")
        assert status == 1
        assert cause in err


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "COMMAND"),
        ("bound --risk 0.2", "--kl, --m, --N"),
        (f"{BOUND} --risk 20", "risk must be between 0 and 1; got 20"),
        (f"{BOUND} --kl nan", "kl must"),
        (f"{BOUND} --m 250.5", "--m: must be a whole number"),
        (f"{BOUND} --N 1e16", "N must"),
        (f"{BOUND} --N 1e999999999", "--N"),
        (f"{BOUND} --divergence js", "'js'"),
        (f"{BOUND} --table missing.h5", "missing.h5"),
        (f"{BOUND} --csv - --json", "--json"),
        (PLAN, "leave out"),
        (f"{PLAN} --m 9 --kl 1 --delta 0.1", "leave out"),
        (f"{PLAN} --m 9", "best bound"),
        ("check missing.json", "missing.json"),
    ],
)
def test_errors_take_one_line(run, command, cause):
    status, out, err = run(command)
    assert status != 0
    assert out == ""
    assert err.count("\n") == 1
    assert cause in err
