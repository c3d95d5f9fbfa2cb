"""The process around the command: closed streams, Ctrl-C, and planning from the shell."""

import json
import subprocess
import sys

import pytest

import transbound_tables as tt
from transbound_tables._cli.program import main

PLAN = "plan --target 0.07 --error-rate 0.05 --N 50000"
INTERRUPTED = """
import sys
def interrupt(event, arguments):
    if event == "import" and arguments[0].endswith("_cli.command"):
        raise KeyboardInterrupt
sys.addaudithook(interrupt)
from transbound_tables._cli.program import main
sys.exit(main(["info"]))
"""


@pytest.mark.parametrize(
    ("command", "stream"),
    [("check - <&-", "input"), ("bound --csv - <&-", "input"), ("info >&-", "output"),
     ("bound --csv - --m 5 --N 9 >&-", "output")],
)  # fmt: skip
def test_a_closed_stream_gets_one_line(command, stream):
    done = subprocess.run(
        f"'{sys.executable}' -m transbound_tables {command}",
        shell=True, input="risk,kl\n0.1,2\n", capture_output=True, text=True,
    )  # fmt: skip
    assert (done.returncode, done.stderr) == (
        1,
        f"transbound: error: standard {stream} is closed\n",
    )


def test_ctrl_c_while_the_commands_load():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "transbound: error: interrupted\n")


def test_planning_for_a_classifier(capsys):
    assert main(PLAN.split()) == 0
    assert capsys.readouterr().out.startswith("Label 864 of the 50000 examples.")
    assert main(f"{PLAN} --power 0.9 --delta 0.01 --anytime --json".split()) == 0
    found = json.loads(capsys.readouterr().out)
    given = {"error_rate": 0.05, "N": 50_000, "power": 0.9, "delta": 0.01, "anytime": True}
    assert found["m"] == tt.required_labels(0.07, **given)
    assert found["power_reached"] >= 0.9


@pytest.mark.parametrize(
    "command",
    [f"{PLAN} --kl 5", f"{PLAN} --divergence kl", f"{PLAN} --on unlabeled",
     "plan --target 0.3 --risk 0.2 --kl 5 --N 500 --power 0.9"],
)  # fmt: skip
def test_an_option_of_the_other_kind_of_plan_is_refused(command, capsys):
    assert main(command.split()) == 1
    assert "--error-rate" in capsys.readouterr().err


def test_a_lookup_loads_no_optional_part():
    code = (
        "import sys; from transbound_tables._cli.program import main; "
        "main('lookup --m 250 --N 500'.split()); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "ln T <= 4.68" in loaded
    for part in ("evaluate", "ensembles", "sheets.pool", "report"):
        assert f"transbound_tables.{part}" not in loaded
