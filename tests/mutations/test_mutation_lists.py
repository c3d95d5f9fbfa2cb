"""The lists of unsafe edits fit the code, and their runner tells a catch from an accident."""

import os
import shutil
import subprocess
import sys

import pytest
from run import LISTS, areas, read_edits, why_stale


@pytest.mark.parametrize("area", areas())
def test_every_listed_edit_applies_and_names_tests_that_exist(area):
    edits = read_edits(area)
    assert edits
    assert {edit.name: why_stale(edit) for edit in edits if why_stale(edit)} == {}


# The package has the real one's name, so that an installed copy would be found if it came first.
TOY = {
    "transbound_tables/__init__.py": "PAD = 2\nOTHER = 5\ndef pad():\n    return PAD\n",
    "tests/test_toy.py": (
        "def test_pad():\n    import transbound_tables\n    assert transbound_tables.pad() >= 2\n"
        "def test_red():\n    assert False\n"
    ),
}
TOY_EDITS = [
    ("caught", "PAD = 2", "PAD = 1", "test_pad"),
    ("SURVIVED", "OTHER = 5", "OTHER = 4", "test_pad"),
    ("ERROR", "PAD = 2", "PAD = 2 / 0", "test_pad"),
    ("ERROR", "return PAD", "return PAT", "test_pad"),
    ("STALE", "PAD", "DAP", "test_pad"),
    ("STALE", "PAD = 2", "PAD = 1", "test_absent"),
    ("FAILS UNEDITED", "PAD = 2", "PAD = 1", "test_red"),
]


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="the runner forks")
def test_only_a_failing_test_counts_as_a_catch(tmp_path):
    listed = "".join(
        f'[[edit]]\nname = "edit {number}"\nfile = "transbound_tables/__init__.py"\n'
        f'old = "{old}"\nnew = "{new}"\ntests = ["tests/test_toy.py::{test}"]\n'
        for number, (_, old, new, test) in enumerate(TOY_EDITS)
    )
    for name, text in (TOY | {"tests/mutations/toy.toml": listed}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    runner = shutil.copy(LISTS / "run.py", tmp_path / "tests/mutations")

    done = subprocess.run([sys.executable, runner, "--jobs", "2"], capture_output=True, text=True)

    assert done.returncode == 1, done.stderr
    lines = done.stdout.splitlines()
    for number, (outcome, *_) in enumerate(TOY_EDITS):
        assert next(line for line in lines if f"toy: edit {number}" in line).startswith(outcome)
    assert all((tmp_path / name).read_text() == text for name, text in TOY.items())
