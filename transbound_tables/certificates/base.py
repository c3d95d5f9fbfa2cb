"""What every certificate can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from . import document
from .document import Block, Points
from .printing import check_digits
from .schema import Json

USUAL_DIGITS = 4


class BaseCertificate(ABC):
    """Claims that hold together, with their conditions. Every printed digit rounds outwards."""

    @property
    @abstractmethod
    def conditions(self) -> tuple[str, ...]:
        """What must be true for the bounds to hold, and no code can see."""

    @abstractmethod
    def to_dict(self) -> dict[str, Json]:
        """The fields, for `json.dump` and `check`."""

    @abstractmethod
    def _findings(self, digits: int) -> Sequence[Block]:
        """The report without its conditions. It starts with the claim."""

    @abstractmethod
    def _format_bound(self, spec: str) -> str:
        """What `format` gives for a number's `spec`."""

    def to_markdown(self, digits: int = USUAL_DIGITS) -> str:
        """The report in Markdown, with bounds to `digits` significant digits."""
        return document.as_markdown(self._report(digits))

    def to_latex(self, digits: int = USUAL_DIGITS) -> str:
        """The same as LaTeX that needs no package. Non-Latin names need a Unicode engine."""
        return document.as_latex(self._report(digits))

    def __format__(self, spec: str) -> str:
        """`f"{certificate:.3f}"` is its bound, rounded outwards."""
        return self._format_bound(spec) if spec else str(self)

    def __str__(self) -> str:
        return document.as_text(self._report(USUAL_DIGITS))

    def _repr_html_(self) -> str:
        return document.as_html(self._report(USUAL_DIGITS))

    def _report(self, digits: int) -> list[Block]:
        blocks = list(self._findings(check_digits(digits)))
        if conditions := self.conditions:
            blocks += ["This holds provided that:", Points(conditions)]
        return blocks
