"""The classes that a pool predicts, and which of them a typed label means."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator

from ...evaluate.classifier.certify import SKIPPED
from ...query.types import Array
from ..csv.numbers import readings, refuse_rounded
from .spelling import DATE, loosely, meaning, tidy

_MISSING = re.compile(
    r"#?n/?a|<na>|nan|null|[-\u2013\u2014_.]+|\?+|skip(ped)?|unsure|not sure|unclear|tbd|to ?do"
    r"|unlabell?ed|don['\u2019]?t know"
)
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#{3,}|Err:\d+")
_OTHER_CODING = {"TRUE": "1", "FALSE": "0", "1": "TRUE", "0": "FALSE"}
_MOST_NAMED = 5


class Classes:
    """Codes count from 0 in the order of `names`: first the predicted, then other labels."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.codes: dict[str, int] = {}  # by meaning

    def predicted(self, cell: str) -> int:
        """The code of a prediction."""
        name, meant = tidy(cell), meaning(cell)
        if not name:
            raise ValueError("the prediction is empty; every row of the pool needs one")
        code = self.codes.setdefault(meant, len(self.names))
        if code == len(self.names):
            self.names.append(name)
        elif self.names[code] != name:
            raise ValueError(
                f"the pool predicts both {self.names[code]!r:.80} and {name!r:.80}, which a "
                "spreadsheet does not keep apart; spell one class one way, or name two differently"
            )
        return code


class Labels:
    """Matches labels to `classes`, once all predictions are in."""

    def __init__(self, classes: Classes, match_case: bool) -> None:
        self._match_case = match_case
        self.names, self._predicted = classes.names, len(classes.names)
        self._exact = classes.codes
        self._loose: dict[str, int] = {}
        self._respelled: dict[str, str] = {}
        for meant, code in () if match_case else classes.codes.items():
            if (first := self._loose.setdefault(loosely(meant), code)) != code:
                raise ValueError(
                    f"the pool predicts both {self.names[first]!r:.80} and "
                    f"{self.names[code]!r:.80}; spell one class one way, or give --match-case if "
                    "they are two"
                )

    def find(self, cell: str) -> int | None:
        meant = meaning(cell)
        return self._exact.get(meant, self._loose.get(loosely(meant)))

    def is_missing(self, cell: str) -> bool:
        """Whether a cell that is not empty stands for no label."""
        name = tidy(cell).casefold()
        if name.startswith("??") and not all(map(str.isascii, self.names[: self._predicted])):
            return False  # rather a class that was garbled on saving
        return bool(_MISSING.fullmatch(name)) and self.find(cell) is None

    def code(self, cell: str, *, guessed_encoding: bool) -> int:
        """A label that is never predicted gets a new code, unless it looks like a mangled one."""
        name, code = tidy(cell), self.find(cell)
        if code is None or self.names[code] != name:
            self._refuse_thousands(name, code)
        if code is None:
            self._refuse_mangled(name, guessed_encoding)
            code = self._exact[meaning(cell)] = len(self.names)
            if not self._match_case:
                self._loose[loosely(meaning(cell))] = code
            self.names.append(name)
        elif self.names[code] != name:
            self._respelled[name] = self.names[code]
        return code

    def refuse_other_coding(self, codes: Array, file: str) -> None:
        """As when people mark the predictions right or wrong, or give the classes numbers."""
        if not ((codes != SKIPPED) & (codes < self._predicted)).any():
            predicted, labels = (
                _some([f"{name!r:.40}" for name in names])
                for names in (self.names[: self._predicted], self.names[self._predicted :])
            )
            raise ValueError(
                f"{file}: no label ({labels}) is a class that the pool predicts ({predicted}); "
                "give each row's true class, spelled as in the pool"
            )

    def notes(self) -> Iterator[str]:
        if self._respelled:
            pairs = [f"{typed!r:.40} as {name!r:.40}" for typed, name in self._respelled.items()]
            yield f"read the label {_some(pairs)}"
        strangers = [f"{name!r:.40}" for name in self.names[self._predicted :]]
        predicted = [name[:100] for name in self.names[: min(self._predicted, 10_000)]]
        for index, name in enumerate(self.names[self._predicted :][:_MOST_NAMED]):
            for near in difflib.get_close_matches(name[:100], predicted, 1):
                strangers[index] += f" (a slip for {near!r:.40}?)"
        if strangers:
            yield f"never predicted, so counted as errors of the model: {_some(strangers)}"

    def _refuse_thousands(self, name: str, code: int | None) -> None:
        for plain in readings(name, "N").values():
            if (other := self.find(plain)) not in (None, code):
                raise ValueError(
                    f"the label {name!r:.80} may mean the class {self.names[other or 0]!r:.80}; "
                    "spell it as the pool does, with no separator for thousands"
                )

    def _refuse_mangled(self, name: str, guessed_encoding: bool) -> None:
        for plain in readings(name, "N").values():
            refuse_rounded(plain, "a label", name)
        predicted = self.names[: min(self._predicted, 10_000)] if _could_be_mangled(name) else []
        other = self._exact.get(_OTHER_CODING.get(meaning(name), ""), self._predicted)
        if other < self._predicted:
            cause = f"the pool says {self.names[other]!r}; use one coding"
        elif _SPREADSHEET_ERROR.fullmatch(name):
            cause = "is a spreadsheet's error; type the label again, after an apostrophe"
        elif DATE.fullmatch(name) and _shape(name) not in map(_shape, predicted):
            cause = "looks like a date that a spreadsheet made of it; format the column as text"
        elif _is_garbled(name, guessed_encoding) and not all(map(str.isascii, predicted)):
            cause = "looks garbled; save the file as UTF-8, or name its encoding"
        else:
            return
        raise ValueError(f"the label {name!r:.80} is never predicted, and {cause}")


def _could_be_mangled(name: str) -> bool:
    return bool(DATE.fullmatch(name)) or _is_garbled(name, True)


def _is_garbled(name: str, guessed_encoding: bool) -> bool:
    """Unknown characters are saved as ?, and UTF-8 that is taken for Windows-1252 shows Ã."""
    return bool(re.search("[?\ufffd]|[ÂÃÐÑ][^\0-\x7f]", name)) or (
        guessed_encoding and not name.isascii()
    )


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", name))


def _some(texts: list[str]) -> str:
    more = f" and {len(texts) - _MOST_NAMED:,} more" if len(texts) > _MOST_NAMED else ""
    return ", ".join(texts[:_MOST_NAMED]) + more
