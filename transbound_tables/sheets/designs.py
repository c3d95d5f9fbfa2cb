"""Drawing a Sample by the columns of a pool: for a new sheet, and again when it comes back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..certificates.schema import Json
from ..evaluate.design import Design, DesignName
from ..evaluate.sample import Sample
from .pool import Pool, role_of
from .rows import FileError

# The role of the columns that steer each design. It is also the option that names them.
STEERED_BY: dict[DesignName, str] = {
    "stratified": "strata",
    "detector": "detector",
    "guided": "guided",
    "disagreements": "models",
}
RULE = ("classes", "missing", "missing_as_errors")  # these say where models differ


def draw(
    design: DesignName,
    pool: Pool,
    places: Mapping[str, int],
    m: int,
    seed: int,
    terms: Mapping[str, Json],
) -> Sample:
    """`places` has the named columns, which have been read. `terms` are those of a stamp."""
    if design == "uniform":
        return Sample.uniform(pool.N, m, seed=seed)
    role = STEERED_BY[design]
    columns: dict[str, Any] = {
        pool.rows.titles[at]: pool.values(name, at)
        for name, at in places.items()
        if role_of(name) == role
    }
    if not columns:
        raise ValueError(f"the sample's design is {design}; name what steered it by --{role}")
    if design == "disagreements":
        rule = {name: terms[name] for name in RULE if name in terms}
        return Sample.disagreements(columns, m, seed=seed, **rule)
    column = next(iter(columns.values()))
    if design == "stratified":
        counts = dict(zip(column.names, terms.get("counts", ()), strict=False))
        return Sample.stratified(column, counts or m, seed=seed)
    return (Sample.guided if design == "guided" else Sample.for_detector)(column, m, seed=seed)


def redraw(
    design: Design, pool: Pool, places: Mapping[str, int], terms: Mapping[str, Json]
) -> Sample:
    if design.seed is None:
        raise ValueError("a sample without a seed cannot be drawn again")
    sample = draw(design.name, pool, places, design.m, design.seed, terms)
    if sample.design != design:
        raise FileError(
            f"the pool no longer gives the {design.name} sample that was drawn: its size, or what "
            "steered the draw, has changed; use the pool as it was, or draw a new sample"
        )
    return sample
