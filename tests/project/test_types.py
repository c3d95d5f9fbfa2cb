"""What a user's type checker learns from the package."""

import os
import subprocess
import sys

import pytest

from conftest import ROOT

PROGRAM = """
import numpy as np
from numpy.typing import NDArray
from typing_extensions import assert_type

import transbound_tables as tt

Floats = NDArray[np.float64]
assert_type(tt.risk_bound(0.2, kl=5, m=250, N=500, side="lower"), float)
assert_type(tt.risk_bound(np.float32(0.2), kl=5, m=np.int64(250), N=500), float)
assert_type(tt.risk_bound(0.2, kl=[1, 5], m=250, N=500, divergence="mixture"), Floats)
assert_type(tt.certify(0.2, kl=5, m=250, N=500, side="both", draws=99).bound, float)
assert_type(tt.certify([0.2], kl=5, m=250, N=500).lower, Floats)
assert_type(tt.risk_bound_gradient(0.2, kl=5, m=250, N=500).kl, float)
assert_type(tt.lookup(250, 500).source, str)
assert_type(tt.log_complexity([250], 500), Floats)
assert_type(tt.kl_inverse(0.2, 0.1), float)
assert_type(tt.required_m(0.3, risk=0.2, kl=5, N=500), int)
assert_type(tt.max_kl(0.3, risk=0.2, m=250, N=500), float)
assert_type(tt.min_delta([0.3], risk=0.2, kl=5, m=250, N=500), Floats)
assert_type(tt.paper_bound(0.2, kl=5, m=250, method="theorem1"), float)
assert_type(tt.c_bound(0.2, disagreement=0.3, kl=5, m=250, N=500), float)
assert_type(tt.error_bound(25, m=500, N=50_000), float)
assert_type(tt.certify_classifier([0, 1], [0], [1]).bound, float)
assert_type(tt.certify_mean(tt.Sample.uniform(2, 1, seed=1), [1], between=(0, 1)).lower, float)
assert_type(tt.certify_vote([[0], [1]], [0], [1]).bound, float)
assert_type(tt.Table.open().info()["max_N"], int)
tt.risk_bound(0.2, kl=5, m=250, N=500, side="uper")
"""


@pytest.mark.slow
def test_only_the_misspelt_side_fails(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"],
        cwd=tmp_path, env=os.environ | {"MYPYPATH": str(ROOT)}, capture_output=True, text=True,
    )  # fmt: skip
    errors = [line.split(": error")[0] for line in done.stdout.splitlines() if ": error" in line]
    assert errors == [f"program.py:{PROGRAM.count(chr(10))}"], done.stdout + done.stderr
