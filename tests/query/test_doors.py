"""Ordinary input that NumPy alone would misread, at every entry point."""

import inspect
import itertools
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import transbound_generator as tg
import transbound_tables as tt

VALUES = {
    "risk": 0.2, "joint_error": 0.05, "q": 0.2, "epsilon": 0.1, "disagreement": 0.3, "kl": 5.0,
    "m": 250, "N": 500, "delta": 0.05, "log_complexity": 5.0, "target": 0.4, "draws": 1000,
    "errors": 25, "error_rate": 0.2, "power": 0.8,
}  # fmt: skip
ENTRY_POINTS = [
    tt.risk_bound, tt.certify, tt.risk_bound_gradient, tt.kl_inverse, tt.lookup, tt.log_complexity,
    tt.required_m, tt.max_kl, tt.min_delta, tt.paper_bound, tt.twice_gibbs_bound, tt.c_bound,
    tt.second_order_bound, tt.error_bound, tt.required_labels, tg.exact_log_complexity,
]  # fmt: skip
GIVEN = {"m": 250, "N": 500}
every_entry_point = pytest.mark.parametrize("function", ENTRY_POINTS, ids=lambda f: f.__name__)


def numbers_of(function):
    return {name: VALUES[name] for name in inspect.signature(function).parameters if name in VALUES}


def call(function, **changes):
    fixed = {"method": "theorem1"} if function is tt.paper_bound else {}
    return function(**numbers_of(function) | fixed | changes)


@every_entry_point
def test_each_pair_of_arguments_is_compared(function):
    for a, b in itertools.combinations(numbers_of(function), 2):
        first, second = pd.Series(VALUES[a], ["x", "y"]), pd.Series(VALUES[b], ["y", "x"])
        with pytest.raises(ValueError, match=f"({a} and {b}|{b} and {a}) would be.*reindex"):
            call(function, **{a: first, b: second})


@every_entry_point
def test_a_mask_inside_a_list_is_seen(function):
    for name, value in numbers_of(function).items():
        for hidden in ([[np.ma.array([value] * 2, mask=[0, 1])]], (value, np.ma.masked)):
            with pytest.raises(ValueError, match=f"{name} has masked entries"):
                call(function, **{name: hidden})


@pytest.mark.parametrize(
    ("risk", "kl"),
    [
        (xr.DataArray([0.2, 0.05], dims="model"), xr.DataArray([0, 40], dims="seed")),
        (xr.DataArray(np.eye(2), dims=("a", "b")), xr.DataArray(np.eye(2), dims=("b", "a"))),
        (xr.DataArray(np.eye(2), dims=("a", "b")), xr.DataArray([0, 40], dims="a")),
        (xr.DataArray([0.2, 0.05], [("a", [1, 2])]), xr.DataArray([0, 40], [("a", [2, 1])])),
        (xr.DataArray([0.2, 0.05], [("a", [1, 2])]), pd.Series([0, 40], [2, 1])),
        (
            xr.DataArray([0.2, 0.05], {"name": ("run", ["a", "b"])}, "run"),
            xr.DataArray([0, 40], {"name": ("run", ["b", "a"])}, "run"),
        ),
        (pd.DataFrame(np.eye(2), ["a", "b"], ["x", "y"]), pd.Series([0, 40], ["a", "b"])),
        (pd.DataFrame(np.eye(2), ["a", "b"]), pd.DataFrame(np.eye(2), ["b", "a"])),
        (pd.DataFrame({"risk": [0.2, 0.05]}), pd.DataFrame({"kl": [40, 0]}, [1, 0])),
        (pd.DataFrame({"risk": [0.2, 0.05]}), pd.Series([40, 0])),
        (pd.DataFrame({"a": [0.2], "b": [0.05]}), pd.DataFrame({"b": [0], "a": [40]})),
        (pd.Series([0.2, 0.05]), pd.Series([40, 0]).sort_values()),
        (pd.Series([0.2, 0.05], ["a", "b"]), pd.Series([0, 40], ["a", "c"])),
        ([pd.Series([0.2, 0.05], ["a", "b"]), pd.Series([0.2, 0.05], ["b", "a"])], 5),
    ],
)
def test_labels_that_disagree_are_refused(risk, kl):
    with pytest.raises(ValueError, match="would be paired by position"):
        tt.risk_bound(risk, kl=kl, **GIVEN)


@pytest.mark.parametrize(
    "kl",
    [[40, 0], pd.Series([40, 0], ["a", "b"]), xr.DataArray([40, 0], dims="model"),
     xr.DataArray([40, 0], [("model", ["a", "b"])]), pd.DataFrame({"a": [40], "b": [0]})],
)  # fmt: skip
def test_labels_that_agree_are_paired(kl):
    found = tt.risk_bound(pd.Series([0.2, 0.05], ["a", "b"]), kl=kl, **GIVEN)
    assert found.ravel().tolist() == tt.risk_bound([0.2, 0.05], kl=[40, 0], **GIVEN).tolist()


def test_single_columns_are_paired_by_row_whatever_they_are_called():
    runs = pd.DataFrame({"risk": [0.2, 0.05], "kl": [40, 0]}, ["a", "b"])
    found = tt.risk_bound(runs[["risk"]], kl=runs[["kl"]], **GIVEN)
    assert found.tolist() == tt.risk_bound([[0.2], [0.05]], kl=[[40], [0]], **GIVEN).tolist()


@every_entry_point
@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: [x]], ids=["scalar", "array"])
def test_strict_numpy_errors_change_nothing(function, wrap):
    extreme = {"risk": 1e-320, "q": 1e-320, "joint_error": 1e-320, "kl": 1e-310, "delta": 1e-12}
    changes = {name: wrap(extreme.get(name, x)) for name, x in numbers_of(function).items()}
    usual = repr(call(function, **changes))
    with np.errstate(all="raise"):
        assert repr(call(function, **changes)) == usual


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"m": Decimal(250)}, r"m must .* the Decimal .* int\(\) or float\(\)"),
        ({"m": [250, Fraction(1, 2)]}, r"the Fraction .* at index 1 .* int\(\) or float\(\)"),
        ({"risk": np.array([np.float32(0.2)], object)}, r"array of objects: .*astype\(float\)"),
        ({"risk": [0.2, None]}, "None at index 1 .* not a real number"),
        ({"kl": np.float32(-1.4e-4)}, "at least 0; got -0.00014.* float32 .* in float64"),
    ],
)
def test_the_real_cause_is_named(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(tt.risk_bound, **changes)


@pytest.mark.parametrize("bad", [1.5, "0.1", [0.1] * 3])
def test_a_bad_joint_error_is_called_that(bad):
    with pytest.raises((TypeError, ValueError), match="joint_error"):
        call(tt.second_order_bound, joint_error=bad, m=[250, 251])
