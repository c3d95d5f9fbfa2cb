"""The scripts in examples/, on scikit-learn's bundled data and on ARFF files made here."""

import csv
import gzip
import importlib
import runpy

import numpy as np
import pytest

from conftest import ROOT

EXAMPLES = ROOT / "examples"

ARFF = """% a comment that isn't closed
@relation tiny
@attribute size numeric
@attribute 'home town' {Sète,'Rio, RJ'}
@attribute class {no,yes}
@data
1.5,Sète,yes
?,'Rio, RJ',no
0,?,no
"""


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module


def test_the_short_example_shows_the_true_risks_under_their_bounds(example, capsys):
    names = runpy.run_path(str(EXAMPLES / "certify_boosting.py"))
    assert names["gibbs_risk"] < names["certificate"].gibbs_bound < 0.45
    assert names["vote_risk"] < names["certificate"].vote_bound < 0.8
    assert names["vote_risk"] < 0.05
    assert capsys.readouterr().out.count("under its bound: True") == 2


def test_boosting_learns_an_interval_that_no_stump_can(example):
    stumps, x = example("stumps"), np.arange(111.0)
    predictions, labels = stumps.stump_predictions([x, np.zeros(111)]), (x > 30) & (x <= 70)
    gibbs, vote = stumps.risks(predictions, labels, stumps.boost(predictions, labels))
    assert (gibbs, vote) == (pytest.approx(1 / 3, abs=0.01), 0)


def test_boosting_stops_at_a_perfect_or_a_useless_stump(example):
    boost, predictions = example("stumps").boost, np.array([[False, True], [True, False]])
    assert boost(predictions, np.array([True, False])).tolist() == [0, 1]
    assert boost(predictions, np.array([True, True])).tolist() == [0.5, 0.5]


