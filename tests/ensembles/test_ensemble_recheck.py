"""`transbound check` accepts every certificate of a vote that we make, and no impossible one."""

import copy
import dataclasses
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import transbound_tables as tt
from transbound_tables.certificates.schema import parse
from transbound_tables.ensembles.margin import margins_of
from transbound_tables.ensembles.vote_certificate import _OUT_OF_BAG, Setting, certify_margins


def check(saved):
    return tt.check(parse(json.dumps(saved).encode())).trusted


X = np.linspace(0, 1, 500)
ROWS = np.random.RandomState(0).permutation(500)[:250]
INPUT = (X[:, None] > [0.3, 0.5, 0.7], ROWS, X[ROWS] > 0.48)
WEIGHTS = [0.1, 0.8, 0.1]


def out_of_bag(m_cut):
    setting = Setting("out-of-bag", "classifier", "full", 0.05, 500, 250, 250, 9, 0)
    gibbs = m_cut and tt.certify(0.1, kl=0, m=m_cut, N=m_cut + 250, on="unlabeled")
    margins = margins_of([(np.column_stack([X[:250] / 4, 1 - X[:250] / 4]), None)], 9)
    return certify_margins(setting, margins, gibbs or None)


@pytest.fixture(scope="module")
def saved():
    return {
        "ensemble": tt.certify_ensemble(*INPUT, posterior=WEIGHTS).to_dict(),
        "vote": tt.certify_vote(*INPUT, posterior=WEIGHTS, trained_on=ROWS[:9]).to_dict(),
        "out-of-bag": out_of_bag(80).to_dict(),
    }


