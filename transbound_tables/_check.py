"""Checking a saved certificate of any kind."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from .certificates.base import BaseCertificate
from .certificates.document import visible
from .certificates.schema import Record
from .ensembles.certificate import recheck as recheck_ensemble
from .ensembles.vote_certificate import recheck as recheck_vote
from .evaluate.claims import Claims, reread
from .evaluate.classifier.recheck import recheck as recheck_classifier
from .evaluate.comparison import Comparison
from .evaluate.detector import DetectorCertificate
from .evaluate.mean import ErrorCertificate, MeanCertificate, RateCertificate
from .pacbayes.recheck import recheck as recheck_gibbs
from .query.table import Table

_QUESTIONS: tuple[type[Claims], ...] = (
    MeanCertificate,
    RateCertificate,
    ErrorCertificate,
    Comparison,
    DetectorCertificate,
)


def recheck_claims(record: Record, table: Table | None) -> str:
    reread(record, {kind.question: kind for kind in _QUESTIONS})
    return "The saved labels, and what is saved of the pool and the draw, are taken on trust."


# Each raises, or says what it takes on trust.
_CHECKERS: dict[str, Callable[[Record, Table | None], str]] = {
    "gibbs": recheck_gibbs,
    "ensemble": recheck_ensemble,
    "vote": recheck_vote,
    "classifier": recheck_classifier,
    "claims": recheck_claims,
}


class Verdict(NamedTuple):
    trusted: str
    ignored: tuple[str, ...]

    def __str__(self) -> str:
        words = f"Valid: the saved bounds follow from the saved inputs. {self.trusted}".rstrip()
        if self.ignored:
            names = ", ".join(map(visible, self.ignored))
            words += f" These keys were ignored, so nothing is said of them: {names}."
        return words


def check(saved: Mapping[str, object] | BaseCertificate, *, table: Table | None = None) -> Verdict:
    """Raise ValueError unless the bounds of a saved certificate follow from its inputs.

    Parameters
    ----------
    saved : dict
        From `to_dict()` or `json.load`, of any kind of certificate and any release.
    table : Table, optional
        The table that it names, if that is not the published one.

    Returns
    -------
    Verdict
        `.trusted` says what cannot be checked from the certificate alone, and `.ignored` names
        each key that was not looked at. `print` shows both.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> saved = tt.certify(0.2, kl=5, m=250, N=500).to_dict()
    >>> tt.check(saved | {"design": "stratified"}).ignored
    ('design',)
    """
    record = Record(saved.to_dict() if isinstance(saved, BaseCertificate) else saved)
    trusted = _CHECKERS[record.kind(_CHECKERS)](record, table)
    return Verdict(trusted=trusted, ignored=tuple(record.unread()))
