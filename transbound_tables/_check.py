"""Checking a saved certificate of any kind."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, cast

from .certificates.base import BaseCertificate
from .certificates.document import one_line, visible
from .certificates.schema import Record
from .ensembles.certificate import recheck as recheck_ensemble
from .ensembles.vote_certificate import recheck as recheck_vote
from .evaluate.claims import Claims, reread
from .evaluate.classifier.certificate import ClassifierCertificate
from .evaluate.classifier.recheck import recheck_classifier
from .evaluate.comparison import Comparison
from .evaluate.detector import DetectorCertificate
from .evaluate.mean import ErrorCertificate, MeanCertificate, RateCertificate
from .evaluate.target import OfFixedModel, Target, meets
from .pacbayes.recheck import recheck as recheck_gibbs
from .query.table import Table

_MOST_CONDITIONS = 100
_QUESTIONS: tuple[type[Claims], ...] = (
    MeanCertificate,
    RateCertificate,
    ErrorCertificate,
    Comparison,
    DetectorCertificate,
)


def of_fixed_model(record: Record) -> OfFixedModel:
    """The certificate that the saved inputs give, if the saved one and its verdict follow."""
    if record.kind(("classifier", "claims")) == "classifier":
        found: OfFixedModel = recheck_classifier(record)
    else:
        found = cast(OfFixedModel, reread(record, {kind.question: kind for kind in _QUESTIONS}))
    if "target" in record:
        target = record.record("target")
        try:
            outcome = meets(found, cast(Target, target["asked"]))
        except TypeError:
            raise target.malformed("asked", "a number") from None
        if target.flag("shown"):  # "not shown" claims nothing
            target.require("shown", outcome.shown)
    return found


def _recheck_fixed_model(record: Record, table: Table | None) -> str:
    counted = isinstance(of_fixed_model(record), ClassifierCertificate)
    saved = "counts" if counted else "labels, what is known of the pool"
    words = f"The {saved}, and how their rows were drawn, are taken as saved."
    if "data" in record:
        _check_data(record.record("data"))
        words += (
            " Its `data` was not checked, since that takes the files: give them to "
            "`transbound check` after --pool and --labels."
        )
    if "unverified" in record:
        conditions = record.items("unverified", _MOST_CONDITIONS)
        if not all(isinstance(condition, str) for condition in conditions):
            raise record.malformed("unverified", "a list of sentences")
        if conditions:
            words += f" It lists as unverified: {one_line(' '.join(map(str, conditions)))}"
    return words


def _check_data(data: Record) -> None:
    """Its form only."""
    for key in ("files", "options", "digests"):
        if (key == "files" or key in data) and not isinstance(data[key], dict):
            raise data.malformed(key, "an object")
    files = data.record("files")
    for role in cast(Mapping[str, object], data["files"]):
        file = files.record(role)
        if not (isinstance(file["name"], str) and isinstance(file["sha256"], str | None)):
            raise files.malformed(role, "a name and a SHA-256")


# Each raises, or says what it takes on trust.
_CHECKERS: dict[str, Callable[[Record, Table | None], str]] = {
    "gibbs": recheck_gibbs,
    "ensemble": recheck_ensemble,
    "vote": recheck_vote,
    "classifier": _recheck_fixed_model,
    "claims": _recheck_fixed_model,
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
