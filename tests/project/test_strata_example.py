"""examples/strata_coverage.py, on a pool made here."""

import re
import runpy

import numpy as np
import pandas as pd
import pytest

from conftest import ROOT


@pytest.mark.slow
def test_each_design_is_held_against_the_truth(tmp_path, capsys):
    main = runpy.run_path(str(ROOT / "examples" / "strata_coverage.py"))["main"]
    with pytest.raises(SystemExit, match="2"):
        main([str(tmp_path)])
    score, chance = np.random.default_rng(0).random((2, 4000))
    pool = {"label": chance < score, "prediction": score > 0.5, "confidence": abs(score - 0.5)}
    pd.DataFrame(pool).to_csv(tmp_path / "made.csv.gz", index=False)
    main([str(tmp_path), "--runs", "3"])
    printed = capsys.readouterr().out
    pairs = np.array(re.findall(r"error ([\d.]+), mean bound ([\d.]+)", printed), float)
    assert (len(pairs), printed.count("detector")) == (6, 2)
    assert (pairs[:, 0] < pairs[:, 1]).all()
