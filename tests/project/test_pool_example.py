"""examples/certify_pool.py, on pools made here."""

import gzip
import runpy

import numpy as np
import pytest
from scipy import stats

import transbound_tables as tt
from conftest import ROOT

WRONG = np.arange(2000) % 10 == 0
POOL = "prediction,label\n" + "".join(f"{'dog' if wrong else 'cat'},cat\n" for wrong in WRONG)


@pytest.fixture(scope="module")
def main():
    return runpy.run_path(str(ROOT / "examples" / "certify_pool.py"))["main"]


@pytest.mark.parametrize(("name", "pack"), [("pets.csv", bytes), ("pets.csv.gz", gzip.compress)])
def test_the_table(main, name, pack, tmp_path, capsys):
    (tmp_path / name).write_bytes(pack(POOL.encode()))
    main([str(tmp_path / name), "--m", "400", "--seed", "3"])
    cells = capsys.readouterr().out.splitlines()[2].strip("| ").replace(",", "").split(" | ")
    errors = int(WRONG[tt.draw_sample(2000, 400, seed=3)].sum())
    bound = tt.error_bound(errors, m=400, N=2000)
    assert cells[:4] == ["pets", "2000", "400", str(errors)]
    assert 0 <= float(cells[4]) - bound <= 1e-4
    assert cells[5] == "0.1"
    (saved, m), (_, theorem5) = (map(int, cell.split(" of ")) for cell in cells[6:])
    assert saved == m - 400 > 0
    rate, sizes = errors / 400, np.array([m - 1, m])
    before, after = stats.beta.ppf(0.95, rate * sizes + 1, (1 - rate) * sizes)
    assert before > bound >= after
    assert tt.risk_bound(rate, kl=0, m=theorem5, N=2000) <= bound


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", POOL + "cat,\n", "no missing value"),
        ("a.csv", POOL + "cat,cta\n", "labels in doubt"),
        ("a.csv", "prediction,label\ncat,cat\n", "m must be at most N"),
        ("a.csv.gz", POOL, "Not a gzipped file"),
    ],
    ids=range(4),
)
def test_a_bad_pool_gets_one_line(main, name, text, cause, tmp_path, capsys):
    (tmp_path / name).write_text(text)
    with pytest.raises(SystemExit, match="1"):
        main([str(tmp_path / name)])
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
