"""The bound as a training objective for PyTorch. It needs the extra `torch`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._loading import needs_extra
from .pacbayes.objective import objective
from .query.bounds import method_for
from .query.problem import Divergence, Guess, checked_problem
from .query.table import Table
from .query.types import Part, Side

with needs_extra("torch"):
    import torch
    from torch import Tensor

__all__ = ["risk_bound"]

_Results = tuple[Tensor, Tensor, Tensor]


@torch.compiler.disable  # tracing the NumPy code would change its rounding
def risk_bound(
    risk: Tensor | ArrayLike,
    *,
    kl: Tensor | ArrayLike,
    m: Tensor | ArrayLike,
    N: Tensor | ArrayLike,
    delta: Tensor | ArrayLike = 0.05,
    divergence: Divergence = "dstar",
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

    Returns
    -------
    Tensor
        With the dtype and device of `risk` and `kl`, rounded outwards.
    """
    given = [risk, kl, m, N, delta, log_complexity]
    tensors = [value for value in given[:2] if isinstance(value, Tensor)]
    floating = [tensor.dtype for tensor in tensors if tensor.is_floating_point()]
    dtype = functools.reduce(torch.promote_types, floating or [torch.get_default_dtype()])
    # A scalar may stay on the CPU beside a tensor on another device.
    device = max((tensor.device for tensor in tensors), key=lambda d: d.type != "cpu", default=None)

    def evaluate(*numbers: Tensor | None) -> _Results:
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
        posed = method_for(divergence, problem), problem
        exact, in_risk, in_kl = map(torch.from_numpy, objective(*posed))
        value = exact.to(dtype)
        inside = value.double() < exact if side == "upper" else value.double() > exact
        outwards = torch.full_like(value, np.inf if side == "upper" else -np.inf)
        value = torch.where(inside, torch.nextafter(value, outwards), value)
        return value.to(device), in_risk.to(device, dtype), in_kl.to(device, dtype)

    return _Objective.apply(evaluate, *given)[0]


def _on_cpu(value: Tensor | None) -> object:
    if not isinstance(value, Tensor):
        return value
    value = value.detach().cpu()
    return (value.float() if value.dtype == torch.bfloat16 else value).numpy()


class _Objective(torch.autograd.Function):
    """Its results are the value and the two slopes."""

    @staticmethod
    def forward(evaluate: Callable[..., _Results], *numbers: object) -> _Results:
        return evaluate(*numbers)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[object, ...], results: _Results) -> None:
        context.set_materialize_grads(False)
        context.save_for_backward(*results[1:])
        context.save_for_forward(*results[1:])

    @staticmethod
    def backward(context: Any, *outer: Tensor | None) -> tuple[Tensor | None, ...]:
        if outer[1] is not None or outer[2] is not None or any(context.needs_input_grad[3:]):
            raise RuntimeError("risk_bound has first derivatives only, in risk and kl")
        pairs = zip(context.saved_tensors, context.needs_input_grad[1:3], strict=True)
        # Autograd sums each over the axes along which its input was broadcast.
        found = [
            outer[0] * slope if wanted and outer[0] is not None else None for slope, wanted in pairs
        ]
        return None, *found, None, None, None, None

    @staticmethod
    def jvp(context: Any, *tangents: Tensor | None) -> _Results:
        slopes = context.saved_tensors
        pairs = zip(slopes, tangents[1:3], strict=True)
        change = sum((s * t for s, t in pairs if t is not None), torch.zeros_like(slopes[0]))
        unknown = torch.full_like(change, torch.nan)  # second derivatives
        return change, unknown, unknown.clone()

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
