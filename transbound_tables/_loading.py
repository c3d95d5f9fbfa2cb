"""Importing on first use, and saying what to install when an extra is absent."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext


def lazy_names(
    namespace: dict[str, object], modules: Mapping[str, str], extra: str | None = None
) -> Callable[[str], object]:
    """A module's `__getattr__`, which takes each name from its relative module on first use."""

    def load(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        with needs_extra(extra) if extra else nullcontext():
            module = importlib.import_module(modules[name], str(namespace["__package__"]))
        namespace[name] = getattr(module, name)
        return namespace[name]

    return load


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
