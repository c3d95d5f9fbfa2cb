"""The PyTorch loss against the square-root bound that training code often uses."""

from __future__ import annotations

from collections.abc import Iterator

from .timing import Result, at_most, times


def results() -> Iterator[Result]:
    import torch  # only this group needs it

    from transbound_tables.torch import risk_bound

    risk, kl = torch.tensor(0.05, requires_grad=True), torch.tensor(20.0, requires_grad=True)
    for N in (1800, 18_000):  # the default takes `dstar`, then `kl`
        seconds = times(
            lambda N=N: risk_bound(risk, kl=kl, m=900, N=N).backward(),
            lambda: (risk + torch.sqrt((kl + 7) / 900)).backward(),
            rounds=51,
            calls=50,
        )
        yield at_most(f"the PyTorch loss at (900, {N:,}), forward and backward", *seconds, 5)
