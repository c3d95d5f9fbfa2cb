"""The row source: every format gives the same rows, and what a file leaves open is refused."""

import datetime
import gzip
import io
import json
import random
import re
import sys
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from labelling import FORMATS, POOL, save
from transbound_tables.sheets import pool as pools
from transbound_tables.sheets import source, text
from transbound_tables.sheets.rows import Reading, text_of


@pytest.fixture
def path(tmp_path):
    return tmp_path / "pool"


def read(path, content=None, required=("prediction",), **how):
    """The titles, and each row as text."""
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pools.open_pool(str(path), required, ["prediction", "label"], {}, Reading(**how)) as pool:
        pool.read(range(len(pool.rows.titles)))
        coded = [[names[code] for code in codes] for codes, names in pool.columns.values()]
        rows = [list(map(text_of, cells)) for cells in pool.cells(np.arange(pool.N))]
    assert rows == list(map(list, zip(*coded, strict=True)))
    return [pool.rows.titles, *rows]


def refusal(path, content=None, **how):
    with pytest.raises(ValueError, match=f"^{re.escape(str(path))}: ") as caught:
        read(path, content, **how)
    return str(caught.value)


@pytest.mark.parametrize("ending", FORMATS)
def test_the_format_shows_by_the_content_not_the_name(path, ending, monkeypatch):
    monkeypatch.setattr(text, "_CHUNK", 999)
    rows = [row | {"score": round(row["score"], 6)} for row in POOL]
    save(f"{path}.{ending}", rows)
    Path(f"{path}.{ending}").rename(path)
    assert read(path) == [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
def test_nested_fields_have_dots_and_a_null_is_empty(path, ending):
    rows = [
        {"model": {"out": {"class": 1}, "sure": True}, "tags": ["a", "é"]},
        {"model": None, "tags": []},
        {"model": {"out": {"class": None}, "sure": False}, "tags": None},
    ]
    save(path := path.with_suffix(f".{ending}"), rows)
    assert read(path, required=()) == [
        ["model.out.class", "model.sure", "tags"],
        ["1", "True", '["a", "é"]'],
        ["", "", "[]"],
        ["", "False", ""],
    ]


def test_a_field_may_first_appear_late(path):
    content = '{"prediction": "a"}\n\n' * 3000 + '{"label": "b", "prediction": "007"}'
    titles, *rows = read(path, content)
    assert (titles, len(rows), rows[0], rows[-1]) == (
        ["prediction", "label"], 3001, ["a", ""], ["007", "b"]
    )  # fmt: skip


ARROW = {
    "dictionary": (pa.array(["b", None, "a", "b"]).dictionary_encode(), ["b", "", "a", "b"]),
    "unused class": (
        pa.DictionaryArray.from_arrays(pa.array([1, 1], "int8"), ["x", "y"]),
        ["y"] * 2,
    ),
    "large": (pa.array([" a", "a", ""], pa.large_string()), [" a", "a", ""]),
    "view": (pa.array(["a", None], pa.string_view()), ["a", ""]),
    "small indices": (
        pa.DictionaryArray.from_arrays(pa.array(range(200), "uint8"), list(map(str, range(200)))),
        list(map(str, range(200))),
    ),
    "single": (pa.array([0.1, float("nan"), None], pa.float32()), ["0.1", "", ""]),
    "unsigned": (pa.array([2**64 - 1, 0], pa.uint64()), [str(2**64 - 1), "0"]),
    "nulls": (pa.nulls(2), ["", ""]),
    "bytes": (pa.array([b"cat", b"\xff"]), ["cat", "\\xff"]),
    "decimal": (pa.array([Decimal("1.10")]), ["1.10"]),
    "date": (pa.array([datetime.date(2024, 3, 1)]), ["2024-03-01"]),
    "nanoseconds": (pa.array([10**9 + 1], pa.timestamp("ns")), ["1970-01-01 00:00:01"]),
}


@pytest.mark.parametrize("kind", ARROW)
def test_arrow_types(path, kind):
    array, texts = ARROW[kind]
    pq.write_table(
        pa.table({"prediction": array}), path, row_group_size=3 if len(array) < 9 else None
    )
    assert read(path)[1:] == [[cell] for cell in texts]


def test_a_long_text_that_repeats_is_held_once(path):
    column = pa.DictionaryArray.from_arrays([0] * 100, [random.Random(0).randbytes(10**6).hex()])
    pq.write_table(pa.table({"text": column}), path, store_schema=False)
    before = pa.total_allocated_bytes()
    with pools.open_pool(str(path), (), (), {}, Reading()) as pool:
        for _ in pool.rows.blocks():
            assert pa.total_allocated_bytes() - before < 2 * 10**7


def _book(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet(f"part {len(book.sheetnames)}")
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_workbook_may_have_a_title_and_other_worksheets(path):
    day = datetime.date(2024, 3, 1)
    rows = [["Export"], [], ["day", "Prediction", "x"], [day, 1.5], [], [None, True, "a_x000D_b"]]
    content = _book([["Read me"], ["first"]], rows)
    assert read(path, content)[1:] == [["2024-03-01", "1.5", ""], ["", "True", "a\rb"]]
    assert read(path, required=()) == read(path)


def test_a_workbook_that_states_too_few_rows_is_read_whole(path):
    old = zipfile.ZipFile(io.BytesIO(_book([["prediction"], ["a"], ["b"]])))
    with zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'ref="A1:A3"', b'ref="A1:A2"'))
    assert read(path)[1:] == [["a"], ["b"]]


