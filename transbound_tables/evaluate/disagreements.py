"""Drawing where models differ. docs/reference/sampling.md specifies it for ever."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..query.arguments import refuse_misaligned
from ..query.types import Array, Integers
from .classes import Pool, code_predictions
from .columns import histogram
from .design import Design, digest_of
from .predictions import check_flags
from .sampling import draw_sample

MOST_MODELS = 50

# Two codings show where each model puts this share of its rows in classes that the other lacks.
_STRANGE_SHARE = 0.05
_OFTEN = 5  # rarer classes do not count, since free answers differ by chance


class _Frame(Protocol):
    @property
    def columns(self) -> Collection[str]: ...
    def __getitem__(self, name: str, /) -> ArrayLike: ...


Models: TypeAlias = Mapping[str, ArrayLike] | _Frame


def named_models(predictions: Models) -> dict[str, ArrayLike]:
    names = getattr(predictions, "column_names", getattr(predictions, "columns", predictions))
    if names is predictions and not isinstance(predictions, Mapping):
        raise TypeError(
            "predictions must be a dict or a data frame, with each model's name and its N "
            f"predictions; got a {type(predictions).__name__}"
        )
    listed = list(names)  # type: ignore[arg-type]
    if not 2 <= len(listed) <= MOST_MODELS:
        raise ValueError(f"predictions must hold 2 to {MOST_MODELS} models; got {len(listed)}")
    if len(set(map(str, listed))) < len(listed):
        raise ValueError(f"the models' names must differ; got {listed!r:.200}")
    return {str(name): predictions[name] for name in listed}


def code_models(
    models: Mapping[str, ArrayLike],
    *,
    classes: Collection[object] | None,
    missing: object,
    missing_as_errors: bool,
) -> Pool:
    check_flags(missing_as_errors=missing_as_errors)
    pool = code_predictions(
        models, classes=classes, missing=missing, missing_as_errors=missing_as_errors
    )
    refuse_misaligned(**{f"model {name!r}": column for name, column in models.items()})
    _refuse_two_codings(pool, () if classes is None else classes)
    return pool


def _refuse_two_codings(pool: Pool, listed: Iterable[object]) -> None:
    """A label names one class, so a model that spells the classes otherwise would always lose."""
    counts = {}
    for model, codes in pool.codes.items():
        found = histogram(codes, len(pool.values))
        counts[model] = {code: int(found[code]) for code in np.flatnonzero(found).tolist()}
    least = _STRANGE_SHARE * len(codes)

    def own(model: str, other: str) -> list[object]:
        strange = {c: n for c, n in counts[model].items() if c not in counts[other] and n >= _OFTEN}
        return [pool.values[code] for code in strange] if sum(strange.values()) > least else []

    vouched = set(listed)
    for first, second in itertools.combinations(counts, 2):
        ours, theirs = own(first, second), own(second, first)
        if ours and theirs and not vouched.issuperset(ours + theirs):
            raise ValueError(
                f"the models must spell the classes alike, but only {first!r:.80} predicts "
                f"{ours[0]!r:.80}, and only {second!r:.80} predicts {theirs[0]!r:.80}. If all "
                "are classes, list them in classes= (--classes)"
            )


def draw_disagreements(codes: Mapping[str, Array], m: int, seed: int) -> tuple[Integers, Design]:
    differing, digest = disagreements(codes)
    rows, m = differing, min(m, len(differing))
    if m:
        rows = differing[draw_sample(len(differing), m, seed=seed)]
    N = len(next(iter(codes.values())))
    return rows, Design(name="disagreements", N=N, m=m, seed=seed, digest=digest)


def disagreements(codes: Mapping[str, Array]) -> tuple[Integers, str]:
    """The rows where any two differ, and a digest of who agrees with whom there."""
    first, *others = columns = [codes[name] for name in sorted(codes)]
    differs = np.zeros(len(first), bool)
    for column in others:
        differs |= column != first
    rows = np.flatnonzero(differs).astype(np.int64)
    there = np.stack([column[rows] for column in columns])
    allies = [(there == column).argmax(axis=0).astype(np.int8) for column in there]
    return rows, digest_of(rows, *allies)
