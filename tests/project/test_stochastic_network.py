"""The example that trains a network on the bound."""

import re
import subprocess
import sys

import pytest

from conftest import ROOT


@pytest.mark.slow
def test_certifies_a_tenth_and_covers_the_truth():
    pytest.importorskip("torch")
    script = ROOT / "examples" / "stochastic_network.py"
    command = [sys.executable, script, "--steps", "400", "--draws", "2000"]
    printed = subprocess.check_output(command, text=True)
    bound, truth = re.findall(r"is (?:at most|about) (0\.\d+)", printed)
    assert float(truth) <= float(bound) <= 0.10
