"""A saved certificate of the newer questions is refused if any claim is strengthened."""

import copy
import math
import pickle

import numpy as np
import pytest

import transbound_tables as tt

ROWS = np.arange(900)
SAMPLE = tt.Sample.uniform(900, 40, seed=1)
MODELS = {"a": ROWS % 2, "b": ROWS % 3 % 2, "c": ROWS % 5 % 2}
GUIDED = tt.Sample.guided(1 - ROWS % 7 / 20, 40, seed=1)
KINDS = {
    "mean": lambda: tt.certify_mean(SAMPLE, SAMPLE.rows % 5, between=(0, 4), guess=ROWS % 5),
    "exact rate": lambda: tt.certify_rate(SAMPLE, SAMPLE.rows % 5 == 0),
    "rate": lambda: tt.certify_rate(SAMPLE, SAMPLE.rows % 5 == 0, guess=ROWS % 10, anytime=True),
    "error": lambda: tt.certify_classifier(ROWS % 2, GUIDED, GUIDED.rows % 10 % 3 % 2, side="both"),
    "comparison": lambda: tt.compare_classifiers(MODELS, SAMPLE, SAMPLE.rows % 2),
}
each_kind = pytest.mark.parametrize("make", KINDS.values(), ids=list(KINDS))


def places(value, path=()):
    if path:
        yield path, value
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 1)):
            yield from places(value[key], (*path, key))


def changed(saved, path, value):
    holder = saved = copy.deepcopy(saved)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return saved


@each_kind
def test_a_stronger_claim_is_refused(make):
    saved = make().to_dict()
    assert tt.check(saved).ignored == ()
    for path, value in places(saved):
        if path[-1] in ("lower", "upper"):
            stronger = changed(saved, path, math.nextafter(value, 9 if path[-1] == "lower" else -9))
            stronger |= {k: v for k, v in stronger["claims"][0].items() if path[1:] and k in saved}
            with pytest.raises(ValueError, match=path[-1]):
                tt.check(stronger)
    for other in {"delta": 0.001}, {"conditions": []}, {"claims": []}:
        with pytest.raises(ValueError, match="certificate"):
            tt.check(saved | other)
    with pytest.raises(ValueError, match="certificate"):
        tt.check(changed(saved, ("design", "N"), 90_000))


@pytest.mark.slow
@each_kind
def test_junk_in_any_field_is_refused_by_name(make):
    saved = make().to_dict()
    for path, _ in places(saved):
        for junk in [[{}]], math.nan, -1e300:
            if not (path[-1] == "lower" and junk == -1e300):  # that claim is merely weak
                with pytest.raises(ValueError, match="certificate"):
                    tt.check(changed(saved, path, junk))


@each_kind
def test_it_prints_and_pickles(make):
    found = make()
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()
    for layout in str(found), found.to_markdown(), found.to_latex(), found._repr_html_():
        assert all(condition in " ".join(layout.split()) for condition in found.conditions[:2])
    assert "0.95" in repr(found)


@pytest.mark.parametrize(
    ("kind", "path", "value", "complaint"),
    [
        ("error", ("design", "name"), "uniform", "draws must have weights"),
        ("mean", ("design", "name"), "guided", "draws must have weights"),
        ("error", ("evidence", "rule"), "anytime-1", "rule"),
        ("rate", ("design", "seed"), None, "rule"),
    ],
)
def test_evidence_that_contradicts_its_design_is_refused(kind, path, value, complaint):
    with pytest.raises(ValueError, match=complaint):
        tt.check(changed(KINDS[kind]().to_dict(), path, value))
