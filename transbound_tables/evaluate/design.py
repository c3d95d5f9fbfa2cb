"""How a sample was drawn, as far as a certificate or a sheet needs to say."""

from __future__ import annotations

import hashlib
import re
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from ..certificates.schema import Json, Record
from ..query.types import Array
from .sampling import LARGEST_SEED

DesignName = Literal["uniform", "stratified", "detector", "guided", "disagreements"]

_DRAWN: dict[DesignName, str] = {
    "uniform": "uniformly at random",
    "stratified": "uniformly at random within each stratum",
    "detector": "uniformly at random among the flagged rows, and among the others",
    "guided": "at random, more often where the model is less sure",
    "disagreements": "uniformly at random among the rows where the models differ",
}
_DIGEST_BLOCK = 2**16


@dataclass(frozen=True, kw_only=True)
class Design:
    name: DesignName
    N: int
    m: int
    seed: int | None  # None if the rows were drawn elsewhere
    shuffled: bool = False  # the user says that the pool's own order is random
    digest: str | None = None  # of the whole numbers that steered the draw

    @property
    def description(self) -> str:
        origin = "elsewhere" if self.seed is None else f"with seed {self.seed}"
        return f"{self.m:,} of the {self.N:,} rows were drawn {origin}, {_DRAWN[self.name]}."

    def conditions(self, anytime: bool = False) -> tuple[str, ...]:
        if self.seed is not None:
            chance = (
                f"seed {self.seed} was chosen without regard to the data, once the pool was "
                "fixed, and not among several tried"
            )
        elif self.shuffled:
            chance = "the pool is in a uniformly random order, which alone chose the labelled rows"
        else:
            chance = f"the labelled rows were drawn {_DRAWN[self.name]}"
        if anytime:
            return chance, "the rows were labelled in the order drawn"
        each = " in each stratum" if self.name in ("stratified", "detector") else ""
        return chance, f"the number of labels{each} was fixed before any was seen"

    def to_dict(self) -> dict[str, Json]:
        return asdict(self)

    @classmethod
    def read(cls, record: Record) -> Design:
        N = record.count("N", least=1)
        digest = record["digest"]
        if not (
            digest is None or (isinstance(digest, str) and re.fullmatch("[0-9a-f]{64}", digest))
        ):
            raise record.malformed("digest", "a SHA-256 or null")
        return cls(
            name=record.choice("name", _DRAWN),
            N=N,
            m=record.count("m", most=N),
            seed=None if record["seed"] is None else record.count("seed", most=LARGEST_SEED),
            shuffled=record.flag("shuffled"),
            digest=digest,
        )


def digest_of(*columns: Array) -> str:
    """SHA-256 of whole numbers, column after column, each as 8 bytes with the lowest first."""
    digest = hashlib.sha256()
    for column in columns:
        for start in range(0, len(column), _DIGEST_BLOCK):
            digest.update(np.ascontiguousarray(column[start : start + _DIGEST_BLOCK], "<i8").data)
    return digest.hexdigest()
