"""What all kinds of certificate share."""

import json
import pickle
from decimal import Decimal

import numpy as np
import pytest

import transbound_tables as tt
from transbound_tables._cli.program import main
from transbound_tables.certificates import schema

X = np.arange(500) / 499
VOTERS, ROWS = X[:, None] > [0.3, 0.5, 0.7], tt.draw_sample(500, 250, seed=1)
KINDS = {
    "gibbs": lambda: tt.certify(0.2, kl=5, m=250, N=500),
    "lower": lambda: tt.certify(
        0.2, kl=5, m=250, N=500, side="lower", divergence="mixture", draws=9999
    ),
    "ensemble": lambda: tt.certify_ensemble(VOTERS, ROWS, X[ROWS] > 0.5, posterior=[0.1, 0.8, 0.1]),
    "vote": lambda: tt.certify_vote(VOTERS, ROWS, X[ROWS] > 0.45, posterior=[0.1, 0.8, 0.1]),
    "classifier": lambda: tt.certify_classifier(
        VOTERS[:, 0], ROWS, X[ROWS] > 0.5, on="unlabeled", groups=VOTERS[:, 2], per_class=True
    ),
}


@pytest.fixture(params=KINDS)
def certificate(request):
    return KINDS[request.param]()


def test_each_layout_holds_the_conditions(certificate):
    assert certificate.conditions
    last_words = certificate.conditions[-1].split()[-3:]
    for text in (
        str(certificate),
        certificate.to_markdown(),
        certificate.to_latex(),
        certificate._repr_html_(),
    ):
        assert " ".join(last_words) in " ".join(text.split())


def test_it_survives_a_pickle_and_json_with_no_key_ignored(certificate):
    saved = json.loads(json.dumps(pickle.loads(pickle.dumps(certificate)).to_dict()))
    assert tt.check(saved).ignored == tt.check(certificate).ignored == ()
    assert saved["schema_version"] > 1  # which is the newest that 1.1.0 reads


@pytest.mark.parametrize("digits", range(1, 9))
def test_shortening_rounds_outwards(certificate, digits):
    bound = getattr(certificate, "bound", None) or certificate.vote_bound
    sign = -1 if getattr(certificate, "side", "upper") == "lower" else 1
    # A rate of counts is printed from its exact quotient, which the float rounds outwards.
    excess = sign * (Decimal(f"{certificate:.{digits}f}") - Decimal(bound))
    assert -Decimal(bound) / 2**52 <= excess < Decimal(10) ** -digits
    shown = f"{float(f'{certificate:.{digits}g}'):.{digits}g}"
    assert shown in certificate.to_markdown(digits=digits)
    assert shown in certificate.to_latex(digits=digits)


def test_the_example_that_plain_formatting_gets_wrong():
    truth = np.resize(["cat", "dog"], 10_000)
    rows = tt.draw_sample(10_000, 500, seed=1)
    predictions = np.where(np.arange(10_000) % 20 == 0, "dog", truth)
    found = tt.certify_classifier(predictions, rows, truth[rows], seed=1)
    assert (f"{found.bound:.3f}", f"{found:.3f}", f"{found:.1%}") == ("0.066", "0.067", "6.7%")
    assert f"{found}" == str(found)
    with pytest.raises(ValueError, match="digits must be"):
        found.to_latex(digits=0)


def test_an_array_of_certificates_is_a_table():
    found = tt.certify([0.1, 0.2], kl=5, m=250, N=500, side="both", divergence="dstar")
    rows = [line.split("|")[1:-1] for line in found.to_markdown(3).splitlines() if line[:1] == "|"]
    assert [cell.strip() for cell in rows[-1]] == [
        "0.2",
        "5",
        "250",
        "500",
        "0.05",
        "0.127 and 0.303",
    ]
    assert len(rows) == 4
    assert f"{found:.2f}".split(", ")[1] == "0.31"


def test_check_names_each_key_that_it_ignores(tmp_path, capsys):
    saved = KINDS["classifier"]().to_dict() | {"design": "stratified"}
    saved["groups"][1]["counts"]["weight"] = 2
    assert tt.check(saved).ignored == ("design", "groups[1].counts.weight")
    (tmp_path / "saved.json").write_text(json.dumps(saved))
    assert main(["check", str(tmp_path / "saved.json")]) == 0
    assert "design, groups[1].counts.weight" in capsys.readouterr().out


@pytest.mark.slow
def test_check_reads_the_largest_certificate_of_a_pool(tmp_path, capsys):
    names = np.array([f"{i:0400}" for i in range(50_000)], object)
    found = tt.certify_classifier(names, range(50_000), names, groups=names, per_class=True)
    (tmp_path / "large.json").write_text(json.dumps(found.to_dict(), indent=2))
    assert 2**26 < (tmp_path / "large.json").stat().st_size < schema.LARGEST_FILE
    assert main(["check", str(tmp_path / "large.json")]) == 0
