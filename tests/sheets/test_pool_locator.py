"""Finding the one row in which two pools differ, from two sums over the first."""

import numpy as np
import pytest

from transbound_tables.sheets.pool import locator

MARKS = np.random.default_rng(0).integers(2**32, size=50, dtype=np.uint32)


@pytest.fixture(autouse=True, params=[1, 7, 50, 2**16])
def chunk(request, monkeypatch):
    monkeypatch.setattr(locator, "_CHUNK", request.param)


def located(before, after):
    before, after = np.array(before, np.uint32), np.array(after, np.uint32)
    return locator.locate(locator.locator_of(before), after, len(after) - len(before))


def test_the_sums_are_those_of_the_definition():
    marks = MARKS.tolist()
    weighted = sum(mark * 0x9E3779B97F4A7C15**row for row, mark in enumerate(marks, 1))
    assert locator.locator_of(MARKS) == f"{sum(marks) % 2**32:08x}{weighted % 2**64:016x}"


def test_every_row_is_found():
    for row in range(len(MARKS)):
        edited, shorter = MARKS.copy(), np.delete(MARKS, row)
        edited[row] ^= 1 << row % 32
        assert located(MARKS, edited) == f"row {row} (counting from 0) was edited"
        assert located(MARKS, shorter) == f"row {row} (counting from 0) was removed"
        assert located(shorter, MARKS) == f"row {row} (counting from 0) was added"


def test_neighbours_that_look_alike_are_all_named():
    longer, shorter = [5, *[9] * 10, 5], [5, *[9] * 9, 5]
    assert located(longer, shorter) == "one of the rows 1 to 10 (counting from 0) was removed"
    assert located(shorter, longer) == "one of the rows 1 to 10 (counting from 0) was added"


def test_no_row_is_blamed_for_two_changes_or_for_none():
    assert located(MARKS, MARKS) is None
    assert located(MARKS, MARKS[2:]) is None
    for row in range(1, 20):
        assert located([5] * 20, [9 if at in (0, row) else 5 for at in range(20)]) is None
        assert located(MARKS, np.append(np.delete(MARKS, row), 7)) is None
