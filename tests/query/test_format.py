"""docs/reference/table-format.md is enough to read a table, and format 1 stays readable."""

import ast
import csv
import random
import re
from pathlib import Path

import h5py
import pytest

import page_reader
import transbound_tables as tt
from conftest import ROOT
from small_table import SMALL_TABLE, small_content, write_table
from transbound_tables.query.reader import published_path

PAGE = (ROOT / "docs" / "reference" / "table-format.md").read_text(encoding="utf-8")
FORMAT_1_DIGEST = "e2687229a967dca5a85d3557a10825d17a60f02f3f6305e92480373931879d03"
EVALUATION_ORDER = 2.0**-40  # the most that two ways to interpolate in doubles may differ


def test_format_1_opens_whole():
    info = tt.Table.open(SMALL_TABLE).info()
    assert info["digest"] == FORMAT_1_DIGEST
    assert (info["name"], info["version"]) == ("format 1, Bégin et al.", "1")
    assert (info["max_N"], info["dense_N"], info["nodes_per_octave"]) == (3000, 45, 4)
    assert (info["divergences"], info["extra_points"]) == (["dstar", "kl"], 5)
    assert set(info["worst_slack"]) == {"dstar", "kl"}
    assert "numpy" in info["software"]
    assert "tolerance = 0.01" in info["recipe"]


def test_format_1_gives_its_recorded_answers():
    table = tt.Table.open(SMALL_TABLE)
    rows = list(csv.DictReader(SMALL_TABLE.with_suffix(".csv").read_text().splitlines()))
    assert len(rows) == 42
    for row in rows:
        answer = tt.lookup(int(row["m"]), int(row["N"]), divergence=row["divergence"], table=table)
        assert answer == (float(row["log_complexity"]), row["source"]), row


def test_the_page_reader_imports_nothing_of_ours():
    tree = ast.parse(Path(page_reader.__file__).read_text())
    imported = {n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)}
    imported |= {a.name for n in ast.walk(tree) if isinstance(n, ast.Import) for a in n.names}
    assert imported == {"bisect", "h5py", "hashlib", "math"}


@pytest.mark.parametrize("divergence", ["dstar", "kl"])
@pytest.mark.parametrize("path", [SMALL_TABLE, published_path()], ids=["small", "published"])
def test_the_page_reader_gives_our_answers(path, divergence):
    theirs, ours = page_reader.read(path), tt.Table.open(path)
    rng = random.Random(1)
    points = [(m, N) for N in range(1, 70) for m in range(1, N + 1)]
    points += theirs[f"{divergence}/points"].tolist()
    for N in [ours.max_N] * 100 + [int(ours.max_N ** rng.random()) for _ in range(2000)]:
        m = int(N ** rng.random())
        points += [(m, N), (N + 1 - m, N), ((N + 1) // 2, N)]
    for m, N in points:
        value, source = page_reader.look_up(theirs, divergence, m, N)
        answer = tt.lookup(m, N, divergence=divergence, table=ours)
        assert source == answer.source, (m, N)
        allowed = EVALUATION_ORDER if source == "interpolated" else 0
        assert abs(value - answer.log_complexity) <= allowed, (m, N)


@pytest.mark.parametrize("divergence", ["dstar", "kl"])
def test_the_page_reader_is_no_lower_than_we_are_outside_the_table(divergence):
    theirs, ours = page_reader.read(SMALL_TABLE), tt.Table.open(SMALL_TABLE)
    for m, N in [(19, 3001), (20, 3001), (1500, 3001), (2981, 3001), (2982, 3001), (10**9, 10**15)]:
        assert page_reader.look_up(theirs, divergence, m, N) is None
        value = page_reader.outside(divergence, m, N)
        answer = tt.lookup(m, N, divergence=divergence, table=ours)
        if answer.source != "finite_sum":
            assert value == pytest.approx(answer.log_complexity, abs=2.0**-46)
        else:
            assert value is None


def test_the_page_reader_reads_one_divergence_with_no_points_and_empty_texts(tmp_path):
    content = small_content()
    sheet = content.sheets["kl"]
    sheet = sheet._replace(points=sheet.points[:0], point_values=sheet.point_values[:0])
    provenance = content.provenance._replace(recipe="")
    path = write_table(
        tmp_path / "kl.h5", content._replace(sheets={"kl": sheet}, provenance=provenance)
    )
    theirs = page_reader.read(path)
    assert theirs["sha256"].decode() == tt.Table.open(path).digest
    assert page_reader.look_up(theirs, "dstar", 5, 10) is None
    assert page_reader.look_up(theirs, "kl", 5, 10) == (sheet.dense[49], "exact")


def test_the_page_names_everything_that_the_writer_writes(tmp_path):
    with h5py.File(write_table(tmp_path / "new.h5", small_content())) as file:
        names = set(file.attrs)
        file.visititems(lambda path, member: names.update(path.split("/"), member.attrs))
    assert names <= set(re.findall(r"`(?:D/)?(\w+)`", PAGE))


def test_the_page_quotes_the_fixture_correctly():
    table = page_reader.read(SMALL_TABLE)
    assert FORMAT_1_DIGEST in PAGE
    rows = re.findall(r"^\| `(dstar|kl)` \| (\d+) \| (\d+) \|.*\| ([\d.]+) \|$", PAGE, re.MULTILINE)
    assert len(rows) == 6
    for divergence, m, N, printed in rows:
        assert f"{page_reader.look_up(table, divergence, int(m), int(N))[0]:.10f}" == printed
