"""The bound as a training objective for PyTorch. It needs the extra `torch`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._loading import needs_extra
from .pacbayes.objective import narrowed, objective
from .query.bounds import method_for
from .query.problem import Divergence, Guess, checked_problem
from .query.table import Table
from .query.types import Part, Real, Side

with needs_extra("torch"):
    import torch
    from torch import Tensor

__all__ = ["risk_bound"]

_Results = tuple[Tensor, Tensor, Tensor]
_FIRST_ONLY = "risk_bound has first derivatives only, in risk and kl"


@torch.compiler.disable  # tracing the NumPy code would change its rounding
def risk_bound(
    risk: Tensor | ArrayLike,
    *,
    kl: Tensor | ArrayLike,
    m: Tensor | ArrayLike,
    N: Tensor | ArrayLike,
    delta: Tensor | ArrayLike = 0.05,
    divergence: Divergence = "auto",
    side: Side = "upper",
    on: Part = "full",
    log_complexity: Tensor | ArrayLike | None = None,
    table: Table | None = None,
    expect: Guess | None = None,
) -> Tensor:
    """`transbound_tables.risk_bound` as a loss, differentiable once in `risk` and `kl`.

    It equals the bound where that is informative. Where the bound is trivial it goes on rising in
    both (the lower side falls in KL), even past 1, so that training recovers from a huge KL. It is
    no certificate: get that from `certify`, with the real loss and a KL in double precision.

    It works under `torch.func.grad`, `jvp` and `vmap`, and under `torch.compile` with a graph
    break. The arithmetic runs on the CPU, in double precision.

    Parameters
    ----------
    risk, kl : Tensor or array_like
        The Gibbs risk on the labelled examples, and the total KL in nats. They broadcast.
    m, N, delta, divergence, side, on, log_complexity, table, expect
        As for `transbound_tables.risk_bound`. A derivative in any of these raises.

    Returns
    -------
    Tensor
        Rounded outwards, with the dtype and device of `risk`. They are those of `kl` if that
        alone is a tensor, or is alone on an accelerator.
    """
    if any(map(_hides_gradient, (risk, kl, m, N, delta, log_complexity))):
        raise TypeError("a tensor in a list or tuple would get no gradient; use torch.stack")
    floating = [x for x in (risk, kl) if isinstance(x, Tensor) and x.is_floating_point()]
    # A scalar may stay on the CPU beside a tensor on another device.
    leader = min(floating, key=lambda x: x.is_cpu) if floating else torch.empty(())

    def evaluate(*numbers: object) -> _Results:
        q, nats, size, total, failure, log_T = map(_on_cpu, numbers)
        problem = checked_problem(
            risk=q,
            kl=nats,
            m=size,
            N=total,
            delta=failure,
            side=side,
            on=on,
            log_complexity=log_T,
            table=table,
            expect=expect,
        )
        exact, in_risk, in_kl = objective(method_for(divergence, problem), problem)
        value = narrowed(exact, torch.finfo(leader.dtype), side)
        # A slope has its own argument's dtype and device: not every device has float64.
        return (
            _like(leader, value),
            _like(floating[0] if floating else leader, in_risk),
            _like(floating[-1] if floating else leader, in_kl),
        )

    return _Objective.apply(evaluate, risk, kl, m, N, delta, log_complexity)[0]


def _hides_gradient(value: object) -> bool:
    return isinstance(value, list | tuple) and any(
        item.requires_grad if isinstance(item, Tensor) else _hides_gradient(item) for item in value
    )


def _on_cpu(value: object) -> object:
    if not isinstance(value, Tensor):
        return value
    tensor = value.detach().cpu()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()


def _like(model: Tensor, values: Real) -> Tensor:
    tensor = torch.from_numpy(np.asarray(values)).to(model.dtype)
    return tensor if model.is_cpu else tensor.to(model.device)


class _Objective(torch.autograd.Function):
    """Its results are the value and the two slopes."""

    @staticmethod
    def forward(evaluate: Callable[..., _Results], *numbers: object) -> _Results:
        return evaluate(*numbers)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[object, ...], results: _Results) -> None:
        context.set_materialize_grads(False)
        context.save_for_backward(*results[1:])
        context.save_for_forward(*results)

    @staticmethod
    def backward(context: Any, outer: Tensor | None, *_: object) -> tuple[Tensor | None, ...]:
        wanted, slopes = context.needs_input_grad, context.saved_tensors
        if any(wanted[3:]):
            raise RuntimeError(_FIRST_ONLY)
        if torch.is_grad_enabled():
            slopes = map(_Last.apply, slopes)
        # Autograd sums each over the axes along which its input was broadcast.
        found = [
            outer.to(slope.device) * slope if is_wanted and outer is not None else None
            for slope, is_wanted in zip(slopes, wanted[1:3], strict=True)
        ]
        return None, *found, None, None, None, None

    @staticmethod
    def jvp(context: Any, *tangents: Tensor | None) -> _Results:
        if any(tangent is not None for tangent in tangents[3:]):
            raise RuntimeError(_FIRST_ONLY)
        value, *slopes = context.saved_tensors
        terms = [
            (_Last.apply(slope) * _Last.apply(tangent)).to(value.dtype).to(value.device)
            for slope, tangent in zip(slopes, tangents[1:3], strict=True)
            if tangent is not None
        ]
        in_risk, in_kl = (torch.full_like(slope, torch.nan) for slope in slopes)
        return sum(terms, torch.zeros_like(value)), in_risk, in_kl

    @staticmethod
    def vmap(
        info: object, axes: tuple[int | None, ...], evaluate: Callable[..., _Results], *numbers: Any
    ) -> tuple[_Results, tuple[int, ...]]:
        """Put the batch in front of every axis that the arguments broadcast over."""
        pairs = list(zip(numbers, axes[1:], strict=True))
        rank = max(np.ndim(value) - isinstance(axis, int) for value, axis in pairs)
        batched = [
            value.movedim(axis, 0)[(slice(None), *[None] * (rank + 1 - value.ndim))]
            if isinstance(axis, int)
            else value
            for value, axis in pairs
        ]
        return _Objective.apply(evaluate, *batched), (0, 0, 0)


class _Last(torch.autograd.Function):
    """A copy that raises if it is differentiated, where PyTorch would silently give 0."""

    generate_vmap_rule = True

    @staticmethod
    def forward(tensor: Tensor) -> Tensor:
        return tensor.clone()

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Tensor], result: Tensor) -> None:
        pass

    @staticmethod
    def backward(context: Any, outer: Tensor) -> Tensor:
        raise RuntimeError(_FIRST_ONLY)

    jvp = backward
