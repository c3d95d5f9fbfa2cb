"""The name by which released pickles find these classes."""

from ._table.grid import Grid

__all__ = ["Grid"]
