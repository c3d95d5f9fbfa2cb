"""Which of several classifiers is better. docs/proofs/betting.md has the proof."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..certificates.document import Block, Listing, visible
from ..certificates.printing import confidence, format_outwards, format_rounded
from ..certificates.schema import Json, Record
from ..query.types import Array, Floats
from .bets import Bets
from .claims import Claim, Claims, check_one_delta, read_notes, rounded_claim, share_of, to_float
from .classes import DOUBT, MISSING, MISSING_VALUES, Labels, code_labels
from .design import Design
from .disagreements import MOST_MODELS, Models, code_models, disagreements, named_models
from .draws import Draws
from .evidence import Evidence, ExactCounts
from .misplaced import refuse_misplaced
from .predictions import check_flags, check_labels, refuse_misaligned_rows
from .sample import Sample, check_sample
from .uniformity import FALSE_ALARM, refuse_uneven

_SIGNS = (-1.0, 1.0)


class Pair(NamedTuple):
    """The evidence is of the rows where the two differ: 1 if `model` wins, 0 if `over` does."""

    model: str
    over: str
    evidence: Evidence | None  # None if they never differ


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Claims):
    """Gains in accuracy between models, which all hold at once. `print` gives the verdicts.

    Attributes
    ----------
    ranks : dict
        For each model, its best and its worst possible rank, from 1.
    claims : tuple of Claim
        The gain of each pair that was compared.
    """

    question: ClassVar[str] = "comparison"
    models: tuple[str, ...]
    baseline: str | None
    pairs: tuple[Pair, ...]
    notes: tuple[str, ...] = ()

    def gain(self, model: str, *, over: str) -> Claim:
        """The accuracy of `model` less that of `over`, with `lower`, `upper` and `estimate`.

        Parameters
        ----------
        model, over : str
            The names of two of the models.
        """
        model, over = (_check_model("model", name, self.models) for name in (model, over))
        if model == over:
            return Claim(_title(model, over), lower=0.0, upper=0.0, estimate=0.0)
        if (model, over) in self._gains:
            return self._gains[model, over]
        ahead, behind = (self._gains[name, str(self.baseline)] for name in (model, over))
        return rounded_claim(
            _title(model, over),
            max(Fraction(ahead.lower) - Fraction(behind.upper), Fraction(-1)),
            min(Fraction(ahead.upper) - Fraction(behind.lower), Fraction(1)),
            ahead.estimate - behind.estimate,
        )

    def verdict(self, model: str, *, over: str) -> str:
        """In words: "better by at least 0.8 points", "worse by at least ..." or "not shown".

        Parameters
        ----------
        model, over : str
            The names of two of the models.
        """
        gain = self.gain(model, over=over)
        if gain.lower == gain.upper == 0:
            return "equally accurate"
        if gain.lower <= 0 <= gain.upper:
            return "not shown"
        word, least = ("better", gain.lower) if gain.lower > 0 else ("worse", -gain.upper)
        return f"{word} by at least {_points(least, 2, up=False)} points"

    @cached_property
    def ranks(self) -> dict[str, tuple[int, int]]:
        ranks = {}
        for model in self.models:
            gains = [self.gain(model, over=other) for other in self.models]
            behind, ahead = sum(g.upper < 0 for g in gains), sum(g.lower > 0 for g in gains)
            ranks[model] = 1 + behind, len(self.models) - ahead
        return ranks

    @property
    def conditions(self) -> tuple[str, ...]:
        chosen = "the models" if self.baseline is None else "the models and the baseline"
        found = *self.design.conditions(), f"{chosen} were made and chosen without these labels"
        if any(isinstance(pair.evidence, ExactCounts) for pair in self.pairs):
            return *found, "every row of the pool is of one of the two classes listed"
        return found

    @cached_property
    def _gains(self) -> dict[tuple[str, str], Claim]:
        gains = {}
        for (model, over, _), gain in zip(self.pairs, self.claims, strict=True):
            gains[model, over] = gain
            lower, upper, estimate = (0 - x for x in (gain.upper, gain.lower, gain.estimate))
            gains[over, model] = Claim(_title(over, model), lower, upper, estimate)
        return gains

    def _claims(self) -> list[Claim]:
        ends = 2 * sum(pair.evidence is not None for pair in self.pairs)
        each = share_of(self.delta, Fraction(1, max(ends, 1)))
        claims = []
        for model, over, evidence in self.pairs:
            lower, upper, estimate = Fraction(0), Fraction(0), 0.0
            if evidence is not None:
                differ = Fraction(evidence.N, self.design.N)
                wins = evidence.bound(each, "lower"), evidence.bound(each, "upper")
                lower, upper = sorted(differ * (2 * share - 1) for share in wins)
                estimate = float(differ) * (2 * evidence.estimate() - 1)
            claims.append(rounded_claim(_title(model, over), lower, upper, estimate))
        return claims

    def _findings(self, digits: int) -> list[Block]:
        N = self.design.N
        start = f"With probability at least {confidence(self.delta)},"
        claim = f"{start} every gain in accuracy and every rank below holds on all {N:,} rows."
        if len(self.models) == 2:
            ((model, over, _),), (gain,) = self.pairs, self.claims
            ends = _points(gain.lower, digits, up=False), _points(gain.upper, digits, up=True)
            verdict = self.verdict(model, over=over)
            claim = (
                f"{start} on all {N:,} rows {visible(model)} is {verdict}, against {visible(over)}."
            )
            if verdict == "not shown":
                claim = (
                    f"{start} the gain in accuracy of {gain.name} on all {N:,} rows is between "
                    f"{' and '.join(ends)} points, so which is better is not shown."
                )
        gains = [
            (
                gain.name,
                _points(gain.lower, digits, up=False),
                _points(gain.upper, digits, up=True),
                f"{100 * gain.estimate:.{digits}g}",
                self.verdict(model, over=over),
            )
            for (model, over, _), gain in zip(self.pairs, self.claims, strict=True)
        ]
        blocks: list[Block] = [
            claim,
            Listing(("gain, in points", "at least", "at most", "estimate", "verdict"), gains),
        ]
        if len(self.models) > 2:
            ranks = [(visible(name), *map(str, span)) for name, span in self.ranks.items()]
            blocks.append(Listing(("model", "best rank", "worst rank"), ranks))
        return [*blocks, self.design.description, *self.notes]

    def _format_bound(self, spec: str) -> str:
        if len(self.claims) > 1:
            raise TypeError("this comparison has several gains; use to_markdown(digits)")
        _, lower, upper, _ = self.claims[0]
        return (
            f"[{format_outwards(lower, spec, up=False)}, {format_outwards(upper, spec, up=True)}]"
        )

    def _inputs(self) -> dict[str, Json]:
        return {
            "models": list(self.models),
            "baseline": self.baseline,
            "notes": list(self.notes),
            "pairs": [
                {"model": model, "over": over, "evidence": evidence and evidence.to_dict()}
                for model, over, evidence in self.pairs
            ],
        }

    @classmethod
    def _read(cls, record: Record, design: Design, delta: float) -> Comparison:
        record.record("design").choice("name", ("uniform", "disagreements"))
        models = tuple(map(str, record.items("models", MOST_MODELS)))
        if len(set(models)) < max(len(models), 2) or list(models) != record["models"]:
            raise record.malformed("models", "a list of two or more names that differ")
        baseline = None if record["baseline"] is None else record.choice("baseline", models)
        names = list(_pairs(models, baseline))
        saved = record.records("pairs", len(names))
        if len(saved) < len(names):
            raise record.malformed("pairs", f"a list of {len(names)} entries")
        pairs = tuple(_read_pair(*each, design) for each in zip(saved, names, strict=True))
        return cls(
            design=design,
            delta=delta,
            models=models,
            baseline=baseline,
            pairs=pairs,
            notes=read_notes(record),
        )


def compare_classifiers(
    predictions: Models,
    sample: Sample,
    labels: ArrayLike,
    *,
    baseline: str | None = None,
    delta: float = 0.05,
    classes: Collection[object] | None = None,
    label_map: Mapping[object, object] | None = None,
    missing: Collection[object] = MISSING_VALUES,
    missing_as_errors: bool = False,
    skipped_as_errors: bool = False,
) -> Comparison:
    """Certify each model's gain in accuracy over the others, on a whole pool.

    Parameters
    ----------
    predictions : mapping or data frame
        For each of 2 to 50 models, its name and its N predictions.
    sample : Sample
        From `Sample.disagreements` of the same predictions. A uniform one serves too, less well.
    labels : array_like
        The true class of each of ``sample.rows``, in that order.
    baseline : str, optional
        A model, chosen before labelling. Then delta goes only to the comparisons with it.
    delta : float
        The probability that any gain or rank is wrong.
    classes : collection, optional
        Every class there is. If there are two, the bounds are the exact ones.
    label_map, missing, missing_as_errors, skipped_as_errors
        As in `certify_classifier`. A label in doubt, or skipped, counts at the worst for each end.

    Returns
    -------
    Comparison

    See Also
    --------
    plan_comparison : How many labels show a gain.

    Examples
    --------
    >>> import numpy as np, transbound_tables as tt
    >>> truth = np.arange(10_000) % 3
    >>> models = {"old": np.where(np.arange(10_000) % 20, truth, 1), "new": truth.copy()}
    >>> models["new"][::70] = 2
    >>> sample = tt.Sample.disagreements(models, 200, seed=1)
    >>> found = tt.compare_classifiers(models, sample, truth[sample.rows])
    >>> found.verdict("new", over="old"), found.ranks["new"]
    ('better by at least 1.6 points', (1, 1))
    """
    check_flags(skipped_as_errors=skipped_as_errors)
    models = named_models(predictions)
    pool = code_models(
        models, classes=classes, missing=missing, missing_as_errors=missing_as_errors
    )
    names, codes = tuple(models), pool.codes
    N = len(codes[names[0]])
    rows = check_sample(sample, "compare_classifiers", "disagreements", "uniform", N=N).rows
    _refuse_other_pool(sample, codes)
    baseline = None if baseline is None else _check_model("baseline", baseline, names)
    given = check_labels(labels, len(rows), N, gaps=True)
    truth = Labels(codes=rows, names=pool.names, doubtful={}, skipped=0)
    if len(rows):
        refuse_misaligned_rows(models[names[0]], rows, labels, N=N)
        truth = code_labels(
            pool,
            given,
            classes=classes,
            label_map=label_map,
            missing=missing,
            skipped_as_errors=skipped_as_errors,
            rows=rows,
        )
        drawn = None if sample.design.seed is None else rows
        for column in codes.values():
            chance = FALSE_ALARM / (2 * len(codes))
            refuse_misplaced(rows, column[rows], truth.codes, drawn=drawn, chance=chance)
    two = classes is not None and len(classes) == len(truth.names) == 2
    pairs = [
        Pair(model, over, _evidence(codes[model], codes[over], rows, truth.codes, two))
        for model, over in _pairs(names, baseline)
    ]
    return Comparison(
        design=sample.design,
        delta=check_one_delta(delta),
        models=names,
        baseline=baseline,
        pairs=tuple(pairs),
        notes=truth.notes,
    )


def _refuse_other_pool(sample: Sample, codes: Mapping[str, Array]) -> None:
    design = sample.design
    if design.name == "disagreements" and disagreements(codes)[1] != design.digest:
        raise ValueError(
            "these models do not differ where those that the sample was drawn for did. Pass all "
            "of those, unchanged and under the same names, or draw a new sample"
        )
    if design.seed is None:
        parts = {f"class predicted by {name}": column for name, column in codes.items()}
        refuse_uneven(
            sample.rows, design.N, parts=parts, shuffled=design.shuffled, chance=FALSE_ALARM / 2
        )


def _evidence(model: Array, over: Array, rows: Array, truth: Array, two: bool) -> Evidence | None:
    differ = int(np.count_nonzero(model != over))
    if not differ:
        return None
    there = model[rows] != over[rows]
    rows, truth = rows[there], truth[there]
    signs: Floats = (model[rows] == truth).astype(float) - (over[rows] == truth)
    signs[truth == DOUBT] = np.nan
    if two and MISSING not in model and MISSING not in over:  # then one of them is always right
        fewest, most = int(np.sum(signs == 1)), int(np.sum(signs != -1))
        return ExactCounts(N=differ, m=len(rows), fewest=fewest, most=most)
    return Bets.of_uniform(rows, Draws.plain(differ, len(rows)), signs, _SIGNS, whole=True)


def _read_pair(record: Record, names: tuple[str, str], design: Design) -> Pair:
    record.require("model", names[0])
    record.require("over", names[1])
    if record["evidence"] is None:
        return Pair(*names, None)
    saved = record.record("evidence")
    evidence: Evidence
    if saved.choice("method", ("betting", "exact")) == "betting":
        evidence = Bets.read(saved, design, _SIGNS, whole=True)
        saved.require("draws", None)
    else:
        evidence = ExactCounts.read(saved)
    if evidence.N > design.N or evidence.m > design.m:
        raise saved.fault("N", "or its number of labels is above that of its design")
    return Pair(*names, evidence)


def _pairs(models: tuple[str, ...], baseline: str | None) -> Iterator[tuple[str, str]]:
    if baseline is None:
        return ((later, earlier) for earlier, later in itertools.combinations(models, 2))
    return ((model, baseline) for model in models if model != baseline)


def _check_model(what: str, name: object, models: tuple[str, ...]) -> str:
    if str(name) not in models:
        raise ValueError(f"{what} must be one of {', '.join(map(repr, models))}; got {name!r:.80}")
    return str(name)


def _title(model: str, over: str) -> str:
    return f"{visible(model)} over {visible(over)}"


def _points(gain: float, digits: int, *, up: bool) -> str:
    return format_rounded(
        to_float(100 * Fraction(gain), "upper" if up else "lower"), up=up, digits=digits
    )
