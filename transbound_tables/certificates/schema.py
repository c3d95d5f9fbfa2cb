"""Certificates as JSON: writing fields, and reading them back with their types checked."""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ..query.types import Real

# As `json.load` gives it, so that users can index it without casts.
Json: TypeAlias = Any
_Choice = TypeVar("_Choice", bound=str)

# Certificates without a version are Theorem 5's or an ensemble's, and count as version 0.
# A field with a new meaning needs a new version, so that older releases refuse the certificate.
SCHEMA_VERSION = 2
LARGEST_FILE = 2**29  # bytes
EMBEDDED = '<script type="application/json" id="certificate">'  # in a report
_DEEPEST = 32  # dimensions


def json_ready(value: object) -> Json:
    """Plain lists, dictionaries and numbers. JSON has no infinity, so that becomes "inf"."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, Mapping):
        return {key: json_ready(item) for key, item in value.items()}
    return "inf" if value == math.inf else value


def is_page(data: bytes) -> bool:
    return data[:99].lstrip()[:15].lower() == b"<!doctype html>"


def parse(data: bytes) -> Json:
    if len(data) > LARGEST_FILE:
        raise ValueError(f"a certificate may take at most {LARGEST_FILE >> 20} MB")
    if is_page(data):
        if data.count(EMBEDDED.encode()) != 1:
            raise ValueError("this page holds no certificate; write one with --report")
        data = data.partition(EMBEDDED.encode())[2].partition(b"</script>")[0]
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"not JSON ({error}); save a certificate with --json") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A reader would see the first of two values, and json the last."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("not JSON (a key is repeated); save a certificate with --json")
    return fields


class Record:
    """A saved certificate. Each getter raises a ValueError that names the field."""

    def __init__(self, fields: object, path: str = "") -> None:
        if not isinstance(fields, dict):
            raise ValueError(f"not a certificate: {path or 'it '}is no JSON object")
        self._fields, self._path = fields, path
        self._read: set[str] = set()
        self._parts: dict[str, Record] = {}
        self.version = self.count("schema_version", least=1) if "schema_version" in self else 0
        if self.version > SCHEMA_VERSION:
            raise ValueError(
                f"the certificate's schema_version {self.version} is newer than this release "
                f"reads ({SCHEMA_VERSION}); upgrade transbound-tables"
            )
        if not self.version and "kind" in self:
            raise ValueError("not a certificate: it has a 'kind' but no 'schema_version'")

    def __contains__(self, key: str) -> bool:
        return key in self._fields

    def __getitem__(self, key: str) -> object:
        if key not in self:
            raise ValueError(f"not a certificate: it has no {self._path + key!r}")
        self._read.add(key)
        return self._fields[key]

    def unread(self) -> list[str]:
        """The keys, here and in its parts, that no getter was asked for."""
        own = [f"{self._path}{key}" for key in self._fields if key not in self._read]
        return own + [key for part in self._parts.values() for key in part.unread()]

    def kind(self, kinds: Collection[str]) -> str:
        unversioned = "ensemble" if "gibbs" in self else "gibbs"
        if self.version:
            return self.choice("kind", kinds)
        if unversioned not in kinds:
            raise ValueError(f"not a certificate: {self._path}gibbs does not belong there")
        return unversioned

    def fault(self, key: str, complaint: str) -> ValueError:
        return ValueError(f"the certificate's {self._path}{key} {complaint}")

    def malformed(self, key: str, expected: str) -> ValueError:
        return self.fault(key, f"is malformed: it must be {expected}; got {self[key]!r:.80}")

    def does_not_follow(self, key: str, claim: float, bound: float) -> ValueError:
        return self.fault(key, f"of {claim} does not follow from its inputs, which give {bound}")

    def require(self, key: str, expected: object) -> None:
        """The field must be `expected`, in which true is not 1."""
        if not _same(self[key], json_ready(expected)):
            raise self.fault(key, f"should be {json_ready(expected)!r:.80}")

    def record(self, key: str) -> Record:
        if not isinstance(self[key], dict):
            raise self.malformed(key, "an object")
        return self._part(key, self[key])

    def items(self, key: str, most: int) -> list[object]:
        if not isinstance(items := self[key], list) or len(items) > most:
            raise self.malformed(key, f"a list of at most {most:,} entries")
        return items

    def records(self, key: str, most: int) -> list[Record]:
        return [self._part(f"{key}[{i}]", item) for i, item in enumerate(self.items(key, most))]

    def _part(self, name: str, fields: object) -> Record:
        if name not in self._parts:
            self._parts[name] = Record(fields, f"{self._path}{name}.")
        return self._parts[name]

    def choice(self, key: str, choices: Collection[_Choice]) -> _Choice:
        for choice in choices:
            if self[key] == choice:
                return choice
        raise self.malformed(key, f"one of {', '.join(map(repr, choices))}")

    def flag(self, key: str) -> bool:
        if not isinstance(value := self[key], bool):
            raise self.malformed(key, "true or false")
        return value

    def count(self, key: str, least: int = 0, most: int = 10**15) -> int:
        value = self.number(key, least, most)
        if value % 1:
            raise self.malformed(key, "a whole number")
        return int(value)

    def number(self, key: str, low: float = 0.0, high: float = 1.0) -> float:
        value = self.numbers(key, low, high)
        if isinstance(value, np.ndarray):
            raise self.malformed(key, "one number")
        return value

    def numbers(self, key: str, low: float = 0.0, high: float = 1.0) -> Real:
        """A number, or rectangular lists of them, in [low, high]."""
        level, shape = [self[key]], list[int]()
        while level and len(shape) < _DEEPEST and all(type(row) is list for row in level):
            rows: list[list[object]] = level  # type: ignore[assignment]
            if len(set(map(len, rows))) > 1:
                raise self.malformed(key, "rectangular")
            shape.append(len(rows[0]))
            level = [item for row in rows for item in row]
        values = []
        for item in level:
            value = math.inf if item == "inf" else item
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise self.malformed(key, "made of numbers")
            if not low <= value <= high or (isinstance(value, int) and abs(value) > 2**53):
                raise self.malformed(key, f"between {low:g} and {high:g}")
            values.append(float(value))
        return np.array(values, float).reshape(shape) if shape else values[0]


def _same(saved: object, expected: object) -> bool:
    if isinstance(saved, list) and isinstance(expected, list):
        return len(saved) == len(expected) and all(map(_same, saved, expected))
    if isinstance(saved, dict) and isinstance(expected, dict):
        return saved.keys() == expected.keys() and all(_same(saved[k], expected[k]) for k in saved)
    return saved == expected and isinstance(saved, bool) == isinstance(expected, bool)