@pytest.mark.parametrize("seeds", [range(32), pytest.param(range(32, 600), marks=pytest.mark.slow)])
def test_whatever_is_made_is_accepted(seeds):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        N, voters, classes = rng.choice([2, 3, 30, 700]), rng.integers(1, 5), rng.integers(1, 4)
        truth = rng.integers(classes, size=N)
        wrong = rng.random((N, voters)) < rng.choice([0, 0.1, 0.5, 1])
        labeled = rng.permutation(N)[: rng.choice([1, N // 2, N - 1, N])]
        posterior = rng.dirichlet(np.full(voters, rng.choice([0.01, 1, 1e9])))
        inputs = ((truth[:, None] + wrong) % classes, labeled, truth[labeled])
        options = {
            "posterior": posterior.astype(rng.choice(["f4", "f8"])),
            "classes": range(classes),
            "delta": rng.choice([1e-300, 0.05, 0.999]),
            "on": rng.choice(["full", "unlabeled"]).item() if len(labeled) < N else "full",
            "divergence": ["dstar", "kl", "best", "mixture"][seed % 4],
            "expect": (0.1, 2) if seed % 8 == 7 else None,
        }
        ensemble = tt.certify_ensemble(*inputs, **options, second_order=seed % 3 > 0).to_dict()
        assert check(ensemble) == ""
        assert "taken on trust" in check(tt.certify_vote(*inputs, **options).to_dict())
        if options["divergence"] != "mixture":
            assert check(as_released(ensemble)) == ""


def test_a_vote_of_near_ties_in_half_precision_is_accepted():
    posterior = np.array([0.5, 0.4985], np.float16)
    found = tt.certify_vote([[0, 1]] * 40, range(20), [0] * 20, posterior=posterior)
    assert (found.labeled_errors, found.gibbs.risk < 0.5) == (20, True)
    assert "taken on trust" in check(found.to_dict())


def as_released(saved):
    def first_fields(kind, record):
        names = [f.name for f in dataclasses.fields(kind)]
        last = names.index("gibbs" if kind is tt.EnsembleCertificate else "table_digest")
        return {name: record[name] for name in names[: last + 1]}

    inner = first_fields(tt.Certificate, saved["gibbs"])
    return first_fields(tt.EnsembleCertificate, saved) | {"gibbs": inner}


def test_an_out_of_bag_certificate_has_its_own_conditions_and_may_have_no_sample():
    found, empty = out_of_bag(80), out_of_bag(0)
    assert "250 labelled examples are a uniform random subset of the 500" in found.conditions[0]
    assert found.conditions[1:] == (_OUT_OF_BAG,)
    assert "80 out-of-bag examples" in " ".join(str(found).split())
    assert (found.trivial, empty.trivial, empty.bound) == (False, True, 0.5)
    assert check(found.to_dict()) == check(empty.to_dict())


def changed(saved, changes):
    saved = copy.deepcopy(saved)
    for path, value in changes.items():
        *inner, key = path.split(".")
        (saved["gibbs"] if inner else saved)[key] = value
    return saved


CROSSED = {"gibbs.m": [[250]] * 3000, "gibbs.N": [[500] * 3000]}


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("ensemble", {"class_count": 3}, "c_bound must be null"),
        ("ensemble", {"class_count": 1}, "risk must be 0"),
        ("ensemble", {"voter_count": 1}, "must equal the risk"),
        ("ensemble", {"joint_error": 1e-4}, "between the square of the risk"),
        ("ensemble", {"joint_error": 0.9}, "between the square of the risk"),
        ("ensemble", {"disagreement": 0.4}, "disagreement is malformed"),
        ("ensemble", {"delta": 2}, "delta is malformed"),
        ("ensemble", {"delta": 0.025}, "cover the share"),
        ("ensemble", {"gibbs.gibbs": {}}, "not of a kind"),
        ("ensemble", CROSSED, "gibbs.m is malformed"),
        ("vote", CROSSED, "gibbs.m should be"),
        ("vote", {"trained": 0}, "gibbs.m should be 250"),
        ("vote", {"N": 5000}, "price_sums is malformed"),
        ("vote", {"delta": 0.01}, "gibbs.delta should be 0.01"),
        ("vote", {"gibbs.on": "full"}, "gibbs.on should be"),
        ("vote", {"gibbs": None}, "unlabeled_errors should be 250"),
        ("vote", {"base_loss": 0}, "unlabeled_errors should be"),
        ("vote", {"base_loss": 200}, "a loss above 1"),
        ("vote", {"price_sums": [[0, 0], [1, 2], [250, 240]]}, "no sums of sorted prices"),
        ("vote", {"price_sums": [[0, 0], [1, 1], [250, 9]]}, "no sums of sorted prices"),
        ("vote", {"method": "out-of-bag"}, "trained should be 250"),
        ("vote", {"voter_count": 1}, "too large for a voter_count of 1"),
        ("vote", {"labeled_errors": 60, "bound": 1}, "too small for the vote's"),
        ("out-of-bag", {"subject": "vote"}, "subject should be"),
        ("out-of-bag", {"gibbs.N": 500}, "gibbs.N should be 330"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_is_refused(saved, kind, changes, message):
    with pytest.raises(ValueError, match=message):
        check(changed(saved[kind], changes))


def paths(record):
    return [*record, *(f"gibbs.{key}" for key in record["gibbs"])]


@pytest.mark.parametrize("kind", ["ensemble", "vote", "out-of-bag"])
def test_no_bound_can_be_lowered_and_no_field_can_be_left_out(saved, kind):
    for path in paths(saved[kind]):
        damaged = copy.deepcopy(saved[kind])
        owner, key = damaged["gibbs"] if "." in path else damaged, path.split(".")[-1]
        if key.endswith("bound") or key in ("upper", "unlabeled_errors"):
            owner[key] -= 1 if key == "unlabeled_errors" else 1e-7
            with pytest.raises(ValueError, match=key):
                check(damaged)
        del owner[key]
        with pytest.raises(ValueError, match="certificate"):
            check(damaged)


JUNK = st.recursive(
    st.sampled_from([None, True, False, "", "1", "inf", -1, 1e300, 10**30, math.nan, -math.inf]),
    lambda inner: st.lists(inner | st.just(0.5), max_size=2) | st.fixed_dictionaries({"a": inner}),
    max_leaves=3,
)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ensemble", "vote", "out-of-bag"])
@settings(max_examples=20)
@given(data=st.data())
def test_junk_in_each_field_in_turn_is_refused_with_a_message(saved, kind, data):
    for path in paths(saved[kind]):
        junk = data.draw(JUNK, label=path)
        damaged = changed(saved[kind], {path: junk})
        is_valid = (path, junk) == ("second_order_bound", None)  # another bound is smaller here
        if not is_valid and json.dumps(damaged) != json.dumps(saved[kind]):
            with pytest.raises(ValueError, match=r"\w"):
                check(damaged)
