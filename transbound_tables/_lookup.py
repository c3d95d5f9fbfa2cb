"""The name by which released pickles find these classes."""

from ._table.lookup import Lookup

__all__ = ["Lookup"]