SPELLINGS = {
    "plain": ARFF.encode(),
    "gzip": gzip.compress(ARFF.encode()),
    "crlf": ARFF.replace("\n", "\r\n").encode(),
    "cr": ARFF.replace("\n", "\r").encode(),
    "byte-order mark": ARFF.encode("utf-8-sig"),
    "utf-16": ARFF.encode("utf-16"),
    "latin-1": ARFF.encode("latin-1"),
    "capitals": ARFF.replace("@attribute", "@ATTRIBUTE").replace("@data", "@Data").encode(),
    "range": ARFF.replace("numeric", "REAL [0, 2]").encode(),
    "double quotes": ARFF.replace("'", '"').encode(),
    "needless quotes": ARFF.replace("1.5,Sète,yes", "'1.5','Sète',\"yes\"").encode(),
    "spaces": ARFF.replace(",yes", " , yes ").replace("{no", "{ no").encode(),
    "no space before values": ARFF.replace("class {", "class{").encode(),
    "tabs": ARFF.replace("?,'Rio, RJ',no", "?\t'Rio, RJ'\tno").encode(),
    "tabs in the header": ARFF.replace("@attribute ", "@attribute\t").encode(),
    "trailing commas": ARFF.replace(",no\n", ",no,\n").replace("yes}", "yes,}").encode(),
    "integer": ARFF.replace("numeric", "integer").encode(),
    "comments": ARFF.replace(",no\n", ",no % it's 5%\n\n%\n").encode(),
    "sparse": ARFF.replace("1.5,Sète,yes", "{0 1.5, 2 yes}")
    .replace("?,'Rio, RJ',no", "{0 ?,1 'Rio, RJ'}")
    .replace("0,?,no", "{1 ?}")
    .encode(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_of_arff_reads_the_same(example, tmp_path, spelling):
    (tmp_path / "a.arff").write_bytes(SPELLINGS[spelling])
    attributes, columns = zip(*example("arff_reader").read_arff(tmp_path / "a.arff"), strict=True)
    assert [attribute.name for attribute in attributes] == ["size", "home town", "class"]
    np.testing.assert_array_equal(columns[0], [1.5, np.nan, 0])
    assert columns[1].tolist() == ["Sète", "Rio, RJ", "?"]
    assert columns[2].tolist() == ["yes", "no", "no"]


def test_quotes_keep_a_question_mark_apart_from_a_missing_value_and_hold_escapes(example, tmp_path):
    (tmp_path / "a.arff").write_text(
        "@relation r\n@attribute day date 'yyyy-MM-dd'\n"
        "@attribute a {'?','x\\ty',xty,'5%'}\n@data\n"
        "2014-04-22,'?'\n?,?\n?,'x\\ty'\n?,xty\n?,'5%'\n"
    )
    (_, days), (_, column) = example("arff_reader").read_arff(tmp_path / "a.arff")
    assert days.tolist() == ["2014-04-22", "?", "?", "?", "?"]
    assert column.tolist() == ["'?'", "?", "x\ty", "xty", "5%"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.5,", "1,5,", "line 7: the values do not fit the attributes"),
        (",yes\n", ",\n", "line 7: the values do not fit the attributes"),
        ("1.5,", "big,", "line 7: Invalid numerical value$"),
        ("1.5,", "'?',", "line 7: Invalid numerical value$"),
        (",yes\n", ",Yes\n", "line 7: Data value Yes not found in nominal declaration$"),
        (",yes\n", ",yes,{2}\n", "line 7: rows with weights are not supported"),
        ("0,?,no", "{3 1}", "line 9: the values do not fit the attributes"),
        ("0,?,no", "{0 1, 2}", "line 9: a sparse row must hold pairs"),
        ("numeric", "relational", "line 3: Bad @ATTRIBUTE type$"),
        ("@data\n", "", "line 6: expected @relation, @attribute NAME TYPE or @data"),
        (ARFF, "", "has no rows"),
    ],
)
def test_a_bad_arff_file_is_refused_at_its_line(example, tmp_path, old, new, message):
    (tmp_path / "a.arff").write_bytes(ARFF.replace(old, new).encode())
    with pytest.raises(ValueError, match=message):
        example("arff_reader").read_arff(tmp_path / "a.arff")


def write_data_set(path, classes, rows):
    """The class follows x, with noise. It comes first, and a string comes last."""
    rng = np.random.default_rng(0)
    lines = [
        f"{classes[k]},{k + rng.normal(0, 0.3):.3f},{rng.choice(['u', 'v', '?'])},row{row}"
        for row, k in enumerate(np.arange(rows) % len(classes))
    ]
    header = (
        f"@relation r\n@attribute Class {{{','.join(classes)}}}\n@attribute x real\n"
        "@attribute y {u,v}\n@attribute id string\n@data\n"
    )
    content = (header + "\n".join(lines)).encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


@pytest.fixture
def folder(tmp_path):
    write_data_set(tmp_path / "dataset_6_Letter.arff.gz", "ABC", 600)
    write_data_set(tmp_path / "mine.arff", "pq", 251)
    return tmp_path


def cells(markdown):
    header, _, *rows = (line.strip("| ").split(" | ") for line in markdown.strip().splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_the_experiment_prints_its_tables_and_updates_a_page(example, folder, capsys):
    page = folder / "page.md"
    page.write_text("before\n<!-- results -->\nstale\n<!-- end of results -->\nafter\n")
    example("paper_experiment").main([str(folder), "--splits", "3", "--page", str(page)])
    printed = capsys.readouterr()
    gibbs, vote, sizes, sentence, failures = printed.out.split("\n\n")
    assert [(row["data set"], row["N"], row["m"]) for row in cells(sizes)] == [
        ("letter", "400", "40"), ("letter", "400", "200"),
        ("mine", "251", "25"), ("mine", "251", "125"),
    ]  # fmt: skip
    for row in cells(gibbs):
        assert float(row["Gibbs Z"]) < float(row["Thm 5 dstar"]) < float(row["Derbeko"])
    for row in cells(vote):
        assert float(row["vote Z"]) < min(0.2, float(row["second order"]))
    assert sentence.startswith("Over 3 random splits of letter")
    assert [row["failures, m = 40"] for row in cells(failures)] == ["0"] * 7
    assert "lacks the paper's car" in printed.err
    assert "mine: class 'p' against the rest" in printed.err
    assert page.read_text() == (
        f"before\n<!-- results -->\n\n{printed.out}\n<!-- end of results -->\nafter\n"
    )


def test_a_bound_that_fails_is_counted(example, folder, monkeypatch):
    experiment = example("paper_experiment")
    monkeypatch.setattr(experiment.tt, "paper_bound", lambda *_, **__: 0.0)
    task = experiment.load_task("mine", folder / "mine.arff")
    rows = cells(experiment.failure_table(task, splits=2, seed=0))
    assert [row["failures, m = 125"] for row in rows] == ["2", "2", "0", "0", "0", "0", "0"]


@pytest.mark.parametrize(
    ("name", "rows", "options", "message"),
    [
        ("other.arff", 199, [], "other.arff must have at least 200 rows to use; got 199"),
        ("car.arff", 200, [], "has no class 'unacc'"),
        ("mine.arff.gz", 200, [], "are both 'mine'"),
        ("other.arff", 200, ["--repeat", "iris"], "one of letter, mine, other; got 'iris'"),
        ("other.arff", 200, ["--splits", "0"], "--splits must be at least 1"),
        ("other.arff", 200, ["--page", str(ROOT / "LICENSE")], "lacks the lines <!-- results"),
    ],
)
def test_the_experiment_refuses_in_one_line(example, folder, name, rows, options, message):
    write_data_set(folder / name, "pq", rows)
    with pytest.raises(SystemExit, match=message):
        example("paper_experiment").main([str(folder), *options])


def test_a_folder_without_readable_data_is_refused(example, tmp_path):
    main = example("paper_experiment").main
    with pytest.raises(SystemExit, match="absent"):
        main([str(tmp_path / "absent")])
    with pytest.raises(SystemExit, match=r"holds no \.arff"):
        main([str(tmp_path)])
    (tmp_path / "cut.arff.gz").write_bytes(SPELLINGS["gzip"][:-9])
    with pytest.raises(SystemExit, match="damaged gzip"):
        main([str(tmp_path)])


def test_the_figure_marks_the_papers_bounds_where_curves_meet_thresholds(example):
    with (ROOT / "tests" / "reference" / "paper_figures.csv").open() as file:
        paper = [row for row in csv.DictReader(file) if (row["figure"], row["N"]) == ("1", "200")]
    printed = {(int(row["m"]), row["divergence"]): float(row["printed"]) for row in paper}
    figure = example("paper_figure")
    for m, axes in zip((20, 100, 180), figure.draw(sizes=(200,)).axes, strict=True):
        certain = 1 - 0.8 * m / 200
        for i, name in enumerate(figure.COLOURS):
            curve, threshold, mark = axes.lines[3 * i : 3 * i + 3]
            bound = mark.get_xdata()[0]
            assert bound == pytest.approx(min(printed[m, name], certain), abs=0.00051)
            if printed[m, name] < certain:
                height = np.interp(bound, *curve.get_data())
                assert height == pytest.approx(threshold.get_ydata()[0], rel=1e-3)


def test_the_experiment_saves_the_figure(example, folder, monkeypatch):
    monkeypatch.setattr(example("paper_figure").draw, "__defaults__", ((40,),))
    example("paper_experiment").main([str(folder), "--splits=1", f"--figure={folder / 'd.png'}"])
    assert (folder / "d.png").read_bytes().startswith(b"\x89PNG")
