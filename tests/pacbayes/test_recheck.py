"""`transbound check` refuses what cannot be, cheaply and in one line."""

import json
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import transbound_tables as tt
from transbound_tables.certificates.schema import parse

GIVEN = {"risk": 0.2, "kl": 5, "m": 250, "N": 500}
KINDS = {
    "plain": {},
    "best": {"divergence": "best", "risk": [0.1, 0.2], "side": "lower"},
    "supplied": {"divergence": "quadratic", "log_complexity": 2.0, "on": "unlabeled"},
    "mixture": {"divergence": "mixture", "expect": (0.2, 5), "side": "both", "draws": 900},
}
JUNK = st.recursive(
    st.booleans() | st.text(max_size=3) | st.sampled_from([-1, -1e-9, math.nan, 10**400]),
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3)
        | st.dictionaries(st.just("gibbs"), inner, min_size=1)
    ),
    max_leaves=4,
)


def check(fields):
    return tt.check(parse(json.dumps(fields).encode())).trusted


def saved(kind):
    return tt.certify(**GIVEN | KINDS[kind]).to_dict()


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=15)
@given(junk=JUNK)
def test_each_field_damaged_in_turn_is_refused(kind, junk):
    fields = saved(kind)
    check(fields)
    for key, value in fields.items():
        if junk != value and junk != "inf":
            with pytest.raises(ValueError, match=r"certificate|must|cannot"):
                check(fields | {key: junk})


@pytest.mark.parametrize("kind", KINDS)
def test_no_field_may_be_missing_or_null(kind):
    fields = saved(kind)
    for key, value in fields.items():
        with pytest.raises(ValueError, match="it has"):
            check({name: fields[name] for name in fields if name != key})
        if value is not None:
            with pytest.raises(ValueError, match=r"certificate|no table holds|cannot go"):
                check(fields | {key: None})


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"delta": 2}, "delta is malformed"),
        ({"delta": 1}, "strictly between"),
        ({"m": 250.5}, "whole number"),
        ({"m": 501}, "at most N"),
        ({"upper": 1.5}, "upper is malformed"),
        ({"draws": 100}, "does not follow"),
        ({"draws_delta": 0.001}, "draws_delta should be 0.025"),
        ({"expect": [0.001, 0]}, "does not follow|details"),
        ({"details": {}}, "details should be"),
        ({"method": "theorem5"}, "method should be 'mixture'"),
        ({"schema_version": 3}, "upgrade"),
        ({"trivial": 0}, "trivial should be False"),
    ],
)
def test_what_cannot_be(edit, message):
    with pytest.raises(ValueError, match=message):
        check(saved("mixture") | edit)


def test_dropping_the_version_hides_no_field():
    fields = saved("plain") | {"draws": 10}
    del fields["kind"], fields["schema_version"]
    with pytest.raises(ValueError, match="draws needs a schema_version"):
        check(fields)


@pytest.mark.parametrize("rows", [{"risk": [[0.2]] * 3000}, {"N": [[500]] * 3000}], ids=min)
def test_crossed_shapes_are_refused_before_they_broadcast(rows):
    fields = saved("plain") | rows | {"m": [250] * 3000}
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"bound is malformed: .* \(3000, 3000\)"):
            check(fields)
        assert tracemalloc.get_traced_memory()[1] < 3000 * 3000 / 2
    finally:
        tracemalloc.stop()


def test_a_certificate_is_rebuilt_from_its_fields_and_flags_a_trivial_bound():
    certificate = tt.certify(**GIVEN)
    assert {tt.Certificate(**certificate.to_dict())} == {certificate}
    for side in ("upper", "lower"):
        found = tt.certify(0.2, kl=[5, 1e4, 1e4], m=[250, 250, 500], N=500, side=side)
        assert found.trivial.tolist() == [False, True, False]


@pytest.mark.parametrize(
    "empty",
    [
        {"risk": []},
        {"risk": np.zeros((0, 3)), "m": [10, 20, 30]},
        {"N": np.zeros((0, 1), int), "kl": [1, 2], "draws": [[[5]], [[9]]]},
    ],
)
def test_an_empty_certificate_passes_while_it_claims_nothing(empty):
    fields = tt.certify(**GIVEN | empty).to_dict()
    assert check(fields) == ""
    for claim in (0.01, [0.01]):
        with pytest.raises(ValueError, match="bound is malformed"):
            check(fields | {"bound": claim})
