"""`Sample`: the rows to label, and how they were drawn. Each design has a file of its own."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..certificates.schema import Json
from ..query.types import Integers
from .classes import MISSING_VALUES
from .design import Design, DesignName
from .disagreements import Models, code_models, draw_disagreements, named_models
from .guided import draw_guided
from .predictions import check_flags, check_labeled
from .sampling import check_seed, check_size, draw_sample
from .strata import draw_for_detector, draw_stratified, given_by_strata

_Rows = TypeVar("_Rows")

_MADE_BY: dict[DesignName, str] = {
    "uniform": "Sample.uniform",
    "stratified": "Sample.stratified",
    "detector": "Sample.for_detector",
    "guided": "Sample.guided",
    "disagreements": "Sample.disagreements",
}


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """The rows to label, and how they were drawn. Make one by a method below.

    A seed gives the same rows on every platform and in every release. Choose it without regard to
    the data, and never among several that were tried; ``secrets.randbits(53)`` gives a good one.

    Attributes
    ----------
    rows : ndarray
        Row numbers, counted from 0, in the order in which to label them.
    design : Design
        Its `name`, `N`, `m`, `seed`, and the `digest` of what steered it.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> tt.Sample.uniform(50_000, 3, seed=1).rows.tolist()
    [31545, 23263, 12047]
    """

    rows: Integers
    design: Design
    steering: object = None

    def __post_init__(self) -> None:
        if not isinstance(self.design, Design):
            raise TypeError("make a Sample by one of its methods, such as Sample.uniform")
        self.rows.flags.writeable = False  # sorting them in place would lose the order drawn

    @classmethod
    def uniform(cls, N: int, m: int, *, seed: int) -> Sample:
        """Draw uniformly: the rows of `draw_sample`. Such a sample answers every question.

        Parameters
        ----------
        N : int
            The number of rows in the pool.
        m : int
            How many to draw.
        seed : int
            From 0 to 2**53 - 1.
        """
        rows = draw_sample(N, m, seed=seed)
        return cls(rows, Design(name="uniform", N=int(N), m=len(rows), seed=check_seed(seed)))

    @classmethod
    def given(
        cls, rows: ArrayLike, N: int, strata: ArrayLike | None = None, shuffled: bool = False
    ) -> Sample:
        """Take rows that were drawn elsewhere. They are refused if they are visibly not random.

        Parameters
        ----------
        rows : array_like
            Positions counted from 0, or a boolean mask.
        N : int
            The number of rows in the pool.
        strata : array_like, optional
            The stratum of each of the N rows, if a fixed number was drawn uniformly from each.
        shuffled : bool
            The pool's own order is random, so that its first rows, say, are a uniform sample.
        """
        N = check_size("N", N)
        check_flags(shuffled=shuffled)
        checked = check_labeled(rows, N, "rows").astype(np.int64)
        if strata is not None:
            return cls(*given_by_strata(checked, N, strata, rows, bool(shuffled)))
        design = Design(name="uniform", N=N, m=len(checked), seed=None, shuffled=bool(shuffled))
        return cls(checked, design)

    @classmethod
    def stratified(cls, strata: ArrayLike, m: int | Mapping[Any, int], *, seed: int) -> Sample:
        """Draw a fixed number from each stratum, for `certify_classifier` and `certify_rate`.

        Parameters
        ----------
        strata : array_like
            The stratum of each of the N rows, such as its predicted class. At most 10,000 differ.
        m : int or mapping
            How many to draw from each stratum, by its name; or a total, of which each stratum gets
            one, and the rest in proportion to its size. A larger m does not extend a smaller one.
        seed : int
            From 0 to 2**53 - 1.
        """
        return cls(*draw_stratified(strata, m, seed))

    @classmethod
    def for_detector(cls, flagged: ArrayLike, m: int, *, seed: int) -> Sample:
        """Draw a fifth of the rows among those that a detector flags, for `certify_detector`.

        Parameters
        ----------
        flagged : array_like
            True or false, or 1 or 0, for each of the N rows.
        m : int
            How many to draw in all. A larger m does not extend a smaller one.
        seed : int
            From 0 to 2**53 - 1.
        """
        return cls(*draw_for_detector(flagged, m, seed))

    @classmethod
    def disagreements(
        cls,
        predictions: Models,
        m: int,
        *,
        seed: int,
        classes: Collection[object] | None = None,
        missing: Collection[object] = MISSING_VALUES,
        missing_as_errors: bool = False,
    ) -> Sample:
        """Draw uniformly from the rows where any two models differ, for `compare_classifiers`.

        It says nothing of a model's own error, since all may be wrong where they agree.

        Parameters
        ----------
        predictions : mapping or data frame
            For each of 2 to 50 models, its name and its N predictions.
        m : int
            How many to draw. If the models differ on fewer rows, all of those are drawn.
        seed : int
            From 0 to 2**53 - 1.
        classes, missing, missing_as_errors
            As in `compare_classifiers`.
        """
        pool = code_models(
            named_models(predictions),
            classes=classes,
            missing=missing,
            missing_as_errors=missing_as_errors,
        )
        return cls(*draw_disagreements(pool.codes, check_size("m", m), check_seed(seed)))

    @classmethod
    def guided(cls, confidence: ArrayLike, m: int, *, seed: int) -> Sample:
        """Draw more often where a model is less sure, for `certify_classifier`.

        Poor confidences cost width, never validity. A larger m does not extend a smaller one.

        Parameters
        ----------
        confidence : array_like
            For each of the N rows, the model's chance that its prediction is right, from 0 to 1.
        m : int
            How many to draw, at most 1e6.
        seed : int
            From 0 to 2**53 - 1.
        """
        return cls(*draw_guided(confidence, check_size("m", m), check_seed(seed)))

    def to_dict(self) -> dict[str, Json]:
        """The design, as a certificate records it."""
        return self.design.to_dict()

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<Sample: {self.design.description}>"


def check_sample(sample: object, asker: str, *designs: DesignName, N: int | None = None) -> Sample:
    """Raise unless `asker` can be answered from this sample, of a pool of N rows."""
    if not isinstance(sample, Sample):
        raise TypeError(
            f"{asker} needs a Sample; got a {type(sample).__name__}. Draw one by "
            "Sample.uniform(N, m, seed=...), or wrap rows drawn elsewhere in Sample.given(rows, N)"
        )
    if sample.design.name not in designs:
        raise ValueError(
            f"{asker} cannot be answered from a sample of {_MADE_BY[sample.design.name]}; "
            f"draw one by {' or '.join(_MADE_BY[design] for design in designs)}"
        )
    if N not in (None, sample.design.N):
        raise ValueError(f"the sample was drawn from {sample.design.N} rows, but the pool has {N}")
    return sample


def uniform_rows(labeled: _Rows | Sample, N: int, asker: str) -> _Rows | Integers:
    """The rows of a uniform Sample. Anything else is left for the caller to check."""
    if isinstance(labeled, Sample):
        return check_sample(labeled, asker, "uniform", N=N).rows
    return labeled
