"""The certificate of a fixed classifier."""

from __future__ import annotations

from collections.abc import Mapping

from .. import document
from ..schema import SCHEMA_VERSION, Json
from . import wording
from .records import Findings, Name


class ClassifierCertificate(Findings):
    """What `certify_classifier` returns. All its bounds hold at once, with probability 1 - delta.

    `print` shows them with their conditions, as do a notebook, `to_markdown` and `to_latex`.

    Attributes
    ----------
    bound
        The end of the error rate that `side` names; the upper one for "both".
    lower, upper
        Both ends. One that `side` does not ask for is the one that is certain.
    groups
        For each group's name, `.lower` and `.upper` of its error rate, and its `.counts`.
    classes
        With `per_class`, for each class, `.precision` and `.recall`, each with `.lower` and
        `.upper`. An upper bound on errors gives lower bounds on these.
    N, m, errors
        All rows, the labelled ones, and the wrong predictions among those.
    trained, trained_errors
        How many of the labelled rows, and of those errors, were used to train.
    skipped
        How many of the errors are rows that were drawn but left without a label.
    never_predicted
        The labels that the classifier gives to no row of the pool.
    delta, side, on, anytime, seed
        The inputs.
    split
        How delta was shared: `.bounds` one-sided bounds at `.delta` each, by `.family` and `.end`.
    kind, schema_version
        What `transbound check` reads it as.
    """

    kind = "classifier"
    schema_version = SCHEMA_VERSION

    @property
    def method(self) -> str:
        """Which bound was used: "exact" or "anytime"."""
        return "anytime" if self.anytime else "exact"

    @property
    def conditions(self) -> tuple[str, ...]:
        """What must be true for the bounds to hold, in plain words."""
        return wording.conditions(self)

    def to_dict(self) -> dict[str, Json]:
        """The fields, for `json.dump` and `transbound check`."""
        head = {"kind": self.kind, "schema_version": self.schema_version, "method": self.method}
        fields = {key: _plain(value) for key, value in vars(self).items()}
        return head | fields | {"groups": _named(self.groups), "classes": _named(self.classes)}

    def to_markdown(self) -> str:
        """The report in Markdown, with pipe tables."""
        return document.as_markdown(wording.report(self))

    def to_latex(self) -> str:
        """The report as LaTeX that needs no package. Non-Latin names need a Unicode engine."""
        return document.as_latex(wording.report(self))

    def _repr_html_(self) -> str:
        return document.as_html(wording.report(self))

    def __str__(self) -> str:
        return document.as_text(wording.report(self))

    def __repr__(self) -> str:
        keys = "bound", "side", "on", "delta", "errors", "m", "N", "method"
        return f"ClassifierCertificate({', '.join(f'{k}={getattr(self, k)!r}' for k in keys)})"


def _plain(value: object) -> Json:
    if not isinstance(value, tuple):
        return value
    items = list(map(_plain, value))
    return dict(zip(value._fields, items, strict=True)) if hasattr(value, "_fields") else items


def _named(entries: Mapping[Name, object]) -> list[Json]:
    """A list, since the keys of a JSON object would turn 1 into "1"."""
    return [{"name": name, **_plain(entry)} for name, entry in entries.items()]
