"""Exact values of T, and the tables made from them."""

from typing import TYPE_CHECKING

from transbound_tables._loading import lazy_names

# Loaded on first use: numba and Dask are slow to import, and may not be installed.
_HOMES = {
    "._kernels.exact": "exact_log_complexity",
    "._kernels.inductive": "inductive_log_complexity",
    "._run.build": "build",
    "._store.recipe": "Recipe",
}

if TYPE_CHECKING:
    from ._kernels.exact import exact_log_complexity as exact_log_complexity
    from ._kernels.inductive import inductive_log_complexity as inductive_log_complexity
    from ._run.build import build as build
    from ._store.recipe import Recipe as Recipe
else:
    __all__, __getattr__, __dir__ = lazy_names(globals(), _HOMES, "generator")
