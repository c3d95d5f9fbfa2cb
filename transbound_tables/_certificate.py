"""The name by which released pickles find these classes."""

from ._certify.certificate import Certificate

__all__ = ["Certificate"]
