"""Inputs as people bring them, good and bad."""

import math
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

import transbound_tables as tt

GIVEN = {"risk": 0.2, "kl": 5, "m": 250, "N": 500}


def bound(**changes):
    return tt.risk_bound(**GIVEN | changes)


@pytest.mark.parametrize("kind", [np.int32, np.uint32, np.uint64, float, np.float32, np.array])
def test_any_kind_of_whole_number(kind):
    expected = bound(m=50_000, N=100_000)
    assert bound(m=kind(50_000), N=kind(100_000)) == expected
    assert type(bound(m=kind(50_000), N=kind(100_000))) is float
    assert bound(m=[kind(50_000)], N=(kind(100_000),)).tolist() == [expected]


def test_narrow_types_do_not_overflow_or_round():
    assert bound(m=np.array([100], np.int8), N=2**31)[0] == bound(m=100, N=2**31)
    risk = np.float32(0.2)
    assert bound(risk=np.array([risk]))[0] == bound(risk=risk) == bound(risk=float(risk))
    with pytest.raises(ValueError, match="at most N"):
        bound(m=2**24 + 1, N=np.array([2**24], np.float32))


def test_broadcasts_any_layout():
    risks = np.asfortranarray(np.linspace(0, 1, 30_000).reshape(3, 100, 100))[:, ::-1]
    bounds = bound(risk=risks.astype(">f8"), m=np.arange(1, 101)[:, None])
    assert bounds.shape == risks.shape
    assert bounds[2, 7, 93] == bound(risk=risks[2, 7, 93], m=8)
    assert bound(risk=[]).shape == tt.lookup([], 5).source.shape == (0,)


def test_memory_does_not_grow_with_the_input():
    risks = np.full(1_000_000, 0.2, np.float32)
    bound()
    tracemalloc.start()
    bounds = bound(risk=risks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - bounds.nbytes < bounds.nbytes


def test_the_rounding_of_a_zero_kl_is_zero():
    assert bound(kl=np.float32(-6.4e-8)) == bound(kl=[-6.4e-8])[0] == bound(kl=0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kl": -0.1}, "kl must be at least 0; got -0.1"),
        ({"kl": math.nan}, "kl must .* got nan"),
        ({"risk": 20}, "risk must be between 0 and 1; got 20"),
        ({"risk": [0.1, math.nan, 3]}, "risk must .* got nan at index 1"),
        ({"risk": [[0.1], [-1]]}, r"risk must .* got -1.0 at index \(1, 0\)"),
        ({"risk": np.ma.masked_invalid([0.1, math.nan])}, "risk has masked entries"),
        ({"risk": [[0.1], [0.1, 0.2]]}, "risk must be rectangular"),
        ({"delta": 0}, "delta must .* got 0"),
        ({"delta": 1}, "delta must .* got 1"),
        ({"delta": 95}, "delta must .* got 95"),
        ({"m": 250.5}, "m must be a whole number .* got 250.5"),
        ({"m": [250, 250.5]}, "m must .* got 250.5 at index 1"),
        ({"m": 0}, "m must .* got 0"),
        ({"m": 501}, "m must be at most N; got m = 501, N = 500"),
        ({"m": [5, 501]}, "m = 501, N = 500 at index 1"),
        ({"m": 500, "on": "unlabeled"}, "no example is left; got m = 500, N = 500"),
        ({"N": 10**15 + 1}, "N must .* 1e15; got 1000000000000001"),
        ({"N": 10**30}, r"N must .* 1e15; got 1e\+30"),
        ({"N": 10**400}, "N holds an integer too large"),
        ({"N": math.inf}, "N must .* got inf"),
        ({"risk": [0.1, 0.2], "m": [1, 2, 3]}, r"risk \(2,\), m \(3,\)"),
        ({"divergence": "KL"}, "divergence must be one of .*'dstar', 'kl', .* got 'KL'"),
        ({"divergence": "quadratic"}, "exact_log_complexity"),
        ({"side": "both"}, "side must .* got 'both'"),
        ({"on": "test"}, "on must .* got 'test'"),
        ({"log_complexity": -1}, "log_complexity must be at least 0; got -1"),
        ({"log_complexity": 1, "divergence": "best"}, "cannot go with divergence='best'"),
    ],
)
def test_bad_values_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        bound(**changes)


@pytest.mark.parametrize(
    "changes",
    [{"risk": "0.2"}, {"risk": None}, {"risk": Fraction(1, 3)}, {"kl": 1j}, {"m": True},
     {"divergence": 3}, {"table": "file.h5"}],
)  # fmt: skip
def test_wrong_types_are_named(changes):
    with pytest.raises(TypeError, match=f"^{next(iter(changes))} must"):
        bound(**changes)


def test_a_supplied_value_excludes_a_table():
    with pytest.raises(ValueError, match="log_complexity or table"):
        bound(log_complexity=1, table=tt.Table.open())


def test_a_tensor_gets_advice():
    class Tensor:
        def __array__(self, *args, **kwargs):
            raise RuntimeError("Can't call numpy() on Tensor that requires grad")

    with pytest.raises(TypeError, match=r"risk is a Tensor .* tensor\.detach\(\)"):
        bound(risk=Tensor())


def test_a_mask_in_a_dask_array_is_refused():
    da = pytest.importorskip("dask.array")
    risks = da.ma.masked_array(da.from_array(np.array([0.1, 0.0])), [False, True])
    with pytest.raises(ValueError, match="risk has masked entries"):
        tt.risk_bound(risks, kl=1, m=50, N=100)