AS_WRITTEN = {
    "a table in a cell": "| label | prediction |",
    "a header in a cell": "x\na; prediction; label\ny; z; w",
    "a line break first": "\nHello, world",
    "spaces": "  the ",
    "paragraphs": "One.\r\n\r\nTwo, three, four.",
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("case", AS_WRITTEN)
def test_a_well_formed_file_is_read_as_written(path, case, order):
    titles = ["prediction", "text"][::order]
    rows = [["cat", "plain"][::order], ["cat", AS_WRITTEN[case]][::order]]
    save(path, [dict(zip(titles, row, strict=True)) for row in rows])
    assert read(path) == [titles, *rows]


@pytest.mark.parametrize(
    "content", ['id,y\n1,"x\na;prediction;label\n2;b;c"\n', "text,y\na,b\nprediction,c\nd,e\n"]
)
def test_a_cell_is_no_header_even_if_the_header_lacks_the_column(path, content):
    assert "'y'; name one with --column prediction=TITLE" in refusal(path, content)


def test_spaces_after_separators_count_unless_the_header_has_them(path):
    assert read(path, "id,prediction\n1, the\n")[1] == ["1", " the"]
    assert read(path, 'id, prediction\n1, "a, b"\n')[1] == ["1", "a, b"]


def test_a_title_blank_lines_and_repeats_of_the_header_are_no_rows(path):
    content = "Prediction,\n\nid,prediction\n1,a\n\n \n\ufeffID,Prediction\n2,b\n\n"
    assert read(path, content) == [["id", "prediction"], ["1", "a"], ["2", "b"]]


STRAY = 'text\tprediction\n"Well\ta\nplain\tb\n27"\tc\n'
SWAPPED = "id,prediction,old\n1,a,b\nid,old,prediction\n2,b,a\n"
AMBIGUOUS = [
    (STRAY, "quotes", "plain", [['"Well', "a"], ["plain", "b"], ['27"', "c"]]),
    (STRAY, "quotes", "cells", [["Well\ta\nplain\tb\n27", "c"]]),
    ('prediction,x\na,"\nb,"\n', "quotes", "plain", [["a", '"'], ["b", '"']]),
    ('x\tprediction\n"Hi" he said\ta\n', "quotes", "plain", [['"Hi" he said', "a"]]),
    ('prediction\na\n""\n', "empty_rows", "keep", [["a"], [""]]),
    ("prediction\na\n\nb\n", "empty_rows", "keep", [["a"], [""], ["b"]]),
    ("id,prediction\n1,a\n,\n", "empty_rows", "skip", [["1", "a"]]),
    (_book([["prediction"], [None], ["a"]]), "empty_rows", "keep", [[""], ["a"]]),
    (SWAPPED, "repeated_header", "follow", [["1", "a", "b"], ["2", "a", "b"]]),
    ("a,prediction\nprediction,a\n", "repeated_header", "keep", [["prediction", "a"]]),
    ("prediction\nПривет\n".encode("cp1251"), "encoding", "cp1251", [["Привет"]]),
    (_book([["prediction"], ["a"]], [["prediction"], ["b"]]), "worksheet", "part 2", [["b"]]),
]


@pytest.mark.parametrize(("content", "option", "value", "rows"), AMBIGUOUS, ids=range(12))
def test_what_is_ambiguous_is_refused_with_the_option_that_settles_it(
    path, content, option, value, rows
):
    assert f"--{option.replace('_', '-')}" in refusal(path, content)
    assert read(path, **{option: value})[1:] == rows


def _parquet():
    pq.write_table(pa.table({"prediction": ["a"]}), file := io.BytesIO())
    return file.getvalue()


LINE = '{"prediction": "a"}\n'
DAMAGED = {
    "no rows": ("prediction\n", "no rows under the header"),
    "other columns": ("id,prediction,a\n1,x,y\nid,b,prediction\n", "line 3: this looks like the"),
    "two types": ('{"prediction": 1}\n{"prediction": "1"}', "'1' both as text and as a value"),
    "cut JSON": (LINE + LINE[:9], "line 2: Unterminated string"),
    "a comment": ("// export\n" + LINE, "line 1: Expecting value; JSON Lines"),
    "no object": (LINE + "[1]", "line 2: it is not an object"),
    "a field twice": ('{"prediction": 1, "prediction": 2}', "two fields of one name"),
    "a dotted field twice": ('{"a.b": 1, "a": {"b": 2}}', "two fields of one name"),
    "deep JSON": ('{"a":' * 10**5, "line 1: maximum recursion"),
    "JSON array": (json.dumps([{"prediction": "a"}], indent=1), "one JSON array"),
    "cut gzip": (gzip.compress(LINE.encode() * 9999)[:-9], "damaged gzip data"),
    "cut Parquet": (_parquet()[:-5], "cannot be read as Parquet"),
    "cut workbook": (_book([["prediction"]])[:-99], "cannot be read as an .xlsx"),
    "empty workbook": (_book(), "the file is empty"),
    "xls": (b"\xd0\xcf\x11\xe0", "save it as .xlsx or CSV"),
}


@pytest.mark.parametrize("fault", DAMAGED)
def test_a_damaged_file_is_refused(path, fault):
    content, message = DAMAGED[fault]
    assert message in refusal(path, content)


@pytest.mark.parametrize("ending", ["csv.gz", "jsonl.gz", "parquet", "xlsx"])
def test_a_small_file_may_not_expand_without_end(path, ending, monkeypatch):
    rows = [{"prediction": "a", "text": f"{row}{' ' * 30_000}"} for row in range(30)]
    save(path := path.with_suffix(f".{ending}"), rows)
    assert len(read(path)) == 31
    monkeypatch.setattr(source, "FREE_EXPANSION", 10**5)
    monkeypatch.setattr(source, "MOST_EXPANSION", 5)
    assert "expand to more than" in refusal(path)


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MOST_VALUES", "more than 2 different values"), ("MOST_ROWS", "at most 2 rows")],
)
def test_the_limits_of_a_pool(path, limit, message, monkeypatch):
    monkeypatch.setattr(pools, limit, 2)
    assert len(read(path, "prediction\na\nb\n")) == 3
    assert message in refusal(path, "prediction\na\nb\nc\n")


@pytest.mark.parametrize(
    ("content", "module", "library", "extra"),
    [(_parquet(), "parquet", "pyarrow", "parquet"), (_book(), "workbook", "openpyxl", "xlsx")],
    ids=["parquet", "xlsx"],
)
def test_an_absent_extra_is_named(path, content, module, library, extra, monkeypatch):
    monkeypatch.delitem(sys.modules, f"transbound_tables.sheets.{module}", raising=False)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=rf"transbound-tables\[{extra}\]"):
        read(path, content)
