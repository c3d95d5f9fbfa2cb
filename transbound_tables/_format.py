"""The name by which released pickles find these classes."""

from ._table.content import Content, Provenance, Sheet, TableError

__all__ = ["Content", "Provenance", "Sheet", "TableError"]
