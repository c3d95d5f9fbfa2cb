import hashlib
import itertools
import json
import math

import numpy as np
import pytest

import transbound_tables as tt
from transbound_tables.evaluate import guided

N = 6000
RANDOM = np.random.RandomState(0)
CONFIDENCE = 1 - RANDOM.beta(0.15, 2, N)
WRONG = RANDOM.rand(N) > CONFIDENCE
PREDICTIONS = RANDOM.randint(2, size=N)


def specified(confidence, m, seed):
    """docs/reference/sampling.md, in plain Python."""
    doubts = [round((1 - chance) * 65536) for chance in confidence]
    spreads = [math.isqrt(d * (65536 - min(d, 32768))) for d in doubts]
    N = len(doubts)
    weights = [1024] * N
    if sum(doubts):
        f = min(max(1.3 / math.sqrt(math.sqrt(m * sum(doubts) / (N * 65536))), 0.35), 1)
        weights = [round(1024 * (f + (1 - f) * (r * (N / sum(spreads))))) for r in spreads]
    ends, rows = list(itertools.accumulate(weights)), []
    for block in itertools.count():
        digest = hashlib.sha256(f"transbound-guided-1:{seed}:{N}:{block}".encode()).digest()
        for word in (int.from_bytes(digest[i : i + 8], "big") for i in range(0, 32, 8)):
            row = next(row for row, end in enumerate(ends) if word % ends[-1] < end)
            if word < 2**64 - 2**64 % ends[-1] and row not in rows:
                rows.append(row)
            if len(rows) == m:
                return rows, weights, doubts


def bound(confidence=CONFIDENCE, wrong=WRONG, m=400, seed=1, **options):
    sample = tt.Sample.guided(confidence, m, seed=seed)
    return tt.certify_classifier(PREDICTIONS, sample, (PREDICTIONS ^ wrong)[sample.rows], **options)


@pytest.mark.parametrize(
    ("confidence", "m"),
    [(CONFIDENCE[:900], 150), (CONFIDENCE[:40], 40), ([1.0] * 9, 4), ([0, 0.5, 0.2] * 200, 500)],
)
def test_the_sampler_follows_its_specification(confidence, m):
    sample = tt.Sample.guided(confidence, m, seed=3)
    rows, weights, doubts = specified(list(confidence), m, 3)
    assert sample.rows.tolist() == rows
    assert sample.steering.weights.tolist() == [weights[row] for row in rows]
    assert sample.steering.weight_total == sum(weights)
    as_bytes = b"".join(doubt.to_bytes(8, "little") for doubt in doubts)
    assert sample.design.digest == hashlib.sha256(as_bytes).hexdigest()


def test_each_row_owns_as_many_words_as_its_weight(monkeypatch):
    firsts = []
    for word in range(6):
        monkeypatch.setattr(guided, "words", lambda *_, word=word: itertools.repeat(word))
        firsts += guided._successive(np.array([1, 3, 2]), 1, seed=0).tolist()
    assert firsts == [0, 1, 1, 1, 2, 2]


def test_the_rows_never_change():
    assert tt.Sample.guided(np.arange(1000) / 999, 100, seed=1).rows[:5].tolist() == [
        927,
        465,
        392,
        526,
        179,
    ]


def test_labels_that_were_sorted_on_their_own_are_refused():
    truth = PREDICTIONS ^ WRONG
    detector = tt.Sample.for_detector(PREDICTIONS, 400, seed=1)
    for certify, sample in (
        (tt.certify_classifier, tt.Sample.guided(CONFIDENCE, 400, seed=1)),
        (tt.certify_classifier, tt.Sample.stratified(PREDICTIONS, 400, seed=1)),
        (tt.certify_detector, detector),
    ):
        assert certify(PREDICTIONS, sample, truth[sample.rows]).delta == 0.05
        with pytest.raises(ValueError, match="sorted on their own"):
            certify(PREDICTIONS, sample, np.sort(truth[sample.rows]))


def test_a_certificate_covers_and_checks():
    found = bound(side="both")
    assert found.lower < WRONG.mean() < found.upper == found.bound
    assert found.estimate == pytest.approx(WRONG.mean(), abs=0.03)
    assert tt.check(json.loads(json.dumps(found.to_dict()))).ignored == ()


@pytest.mark.slow
def test_it_needs_fewer_labels_than_a_uniform_sample():
    found = [bound(seed=seed) for seed in range(20)]
    errors = round(400 * WRONG.mean())
    uniform = tt.error_bound(errors, m=400, N=N) - errors / 400
    assert np.mean([each.bound - each.estimate for each in found]) < 0.9 * uniform


@pytest.mark.slow
def test_errors_planted_where_the_model_is_surest_are_covered():
    wrong = WRONG | (np.quantile(CONFIDENCE, 0.96) <= CONFIDENCE)
    misses = sum(bound(wrong=wrong, m=200, seed=seed).bound < wrong.mean() for seed in range(150))
    assert misses <= 16  # more has a chance of 0.002 at a true 0.05


@pytest.mark.parametrize(
    "confidence", [CONFIDENCE * 100, np.log(CONFIDENCE + 1e-9), [0.5, math.nan], [[0.4, 0.6]]]
)
def test_what_are_not_chances_gets_a_message(confidence):
    with pytest.raises(ValueError, match=r"logits or percentages|the largest of each row"):
        tt.Sample.guided(confidence, 1, seed=1)


@pytest.mark.parametrize(
    "options",
    [{"groups": PREDICTIONS}, {"per_class": True}, {"anytime": True}, {"on": "unlabeled"}],
)
def test_what_has_no_proof_is_refused(options):
    with pytest.raises(ValueError, match="uniform"):
        bound(m=20, **options)
