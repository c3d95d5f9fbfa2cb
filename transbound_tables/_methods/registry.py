"""From a name to its method: `divergence="x"` is `METHOD` in catalog/x.py."""

from __future__ import annotations

import functools
import importlib

from .._numerics.arguments import check_choice
from .._numerics.types import Part, Side
from .._table.table import Table
from . import catalog
from .method import Method
from .problem import OwnFunction, Problem, checked_problem

_found: dict[str, Method] = {}


@functools.cache
def names() -> tuple[str, ...]:
    import pkgutil  # not at the top, to keep the first answer quick

    return tuple(sorted(module.name for module in pkgutil.iter_modules(catalog.__path__)))


def find(divergence: str | OwnFunction) -> Method:
    """Load only the method that is asked for."""
    if isinstance(divergence, str) and divergence in _found:
        return _found[divergence]
    if callable(divergence):
        from .theorem5.convex import Own

        return Own(divergence)
    check_choice("divergence", divergence, names())
    _found[divergence] = importlib.import_module(f"{catalog.__name__}.{divergence}").METHOD
    return _found[divergence]


def find_recorded(name: str) -> Method:
    """The method that a certificate names. Of a user's own D, only the wording is left."""
    own = find(_unrecorded)
    return own if name == own.name else find(name)


def _unrecorded(q: object, p: object) -> object:
    raise ValueError("a certificate does not record your own divergence")


def pose(
    risk: object, kl: object, m: object, N: object, delta: object, divergence: str | OwnFunction,
    side: Side, on: Part, log_complexity: object = None, table: Table | None = None,
    expect: object = None,
) -> tuple[Method, Problem]:  # fmt: skip
    """From the arguments of `risk_bound`, in its order, to a method and what it accepts."""
    method = find(divergence)
    problem = checked_problem(risk, kl, m, N, delta, log_complexity, side, on, table, expect)
    method.check(problem)
    return method, problem
