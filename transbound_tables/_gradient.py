"""The name by which released pickles find these classes."""

from ._methods.gradient import Gradient

__all__ = ["Gradient"]
