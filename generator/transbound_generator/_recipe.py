"""The name by which released pickles find these classes."""

from ._store.recipe import Recipe

__all__ = ["Recipe"]
