"""All that the generator may use of this package, besides its public names.

Each name loads on first use, so that `transbound-gen` can catch Ctrl-C before NumPy is imported.
"""

import importlib
from typing import TYPE_CHECKING

from ._loading import lazy_names, needs_extra

_NAMES = {
    "._cli.command": "Parser add_options whole_number",
    "._cli.guard": "guarded",
    "._files": "UNFINISHED atomic_file write_file",
    "._methods.paper_bounds": "UNTABULATED log_inductive_kl",
    "._methods.theorem5.own_divergence": "ERROR OwnDivergence check_convex",
    "._numerics.arguments": "LARGEST_N",
    "._numerics.rounding": "DOWN PAD",
    "._numerics.stirling": "SERIES_FROM SMALL_G g_series",
    "._numerics.types": "Array Flags Floats Integers Number",
    "._table.format": "Content Provenance Sheet sheet_layout",
    "._table.grid": "DIVERGENCES Grid bilinear dense_index sizes",
}
_MODULES = {
    "comparison": "._cli.compare",
    "arguments": "._numerics.arguments",
    "table_format": "._table.format",
}

if TYPE_CHECKING:
    from ._cli import compare as comparison
    from ._cli.command import Parser, add_options, whole_number
    from ._cli.guard import guarded
    from ._files import UNFINISHED, atomic_file, write_file
    from ._methods.paper_bounds import UNTABULATED, log_inductive_kl
    from ._methods.theorem5.own_divergence import ERROR, OwnDivergence, check_convex
    from ._numerics import arguments
    from ._numerics.arguments import LARGEST_N
    from ._numerics.rounding import DOWN, PAD
    from ._numerics.stirling import SERIES_FROM, SMALL_G, g_series
    from ._numerics.types import Array, Flags, Floats, Integers, Number
    from ._table import format as table_format
    from ._table.format import Content, Provenance, Sheet, sheet_layout
    from ._table.grid import DIVERGENCES, Grid, bilinear, dense_index, sizes
else:
    _load = lazy_names(
        globals(), {n: home for home, names in _NAMES.items() for n in names.split()}
    )

    def __getattr__(name):
        if name in _MODULES:
            return importlib.import_module(_MODULES[name], __package__)
        return _load(name)


__all__ = [
    "DIVERGENCES",
    "DOWN",
    "ERROR",
    "LARGEST_N",
    "PAD",
    "SERIES_FROM",
    "SMALL_G",
    "UNFINISHED",
    "UNTABULATED",
    "Array",
    "Content",
    "Flags",
    "Floats",
    "Grid",
    "Integers",
    "Number",
    "OwnDivergence",
    "Parser",
    "Provenance",
    "Sheet",
    "add_options",
    "arguments",
    "atomic_file",
    "bilinear",
    "check_convex",
    "comparison",
    "dense_index",
    "g_series",
    "guarded",
    "lazy_names",
    "log_inductive_kl",
    "needs_extra",
    "sheet_layout",
    "sizes",
    "table_format",
    "whole_number",
    "write_file",
]
