"""Importing on first use, and saying what to install when an extra is absent."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

# This loads NumPy and h5py at once: no lock of ours can make a fork wait for their import.
from .query.reader import LOADING


def lazy_names(
    package: dict[str, object], homes: Mapping[str, str], extra: str | None = None
) -> tuple[list[str], Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__all__`, `__getattr__` and `__dir__`. `homes` gives each module's names."""
    modules = {name: module for module, names in homes.items() for name in names.split()}

    def load(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package['__name__']!r} has no attribute {name!r}")
        with needs_extra(extra) if extra else LOADING:
            module = importlib.import_module(modules[name], str(package["__name__"]))
        package[name] = getattr(module, name)
        return package[name]

    public = sorted({*modules, *package.keys() & {"__version__"}})
    return public, load, lambda: public


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that only the extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name} is not installed; it comes with transbound-tables[{extra}]. "
            f'In a clone of the project, run: pip install ".[{extra}]"',
            name=error.name,
        ) from None
