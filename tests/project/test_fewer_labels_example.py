"""examples/spend_fewer_labels.py, on pools made here."""

import re
import runpy

import numpy as np
import pandas as pd
import pytest

from conftest import ROOT


@pytest.mark.slow
def test_each_job_prints_its_table(tmp_path, capsys):
    random = np.random.RandomState(0)
    score = random.beta(0.3, 0.3, 4000)
    label = (random.rand(4000) < score).astype(int)
    pool = {"label": label, "prediction": (score > 0.5) * 1, "score": score, "judge": score * 3}
    pool["confidence"] = np.maximum(score, 1 - score)
    for name in ("relevance", "imdb", "mnist", "cifar10"):
        pd.DataFrame(pool).to_csv(tmp_path / f"{name}.csv.gz", index=False)
    main = runpy.run_path(str(ROOT / "examples" / "spend_fewer_labels.py"))["main"]
    main([str(tmp_path), "--runs", "2"])
    means, gains, guided = capsys.readouterr().out.strip().split("\n\n")
    assert [len(table.splitlines()) for table in (means, gains, guided)] == [8, 5, 8]
    plain, helped, normal = map(float, re.findall(r"±([\d.]+)", means.splitlines()[5])[:3])
    assert plain > helped > 0.9 * normal
    with pytest.raises(SystemExit, match="1"):
        main([str(tmp_path / "absent")])
