"""Exact values of T, and the tables made from them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from transbound_tables._doorway import lazy_names

# Loaded on first use: numba and Dask are slow to import, and may not be installed.
_LAZY = {
    "Recipe": "._store.recipe",
    "build": "._run.build",
    "exact_log_complexity": "._kernels.exact",
    "inductive_log_complexity": "._kernels.inductive",
}

if TYPE_CHECKING:
    from ._kernels.exact import exact_log_complexity
    from ._kernels.inductive import inductive_log_complexity
    from ._run.build import build
    from ._store.recipe import Recipe
else:
    __getattr__ = lazy_names(globals(), _LAZY, "generator")

    def __dir__():
        return sorted(__all__)


__all__ = ["Recipe", "build", "exact_log_complexity", "inductive_log_complexity"]
