"""The rates λ and their weights. See docs/proofs/mixture.md, "The ladder".

Certificates name this ladder by VERSION, so no bit of it may ever change: a better one needs a new
version beside it. It uses only +, -, *, / and sqrt, which every machine rounds alike, and shares no
formula with code that may change.
"""

from __future__ import annotations

from ...query.inversion import Operations
from ...query.problem import Guess
from ...query.types import Real, Side

VERSION = 1

_SHARES = (22, 12, 8, 7, 7, 7, 6, 6, 5, 5, 5, 6, 14, 18)  # of 128, so every weight is exact
_SHORT_STEPS, _LONG_STEPS = 4, 8
_GUESS_WEIGHT = 7 / 8
_GUESS_NATS = 3.125  # about ln(1 / delta) at delta = 0.05, with the price of that weight


def weights(guessed: bool) -> list[float]:
    """They sum to exactly 1."""
    plain = [share / 128 for share in _SHARES]
    return [*(w * (1 - _GUESS_WEIGHT) for w in plain), _GUESS_WEIGHT] if guessed else plain


def rates(ops: Operations, m: Real, N: Real, guess: Guess | None, side: Side) -> list[Real]:
    """For m < N. Each is continuous in m, which planning relies on."""
    u = N - m
    ladder = [1 / ops.sqrt(m * u / N / 80 + 1 / 4)]
    short = ops.sqrt(ops.sqrt(ops.sqrt(ops.sqrt(4 / ladder[0]))))
    for ratio in [short] * _SHORT_STEPS + [short * ops.sqrt(short)] * _LONG_STEPS:
        ladder.append(ladder[-1] * ratio)
    # With no error seen, a rate serves as well as infinity once exp(-λ) is far below u / N.
    ladder.append(8 + _rough_log1p(ops, m / u))
    if guess is not None:
        risk, kl = guess
        rooms = (risk, 1 - risk) if side == "upper" else (1 - risk, risk)
        behind, ahead = (max(room, 2.0**-100) for room in rooms)
        best = _best_rate(ops, behind, ahead, min(kl, 2.0**60) + _GUESS_NATS, m, N)
        ladder.append(ops.minimum(best, ladder[-1]))
    return ladder


def _best_rate(ops: Operations, behind: float, ahead: float, nats: float, m: Real, N: Real) -> Real:
    """The log odds ratio between the risk and the unlabelled risk at which m D* = nats."""
    u, end = N - m, ahead * (1 - 2.0**-10)
    skew = (N + u) / (3 * N)
    square, linear = m * u / N / (2 * nats) + skew * skew, skew * (ahead - behind) / 2
    y = ops.minimum((linear + ops.sqrt(linear * linear + square * behind * ahead)) / square, end)
    y = ops.maximum(y, end * 2.0**-60)

    # That solves D*'s third-order form. One step of Newton's method corrects it.
    x, z = u / N * y, m / N * y
    errors, others = _rough_log1p(ops, z / (behind + x)), _rough_log1p(ops, z / (ahead - y))
    labelled = ahead * _rough_log1p(ops, x / (ahead - x)) - behind * _rough_log1p(ops, x / behind)
    excess = m * labelled + u * ((behind + y) * errors - (ahead - y) * others) - nats
    y = ops.minimum(ops.maximum(y - excess / (u * (errors + others)), y / 2), end)
    return _rough_log1p(ops, y / behind) + _rough_log1p(ops, y / (ahead - y))


def _rough_log1p(ops: Operations, x: Real) -> Real:
    """64 tanh(ln(1 + x) / 64)."""
    for _ in range(5):
        x = x / (1 + ops.sqrt(1 + x))
    return 64 * x / (2 + x)
