"""The sums are the same where NumPy's default integer has 32 bits, as in NumPy 1 on Windows."""

import numpy as np
import pytest

from transbound_generator import exact_log_complexity, inductive_log_complexity
from transbound_generator._kernels import convex_sum, inductive, row_sums


class NarrowNumPy:
    def __getattr__(self, name):
        function = getattr(np, name)
        if name not in ("arange", "array", "asarray", "full"):
            return function

        def narrowed(*arguments, **options):
            array = function(*arguments, **options)
            typed = "dtype" in options or arguments[-1] is np.int64
            return array.astype(np.int32) if array.dtype == np.int64 and not typed else array

        return narrowed


@pytest.mark.slow
@pytest.mark.parametrize(
    "compute",
    [
        lambda: exact_log_complexity(60_000, 80_000, divergence="quadratic"),
        lambda: inductive_log_complexity(70_000, divergence="variation"),
    ],
    ids=["T", "I"],
)
def test_products_past_32_bits_do_not_wrap(monkeypatch, compute):
    expected = compute()
    for module in (convex_sum, inductive, row_sums):
        monkeypatch.setattr(module, "np", NarrowNumPy())
    assert compute() == expected
