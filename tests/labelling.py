"""A small pool with awkward classes, and files of it in each format, written without our code."""

import csv
import gzip
import io
import json
import random
import shlex
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import transbound_tables as tt
from transbound_tables._cli.program import main

N, M, SEED = 400, 60, 7
CLASSES = ["cat", "Café noir", "1", "2.5", "True", "=A1"]
_draw = random.Random(0)
POOL = [
    {
        "id": 1000 + row,
        "file": f"img {row}.png",
        "date": f"2024-03-{row % 28 + 1:02}",
        "score": _draw.random(),
        "site": _draw.choice(["north", "south"]),
        "prediction": _draw.choice(CLASSES),
    }
    for row in range(N)
]
PREDICTIONS = [row["prediction"] for row in POOL]
TRUTH = [_draw.choice(CLASSES) if _draw.random() < 0.2 else right for right in PREDICTIONS]
DRAWN = tt.draw_sample(N, M, seed=SEED).tolist()
UNDRAWN = min(set(range(N)) - set(DRAWN))
ERRORS = sum(PREDICTIONS[row] != TRUTH[row] for row in DRAWN)
FORMATS = ["csv", "csv.gz", "jsonl", "jsonl.gz", "parquet", "xlsx"]


def save(path, rows, encoding="utf-8", **dialect):
    name = str(path).removesuffix(".gz")
    if name.endswith(".parquet"):
        return pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=150)
    if name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for cells in (rows[0].keys(), *(row.values() for row in rows)):
            book.active.append(list(cells))
        for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
        return book.save(path)
    text = io.StringIO()
    if name.endswith(".jsonl"):
        text.writelines(f"{json.dumps(row)}\n" for row in rows)
    else:
        writer = csv.DictWriter(text, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    data = text.getvalue().encode(encoding)
    return Path(path).write_bytes(data if name == str(path) else gzip.compress(data))


def load(path):
    name = str(path).removesuffix(".gz")
    if name.endswith(".parquet"):
        return pq.read_table(path).to_pylist()
    if name.endswith(".xlsx"):
        titles, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(titles, row, strict=True)) for row in rows]
    data = Path(path).read_bytes()
    text = (data if name == str(path) else gzip.decompress(data)).decode("utf-8-sig")
    if name.endswith(".jsonl"):
        return list(map(json.loads, text.splitlines()))
    return list(csv.DictReader(io.StringIO(text, newline="")))


def labelled(rows, truth=TRUTH, title="label"):
    return [row | {title: truth[int(row["row"])]} for row in rows]


def only(rows, *names):
    return [{name: row[name] for name in names} for row in rows]


def changed(rows, at, **cells):
    return [row | cells if index == at else row for index, row in enumerate(rows)]


def with_column(rows, name, cells):
    return [row | {name: cell} for row, cell in zip(rows, cells, strict=True)]


@pytest.fixture(name="run")
def run_fixture(tmp_path, monkeypatch, capsys):
    """Runs a command beside pool.csv. Gives its text or JSON less `data`, and notes; or why not."""
    monkeypatch.chdir(tmp_path)
    save("pool.csv", POOL)

    def run(command, status=0):
        capsys.readouterr()
        returned = main(shlex.split(command))
        out, err = capsys.readouterr()
        assert returned == status, err
        if status:
            assert (out, err.count("\n")) == ("", 1)
            return err
        if "--json" not in command:
            return out, err
        return {key: x for key, x in json.loads(out).items() if key != "data"}, err

    return run
