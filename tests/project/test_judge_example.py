"""examples/judge_reviews.py, with a judge that needs no network."""

import runpy

import numpy as np
import pytest

import transbound_tables as tt
from conftest import ROOT
from labelling import labelled, load, save

POSITIVE = np.arange(300) % 3 > 0
SCORES = np.where(POSITIVE ^ (np.arange(300) % 20 == 0), 0.9, 0.2)


@pytest.mark.slow
def test_from_scoring_to_the_sheet_to_the_certificate(tmp_path, capfd):
    main = runpy.run_path(str(ROOT / "examples" / "judge_reviews.py"))["main"]
    reviews, sheet = tmp_path / "reviews.jsonl", tmp_path / "reviews-sheet.csv"
    save(reviews, [{"body": f"review {row}"} for row in range(300)])
    words = [str(reviews), "--field", "body", "--m", "60", "--seed", "2"]
    main(words, score=lambda texts: [SCORES[int(text.split()[1])].item() for text in texts])
    assert "judge" not in load(sheet)[0]

    save(sheet, labelled(load(sheet), np.where(POSITIVE, "yes", "no")))
    main(words, score=None)
    sample = tt.Sample.uniform(300, 60, seed=2)
    found = tt.certify_rate(sample, POSITIVE[sample.rows], guess=SCORES, guess_came_first=True)
    assert str(found) in capfd.readouterr().out
    assert (tmp_path / "reviews-report.html").exists()

    save(reviews, [{"body": "another"}])
    with pytest.raises(SystemExit, match="has other reviews"):
        main(words, score=None)
