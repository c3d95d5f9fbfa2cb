"""All that the generator may use of this package, besides its public names."""

from ._cli import compare as comparison
from ._cli.command import Parser, add_options, whole_number
from ._files import UNFINISHED, atomic_file, write_file
from ._loading import lazy_names, needs_extra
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
    "lazy_names",
    "log_inductive_kl",
    "needs_extra",
    "sheet_layout",
    "sizes",
    "table_format",
    "whole_number",
    "write_file",
]
