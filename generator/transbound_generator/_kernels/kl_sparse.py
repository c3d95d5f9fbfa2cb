"""T for the divergence kl where few examples are labelled: a few panels cover every K.

See docs/proofs/kl-panels.md.
"""

from __future__ import annotations

import math

from . import kl
from .kl import EXACT_TOLERANCE, ROUNDING
from .kl_panel import enclose
from .kl_sum import weight

_LEAST_N_OVER_M = 32
_LEAST_N = 4096
_STEP = 2.5  # of the odds K / (N - K), across a panel beside the first
_LAST_ROUNDING = 2.0**-37
# Far finer than EXACT_TOLERANCE asks. It keeps the result within the pad of the other search, so
# that the nodes of a table, which come from that one, do not read below it.
_AIM = 2.0**-38


def small_K_bound(m: int, N: int, K: int, sum_at_K: float) -> float:
    """The small-K bound: at least S_k for every k up to K."""
    return sum_at_K / weight(0, m, N, K) * (1 + ROUNDING)


def far_K_bound(m: int, N: int, K: int) -> float:
    """The far-K bound: at least S_k for every k from K to N/2."""
    beta = m / N
    if beta * beta * K < 2.5:
        return math.inf
    total = math.exp(1 / (12 * m)) * (1 + 0.9 / (beta * beta * K)) / math.sqrt(beta)
    for size in (K, N / 2):
        alphas = 1 + math.sqrt(2 * beta * size / (3 * math.pi))
        total += 1.26 * alphas * math.exp(-2 * beta * beta * size / 9)
    return total


def _K_at(N: int, odds: float) -> int:
    """N/2 once the odds are near 1, so that no sliver is left for a panel of its own."""
    return int(N * odds / (1 + odds)) if odds < 0.8 else N // 2


def search(m: int, N: int) -> tuple[float, float]:
    """A lower and an upper bound on ln T. They may be far apart if a panel's conditions fail."""
    # Only speed depends on these guesses of T and of the odds around the best K.
    fine = _AIM * math.sqrt(min(N / m, m))
    spread = m * m / N
    first = _K_at(N, min(2.3 / spread, 0.5))
    last = _K_at(N, 3.5 / spread if spread > 7.5 else 1.0)
    attained, upper, first_sum, last_sum = enclose(m, N, first, last, fine, 0.0)

    for leftwards in (True, False):
        K, edge = (first, first_sum) if leftwards else (last, last_sum)
        while upper < math.inf and K < N // 2:
            rest = small_K_bound(m, N, K, edge) if leftwards else far_K_bound(m, N, K)
            if rest <= upper:
                break
            other = _K_at(N, K / (N - K) * (1 / _STEP if leftwards else _STEP))
            # A panel that stays below the best value needs only the precision that shows it.
            for aim in (max((attained - edge) / 2, fine), fine):
                panel = enclose(m, N, min(K, other), max(K, other), aim, attained)
                if panel[1] <= attained or aim == fine:
                    break
            attained, upper = max(attained, panel[0]), max(upper, panel[1])
            K, edge = other, panel[2] if leftwards else panel[3]
    return math.log(max(attained, 1.0)) - _LAST_ROUNDING, math.log(upper) + _LAST_ROUNDING


def log_complexity(m: int, N: int) -> float:
    """An upper bound on ln T_kl, within 6e-10, by the faster of the two searches."""
    # With m = 1 every S_K is 2, so no bound on the rest would ever fall below the panels'.
    if m > 1 and max(_LEAST_N_OVER_M * m, _LEAST_N) <= N:
        lower, upper = search(m, N)
        if upper - lower <= EXACT_TOLERANCE:
            return upper
    return kl.log_complexity(m, N)
