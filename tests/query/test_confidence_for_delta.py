"""A delta above 1/2 is nearly always a confidence level."""

import inspect
import warnings

import numpy as np
import pytest

import transbound_tables as tt

SIZES = {"m": 50, "N": 100}
GIBBS = {"kl": 1, **SIZES}
VOTES = [[0, 1], [1, 1], [0, 0]], [0, 1], [0, 1]
CALLS = {
    "risk_bound": lambda delta: tt.risk_bound(0.1, **GIBBS, delta=delta),
    "an array": lambda delta: tt.risk_bound(0.1, **GIBBS, delta=[0.1, delta]),
    "one entry": lambda delta: tt.risk_bound(0.1, **GIBBS, delta=np.array([delta])),
    "gradient": lambda delta: tt.risk_bound_gradient(0.1, **GIBBS, delta=delta),
    "certify": lambda delta: tt.certify(0.1, **GIBBS, delta=delta),
    "c_bound": lambda delta: tt.c_bound(0.1, disagreement=0.1, **GIBBS, delta=delta),
    "required_m": lambda delta: tt.required_m(0.3, risk=0.1, kl=1, N=100, delta=delta),
    "max_kl": lambda delta: tt.max_kl(0.4, risk=0.1, **SIZES, delta=delta),
    "paper_bound": lambda delta: tt.paper_bound(0.1, method="derbeko", **GIBBS, delta=delta),
    "twice": lambda delta: tt.twice_gibbs_bound(0.1, **GIBBS, delta=delta),
    "second_order": lambda delta: tt.second_order_bound(0.1, **GIBBS, delta=delta),
    "required_labels": lambda delta: tt.required_labels(0.3, error_rate=0.1, N=100, delta=delta),
    "error_bound": lambda delta: tt.error_bound(5, **SIZES, delta=delta),
    "classifier": lambda delta: tt.certify_classifier([0, 1, 0], *VOTES[1:], delta=delta),
    "ensemble": lambda delta: tt.certify_ensemble(*VOTES, posterior=[0.5, 0.5], delta=delta),
    "vote": lambda delta: tt.certify_vote(*VOTES, delta=delta),
    "fit_posterior": lambda delta: tt.fit_posterior(*VOTES, delta=delta),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_each_call_warns_once_at_the_users_line(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for delta in (0.95, 0.5, 0.95):
            call(delta)
    line = inspect.getsourcelines(call)[1]
    assert [(warning.filename, warning.lineno) for warning in caught] == [(__file__, line)] * 2
    assert "pass delta=0.05" in str(caught[0].message)


@pytest.mark.filterwarnings("error")
def test_a_search_through_large_deltas_does_not_warn():
    assert tt.min_delta(0.23, risk=0.1, **GIBBS) > 0.5
