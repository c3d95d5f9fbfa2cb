"""Certificates: their fields, their sentence, and checking a saved one."""

import json
import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import transbound_tables as tt
from transbound_tables._cli import check
from transbound_tables.certificates.printing import format_rounded
from transbound_tables.certificates.schema import Record
from transbound_tables.pacbayes.recheck import recheck_gibbs

GIVEN = {"risk": 0.2, "kl": 5, "m": 250, "N": 500}


def recheck(fields, table):
    return tt.check(fields, table=table).trusted


def saved(**changes):
    return json.loads(json.dumps(tt.certify(**GIVEN | changes).to_dict(), allow_nan=False))


def test_holds_both_ends_and_the_tables_identity():
    certificate, table = tt.certify(**GIVEN, side="lower"), tt.Table.open()
    assert certificate.bound == certificate.lower == tt.risk_bound(**GIVEN, side="lower")
    assert certificate.upper == tt.risk_bound(**GIVEN)
    assert (certificate.log_complexity, certificate.source) == tt.lookup(250, 500)
    assert certificate.table_digest == table.digest
    assert table.digest in str(certificate)


def test_a_supplied_value_names_no_table():
    certificate = tt.certify(**GIVEN, log_complexity=4.7)
    assert (certificate.source, certificate.table_digest) == ("supplied", None)


def test_best_says_which_divergence_won():
    certificate = tt.certify(0.2, kl=5, m=[50, 450], N=500, divergence="best")
    assert certificate.divergence_used.tolist() == ["kl", "dstar"]
    assert certificate.log_complexity[0] == tt.log_complexity(50, 500, divergence="kl")
    assert len(str(certificate).splitlines()) == 2


def test_does_not_change_with_the_callers_array():
    risks = np.array([0.2])
    certificate = tt.certify(**GIVEN | {"risk": risks})
    risks[0] = 0.9
    assert certificate.risk[0] == 0.2


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "at least 0.95, the Gibbs risk on all 500 examples is at most 0.302692, provided"),
        ({"side": "both"}, "is between 0.12702 and 0.302692"),
        ({"on": "unlabeled", "side": "lower"}, "the 250 unlabelled examples is at least 0.05404"),
        ({"delta": 1e-20}, "at least 1 - 1e-20,"),
        ({"delta": 1 / 3}, "at least 0.666666666666,"),
    ],
)
def test_sentence(changes, words):
    assert words in str(tt.certify(**GIVEN | changes))


@given(st.floats(1e-300, 1e300))
def test_printing_rounds_to_the_safe_side(value):
    down, up = (format_rounded(value, up=up) for up in (False, True))
    assert Decimal(down) <= Decimal(repr(value)) <= Decimal(up)
    assert float(up) - float(down) <= 1.1e-5 * value


@pytest.mark.parametrize(
    "changes",
    [{}, {"kl": math.inf}, {"m": 500}, {"log_complexity": 5}, {"side": "both", "on": "unlabeled"},
     {"divergence": "best", "m": [[3], [400]], "kl": [0, math.inf]}, {"N": 10**12}],
)  # fmt: skip
def test_a_saved_certificate_checks(changes):
    record = saved(**changes)
    assert recheck_gibbs(Record(record), None).to_dict() == record


@pytest.mark.parametrize("divergence", ["dstar", "kl", "best"])
@pytest.mark.parametrize(("key", "inwards"), [("bound", -1), ("upper", -1), ("lower", 1)])
def test_check_accepts_another_machines_last_bit_and_no_unsafe_number(divergence, key, inwards):
    record = saved(divergence=divergence)
    recheck(record | {key: math.nextafter(record[key], inwards)}, None)
    with pytest.raises(ValueError, match=f"{key} of .* does not follow"):
        recheck(record | {key: record[key] + inwards * 1e-10}, None)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"kl": 6}, "does not follow"),
        ({"bound": math.nan}, "malformed"),
        ({"bound": "0.4"}, "malformed"),
        ({"table_digest": "0" * 64}, "give that table with --table"),
        ({"divergence_used": "kl"}, "divergence_used should be 'dstar'"),
        ({"source": "theorem6"}, "source should be 'exact'"),
        ({"log_complexity": 1.0}, "log_complexity is not"),
        ({"divergence": "custom"}, "your own divergence"),
    ],
)
def test_an_edited_certificate_fails(edit, message):
    with pytest.raises(ValueError, match=message):
        recheck(saved() | edit, None)


@pytest.mark.parametrize("second_order", [True, False])
def test_a_saved_ensemble_certificate_checks(second_order, tmp_path):
    x, path = np.linspace(0, 1, 500), tmp_path / "ensemble.json"
    rows = tt.draw_sample(500, 250, seed=1)
    certificate = tt.certify_ensemble(
        x[:, None] > [0.3, 0.5, 0.7], rows, x[rows] > 0.5,
        posterior=[0.2, 0.6, 0.2], second_order=second_order,
    )  # fmt: skip
    assert tt.Table.open().digest in str(certificate)
    path.write_text(json.dumps(certificate.to_dict()))
    assert tt.check(check.read_certificate(str(path))) == ("", ())
    record = certificate.to_dict()
    for key, value in record.items():
        if key.endswith(("bound", "delta")) and value is not None:
            with pytest.raises(ValueError, match=key):
                recheck(record | {key: value - 1e-10}, None)
