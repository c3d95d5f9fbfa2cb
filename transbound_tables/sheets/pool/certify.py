"""`transbound certify`: from a pool and its labels to a certificate."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...evaluate.classifier.certificate import ClassifierCertificate, Request
from ...evaluate.classifier.certify import SKIPPED, certify_coded
from ...evaluate.classifier.coding import Coded
from ..csv.rows import file_name
from ..csv.text import CsvError
from .classes import Labels
from .labels import LabelsFile
from .misplaced import misplaced_labels
from .order import Returned, in_drawn_order, refuse_skipped, without_tail
from .reading import STAMP, Column, Names, Pool, open_pool, other_columns, require_column
from .sources import OwnLabels, SampleLabels
from .spelling import loosely, meaning, tidy
from .stamp import SEARCHED_COLUMNS, Stamp


class Files(NamedTuple):
    """Where the pool and the labels are, and how to read them."""

    pool: str
    labels: str | None
    renamed: Mapping[str, str]
    encoding: str | None
    labels_encoding: str | None
    group: str | None
    match_case: bool


class Outcome(NamedTuple):
    certificate: ClassifierCertificate
    unverified: list[str]  # conditions that the files could not show, beyond the certificate's
    notes: list[str]


def certify_files(
    files: Files, request: Request, *, per_class: bool, skipped_as_errors: bool
) -> Outcome:
    sample = stamp = None
    if files.labels is not None:
        sample = LabelsFile(files.labels, files.renamed, files.labels_encoding or files.encoding)
        if stamp := _stamp(sample, request):
            request = request._replace(seed=stamp.seed)
    pool, groups, labels, returned = _read(files, sample, stamp)
    if (returned.labels == SKIPPED).all():
        raise ValueError(f"{returned.name}: no row has a label")
    labels.refuse_other_coding(returned.labels, returned.name)

    notes = [f"{file_name(files.pool)}: {note}" for note in pool.notes()]
    if sample is not None:
        notes += [f"{sample.name}: {note}" for note in (*sample.sheet.notes(), *sample.edits)]
        if "label" in pool.sheet.columns:
            notes.append(f"used the labels of {sample.name} only, not the pool's own")
    notes += labels.notes()
    if groups is not None:
        notes += _groups_alike(groups.names)
    drawn = in_drawn_order(returned, pool.N, request.seed, stamp.m if stamp else None)
    if request.anytime:
        listed, drawn = len(drawn.rows), without_tail(drawn)
        if tail := listed - len(drawn.rows):
            notes.append(f"left out the last {tail:,} row(s) drawn, which have no label yet")
    if not skipped_as_errors:
        refuse_skipped(drawn, returned, request.anytime)
    if len(drawn.rows) == pool.N:
        notes.append("every row is labelled, so the result is about these rows alone")
    predictions = Coded(pool.predictions.codes(), labels.names)
    if misplaced := misplaced_labels(returned, predictions.codes):
        notes.append(misplaced)
    certificate = certify_coded(
        predictions, drawn.rows, drawn.labels, request, groups=groups, per_class=per_class
    )
    return Outcome(
        certificate,
        [] if stamp or len(drawn.rows) == pool.N else _unverified(sample, request),
        notes,
    )


def _stamp(sample: LabelsFile, request: Request) -> Stamp | None:
    if not sample.stamps:
        return None
    stamp, *smaller = sample.stamps
    if request.seed not in (None, stamp.seed):
        raise ValueError(
            f"{sample.name}: its column {STAMP} says seed {stamp.seed}, but --seed says "
            f"{request.seed}"
        )
    if smaller and not request.anytime:
        raise ValueError(
            f"{sample.name}: the sample grew from {smaller[-1].m:,} to {stamp.m:,} rows, so its "
            "size was not fixed in advance; give --anytime"
        )
    return stamp


def _read(
    files: Files, sample: LabelsFile | None, stamp: Stamp | None
) -> tuple[Pool, Coded | None, Labels, Returned]:
    renamed = {name: title for name, title in files.renamed.items() if name != "row"}
    with open_pool(files.pool, renamed, files.encoding) as sheet:
        pool = Pool(
            sheet, other_columns(sheet)[: SEARCHED_COLUMNS if stamp and stamp.columns else 0]
        )
        source = OwnLabels(pool) if sample is None else SampleLabels(pool, sample, stamp)
        if files.group is None:
            pool.read(source.update)
            groups = None
        else:
            column = require_column(sheet, files.group)
            if column == sheet.columns.get("label"):
                raise CsvError("groups must be known before labelling, so cannot be the labels")
            names = Names(lambda cell: tidy(cell) or "(empty)")
            grouped = Column(sheet, column, names)
            pool.read(source.update, grouped.update)
            groups = Coded(grouped.codes(), list(names.codes))
        labels = Labels(pool.classes, files.match_case)
        return pool, groups, labels, source.returned(labels, file_name(files.pool))


def _groups_alike(names: Iterable[object]) -> list[str]:
    """They are not merged, since 1.1 and 1.10, or aB and Ab, may well be two."""
    seen: dict[str, str] = {}
    for name in map(str, names):
        if (first := seen.setdefault(loosely(meaning(name)), name)) != name:
            return [
                f"{first!r:.40} and {name!r:.40} count as two groups; if they are one, spell each "
                "group one way"
            ]
    return []


def _unverified(sample: LabelsFile | None, request: Request) -> list[str]:
    """What a stamp would have shown."""
    last = "after the last labelled one " if request.seed is not None else ""
    conditions = ["The pool is as it was when the sample was drawn."]
    if request.seed is None or not request.anytime:
        left = "left without a label" if sample is None else "deleted"
        conditions.append(f"No row that was drawn {last}was {left}.")
    if sample is not None and request.seed is None:
        conditions.append("Row 0 is the first under the pool's header, not counting empty rows.")
    return conditions
