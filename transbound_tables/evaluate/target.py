"""Whether a certificate about a fixed model shows that a target is met."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from ..certificates.printing import RELATION
from ..query.types import Side
from .claims import Claim, check_number
from .classifier.certificate import ClassifierCertificate
from .comparison import Comparison
from .detector import DetectorCertificate
from .mean import MeanCertificate

OfFixedModel: TypeAlias = ClassifierCertificate | MeanCertificate | Comparison | DetectorCertificate
Target: TypeAlias = float | Mapping[str, float]


@dataclass(frozen=True)
class Outcome:
    """It is true if the target is shown. "Not shown" does not mean that the target is missed.

    Attributes
    ----------
    shown : bool
        Whether the bounds reach the target.
    statement : str
        The same in words, as `print` gives it.
    """

    shown: bool
    statement: str

    def __bool__(self) -> bool:
        return self.shown

    def __str__(self) -> str:
        return self.statement


def meets(certificate: OfFixedModel, target: Target) -> Outcome:
    """Say whether a certificate about a fixed model shows a target.

    Parameters
    ----------
    certificate
        From `certify_classifier`, `certify_mean`, `certify_rate`, `compare_classifiers` or
        `certify_detector`.
    target : float or dict
        The most error; the least recall; or the least gain in accuracy of each model over the
        baseline. A mean or a rate must be one-sided, which says the direction. A detector also
        takes a dict, with any of "precision", "recall", "f1" and "missed".

    Examples
    --------
    >>> import transbound_tables as tt
    >>> sample = tt.Sample.uniform(10_000, 400, seed=1)
    >>> print(tt.meets(tt.certify_rate(sample, sample.rows % 10 > 0, side="lower"), 0.85))
    Shown: the rate is at least 0.85.
    """
    asked = targets_of(certificate, target)
    words = [
        f"the {claim.name} is {RELATION[side]} {value!r}".removesuffix(".0")
        for claim, side, value in asked
    ]
    failed = [
        phrase
        for phrase, (claim, side, value) in zip(words, asked, strict=True)
        if not (claim.upper <= value if side == "upper" else claim.lower >= value)
    ]
    if failed:
        return Outcome(False, f"Not shown: that {', and that '.join(failed)}.")
    return Outcome(True, f"Shown: {', and '.join(words)}.")


def targets_of(found: OfFixedModel, target: Target) -> list[tuple[Claim, Side, float]]:
    """Each claim that the target speaks of, with the end that must reach it."""
    if isinstance(found, DetectorCertificate):
        return _of_detector(found, target if isinstance(target, Mapping) else {"recall": target})
    if isinstance(found, Comparison):
        if found.baseline is None:
            raise ValueError(
                "a target is a gain over a baseline; name it in baseline= (--baseline)"
            )
        least = _number(target, -1, 1)
        return [
            (gain._replace(name=f"gain of {gain.name}"), "lower", least) for gain in found.claims
        ]
    if not isinstance(found, ClassifierCertificate | MeanCertificate):
        raise TypeError(f"certificate must be one about a fixed model; got {found!r:.80}")
    name, between = getattr(found, "question", "error"), getattr(found, "between", (0, 1))
    if found.side == "both" and name != "error":
        raise ValueError(
            f"a target for a {name} needs a direction: side='lower' (--side lower) for at least, "
            "or side='upper' for at most"
        )
    claim = Claim(name, lower=found.lower, upper=found.upper, estimate=found.estimate)
    return [(claim, "lower" if found.side == "lower" else "upper", _number(target, *between))]


def _of_detector(
    found: DetectorCertificate, targets: Mapping[str, float]
) -> list[tuple[Claim, Side, float]]:
    claims = {claim.name: claim for claim in found.claims}
    if not targets or set(targets) - set(claims):
        raise ValueError(f"a target must name some of {', '.join(claims)}; got {targets!r:.80}")
    return [
        (found.missed._replace(name="number missed"), "upper", _number(value, 0, math.inf))
        if name == "missed"
        else (claims[name], "lower", _number(value, 0, 1))
        for name, value in targets.items()
    ]


def _number(target: object, low: float, high: float) -> float:
    if isinstance(target, Mapping):
        raise ValueError("only a detector takes several targets; give one number")
    return check_number("target", target, low, high)
