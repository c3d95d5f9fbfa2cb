"""`verify --against` compares two tables of different ranges where they overlap."""

import json

import numpy as np
import pytest

from small_table import SMALL_TABLE, small_content, write_table
from transbound_generator._cli.program import main
from transbound_tables.query.format import dense_index
from transbound_tables.query.reader import published_path

ONLY_COMPARE = ["--all-N", "0", "--samples", "0", "--quiet"]


def cut_down(max_N=500, dense_N=30):
    """What a recipe with a smaller range, one divergence and one extra point stores."""
    content = small_content()
    grid, sheet = content.grid._replace(max_N=max_N, dense_N=dense_N), content.sheets["kl"]
    size, used = len(grid.axis()), grid.used_cells("kl")
    corners = np.zeros((size, size), bool)
    for i, j in np.argwhere(used):
        corners[i : i + 2, j : j + 2] = True
    # Cells that only the smaller table needs get a value that would not agree.
    nodes = np.nan_to_num(sheet.nodes[:size, :size], nan=9)
    margins = np.nan_to_num(sheet.margins[: size - 1, : size - 1], nan=0.5)
    sheet = sheet._replace(
        dense=sheet.dense[: grid.dense_size()],
        nodes=np.where(corners, nodes, np.nan),
        margins=np.where(used, margins, np.float32("nan")),
        points=sheet.points[1:2],
        point_values=sheet.point_values[1:2],
    )
    return content._replace(grid=grid, sheets={"kl": sheet})


def compare(capsys, first, second):
    status = main(["verify", str(first), "--against", str(second), "--json", *ONLY_COMPARE])
    comparison = json.loads(capsys.readouterr().out)["comparison"]
    assert status == (0 if comparison["agrees"] else 1)
    return comparison


def test_the_overlap_agrees_in_either_order_and_the_rest_is_named(capsys, tmp_path):
    path = write_table(tmp_path / "cut.h5", cut_down())
    for pair in ((path, SMALL_TABLE), (SMALL_TABLE, path)):
        comparison = compare(capsys, *pair)
        assert (comparison["largest_difference"], comparison["max_N"]) == (0, 500)
        assert comparison["left_out"] == [
            "dstar, which only one table has",
            "N > 500, which only one table covers",
            f"30 < N <= {small_content().grid.dense_N}, where only one table is exact",
            "the extra points that only one table lists",
        ]
    assert main(["verify", str(path), "--against", str(SMALL_TABLE), *ONLY_COMPARE]) == 0
    assert "\n  not compared: N > 500, which only one table covers\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("key", "index"),
    [("dense", dense_index(29, 30)), ("nodes", (9, -1)), ("margins", (9, -1)), ("point_values", 0)],
)
def test_a_difference_at_the_edge_of_the_overlap_is_found(capsys, tmp_path, key, index):
    content = cut_down()
    getattr(content.sheets["kl"], key)[index] += 2.0**-16
    path = write_table(tmp_path / "cut.h5", content)
    for pair in ((path, SMALL_TABLE), (SMALL_TABLE, path)):
        assert 2.0**-16 <= compare(capsys, *pair)["largest_difference"] < 2.0**-16 + 1e-11


def test_grids_of_other_spacing_are_compared_at_their_shared_nodes(capsys, tmp_path):
    comparison = compare(capsys, SMALL_TABLE, published_path())
    assert comparison["largest_difference"] < 1e-9
    assert "all but the shared nodes" in " ".join(comparison["left_out"])
    content = small_content()
    axis = content.grid.axis().tolist()
    content.sheets["kl"].nodes[axis.index(16), axis.index(1024)] += 1e-5
    comparison = compare(capsys, write_table(tmp_path / "off.h5", content), published_path())
    assert comparison["largest_difference"] == pytest.approx(1e-5, abs=1e-9)


def test_tables_with_no_divergence_in_common_are_refused(capsys, tmp_path):
    content = small_content()
    del content.sheets["kl"]
    paths = write_table(tmp_path / "a.h5", content), write_table(tmp_path / "b.h5", cut_down())
    assert main(["verify", str(paths[0]), "--against", str(paths[1])]) == 1
    assert "no divergence in common: dstar against kl" in capsys.readouterr().err
