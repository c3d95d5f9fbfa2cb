"""Running the kernels as plain Python, so that a test can replace what they call."""

import importlib
import pkgutil

import pytest

from transbound_generator import _kernels

MODULES = [
    importlib.import_module(module.name)
    for module in pkgutil.iter_modules(_kernels.__path__, f"{_kernels.__name__}.")
]


@pytest.fixture
def interpreted(monkeypatch):
    """Every kernel at once: otherwise numba could compile a replacement into its caller."""
    for module in MODULES:
        for name, value in vars(module).items():
            if hasattr(value, "py_func"):
                monkeypatch.setattr(module, name, value.py_func)
