"""A table's identity, coverage and provenance, as plain data."""

import json
from typing import TypedDict

from .content import Content


class Info(TypedDict):
    name: str
    version: str
    digest: str
    divergences: list[str]
    max_N: int
    dense_N: int
    nodes_per_octave: int
    extra_points: int
    worst_slack: dict[str, float]
    software: dict[str, str]
    recipe: str


def describe(content: Content, digest: str) -> Info:
    grid, sheets, provenance = content
    return {
        "name": provenance.name,
        "version": provenance.version,
        "digest": digest,
        "divergences": list(sheets),
        "max_N": grid.max_N,
        "dense_N": grid.dense_N,
        "nodes_per_octave": grid.nodes_per_octave,
        "extra_points": max((len(sheet.points) for sheet in sheets.values()), default=0),
        "worst_slack": json.loads(provenance.worst_slack),
        "software": json.loads(provenance.software),
        "recipe": provenance.recipe,
    }
