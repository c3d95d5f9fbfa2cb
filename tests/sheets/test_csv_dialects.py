"""Files as people save them give the clean file's output, or an error that says where and why."""

import gzip
import random

import pytest

from transbound_tables._cli.program import main
from transbound_tables.sheets.text import LONGEST_LINE

CLEAN = "name,risk,kl,m,N\nCafé,0.2,1.234,250,500\nb,0.125,1432.5,1295,1200000\n"
SEMICOLONS = CLEAN.replace(",", ";")
HEADER = "risk,kl,m,N\n"
ROW = "0.2,5,250,500\n"


@pytest.fixture
def run(tmp_path, capsys):
    def run(content, *options):
        path = tmp_path / "runs.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return main(["bound", "--csv", str(path), *options]), *capsys.readouterr()

    return run


SAME = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "sep line with a mark": "\ufeffsep=:\r\n" + CLEAN.replace(",", ":"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": "".join(
        '"' + line.replace(",", '","').replace(".", ",") + '"\n' for line in CLEAN.splitlines()
    ),
    "percentages": CLEAN.replace("0.2", "20%").replace("0.125", "12.50 %"),
    "percent header": CLEAN.replace("risk", "risk (%)")
    .replace("0.2", "20")
    .replace("0.125", "12.5"),
    "English thousands": SEMICOLONS.replace("1432.5;1295;1200000", "1,432.5;1,295;1,200,000"),
    "German thousands": SEMICOLONS.replace(".", ",").replace(
        "1432,5;1295;1200000", "1.432,5;1.295;1.200.000"
    ),
    "spaced thousands": CLEAN.replace("1295,1200000", "1 295,1\u202f200\u00a0000"),
    "Swiss and Indian thousands": SEMICOLONS.replace("1295;1200000", "1’295;12,00,000"),
    "counts as floats": CLEAN.replace("250,500", "250.000,500.0").replace("1200000", "1.2E+06"),
    "numbers kept as text": CLEAN.replace("0.2", '="0.2"').replace("250", "'250"),
    "full-width digits": CLEAN.replace("0.2", "０．２"),
    "spaces": CLEAN.replace(",", ", ").replace("\n", " \n"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "DOS end mark": CLEAN + "\x1a",
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n \n"),
    "title rows": "Bounds; risk, by model\nseed,1\n\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators under the header": CLEAN.replace("0\n", "0,\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "concatenated": CLEAN.replace("\nb", "\n\ufeffname,risk,kl,m,N\nb"),
    **{
        encoding: CLEAN.encode(encoding)
        for encoding in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
    },
}


@pytest.mark.parametrize("variant", SAME)
def test_same_output_as_the_clean_file(run, variant):
    _, expected, _ = run(CLEAN)
    assert expected.splitlines()[1].startswith("Café,0.2,1.234,250,500,0.2")
    assert run(SAME[variant])[:2] == (0, expected)


@pytest.mark.parametrize(
    "header", ["RISK,KL,M,n,Delta", " Risk , KL (nats) ,m,N,δ", "# risk,kl,m,N\u200b,delta"]
)
def test_header_spellings(run, header):
    expected = run("risk,kl,m,N,delta\n0.2,5,250,500,0.01")[1].splitlines()[1]
    assert run(f"{header}\n0.2,5,250,500,0.01")[1].splitlines()[1] == expected


@pytest.mark.parametrize(
    ("rows", "options", "understood"),
    [
        ("0;1.234;250;500\n0.5;1;250;500", "", "0,1.234,250,500"),  # settled by a later row
        ("0;1,234;250;500\n0,5;1;250;500", "", "0,1.234,250,500"),
        ("0;1.234;250;500", "--decimal point", "0,1.234,250,500"),
        ("0;1.234;1.000;2.000", "--decimal comma", "0,1234,1000,2000"),
        ("0;5;1.234;5,678", "", "0,5,1234,5678"),  # counts are whole
        ("1,000;5;250;500", "", "1.000,5,250,500"),  # risks have no thousands
        ("0.2;5;250;500\n0,3;5;250;500", "", "0.2,5,250,500"),
    ],
)
def test_what_settles_an_ambiguous_number(run, rows, options, understood):
    _, out, _ = run(f"risk;kl;m;N\n{rows}", *options.split())
    assert out.splitlines()[1].startswith(f"{understood},")


@pytest.mark.parametrize(
    ("content", "written"),
    [
        ("risk,kl,m,N\n0,1.234,250,500\n", "0,1.234,250,500,0."),
        ("risk,kl,m,N,note\n" + ROW, "0.2,5,250,500,,0.30"),
        (",risk,kl,m,N,\n7,0.2,5,250,500,note\n", "7,0.2,5,250,500,note,0.30"),
        ("risk,kl,m,N,seed,\n0.2,5,250,500,7,\n", "0.2,5,250,500,7,0.30"),
        (f'"a\nb",{HEADER}"c\nd",{ROW}', '"c\nd",0.2,5,250,500,0.30'),
        (f"a,{HEADER}{'x' * 10**6},{ROW}", f"{'x' * 10**6},0.2,5"),
        ("risk,kl,m,N,note\n0.2,5,250,500,100\n", "0.2,5,250,500,100,0.30269"),
    ],
    ids=["clean", "short row", "unnamed", "unused", "line breaks", "huge field", "five cells"],
)
def test_odd_shapes_lose_nothing(run, content, written):
    assert f"\n{written}" in run(content)[1]


REFUSED = {
    "kl ambiguous": ("risk;kl;m;N\n0;1.234;250;500", "line 2, column 2 (kl): '1.234' is ambiguous"),
    "kl in the other mark": (
        "risk;kl;m;N\n0,2;1.234;250;500",
        "--decimal point to read it as 1.234",
    ),
    "m ambiguous": ("risk;kl;m;N\n20%;5;1.000;5000", "column 3 (m): '1.000' is ambiguous"),
    "m in the file's mark": ("risk;kl;m;N\n0,2;5;1,000;5000", "column 3 (m): '1,000' is ambiguous"),
    "second mark after": (
        "kl;risk;m;N\n1.234;0.2;250;500\n5;0,2;250;500",
        "line 3, column 2 (risk): '0,2' has another decimal mark",
    ),
    "second mark before": (
        "risk;kl;m;N\n0.2;5;250;500\n0,2;1.234;250;500",
        "line 3, column 2 (kl): '1.234' is ambiguous",
    ),
    "n and N": ("risk,kl,m,n,N\n", "columns 4 (n) and 5 (N) both give N"),
    "no column": ("risk,kl,m,size\n" + ROW, "no column for N among 'risk'"),
    "no header": (ROW, "no column for risk, kl, m, N among '0.2'"),
    "percent of a count": ("risk,kl,m %,N\n", "column 3 (m %): m is not a percentage"),
    "percent without a sign": (HEADER + "20,5,250,500", "(risk): risk must be between 0 and 1"),
    "percent of kl": (HEADER + "0.2,5%,250,500", "(kl): kl must be a number; got '5%'"),
    "NaN": (HEADER + "0.2,nan,250,500", "line 2, column 2 (kl): kl must be a number"),
    "negative": (HEADER + "0.2,−0.1,250,500", "(kl): kl must be at least 0; got -0.1"),
    "superscript": (HEADER + "0.2,5,10²,500", "(m): m must be a number"),
    "bad groups": (HEADER + "0.2,5,25 0,500", "(m): m must be a number"),
    "fraction": (HEADER + "0.2,5,250.00000000000000001,500", "(m): m must be a whole number"),
    "huge count": (HEADER + "0.2,5,250,1e9999", "(N): N must be a whole number from 1 to 1e15"),
    "huge number": (HEADER + f"0.2,{'1' * 5000},250,500", "(kl): kl must be a number"),
    "m above N": (HEADER + ROW + "0.2,5,501,500", "line 3, column 3 (m): m must be at most N"),
    "nothing unlabelled": ("on," + HEADER + "Unlabelled,0.2,5,9,9", "(m): m must be below N"),
    "delta": ("delta," + HEADER + "0," + ROW, "(delta): delta must be strictly between"),
    "word": ("side," + HEADER + "left," + ROW, "line 2, column 1 (side): side must be one of"),
    "no T": ("divergence," + HEADER + "quadratic," + ROW, "(divergence): no table holds T"),
    "empty cell": (HEADER + "0.2,,250,500", "line 2, column 2 (kl): the cell is empty"),
    "cut off": ("risk,kl,m,N,delta\n0.2,5,250,50", "line 2, column 5 (delta): the cell is missing"),
    "footer": (HEADER + ROW + "Source: us\n", "line 3, column 2 (kl): the cell is missing"),
    "unquoted comma": (HEADER + "0,2,5,250,500", "line 2, column 5: the row has 5 cells"),
    "unquoted comma, empty end": ("risk,kl,m,N,note\n0,2,5,250,500,", "quote any cell"),
    "confidence": ("delta," + HEADER + "0.95," + ROW, "for a confidence of 0.95, give 0.05"),
    "open quote": (f'a,{HEADER}"x,{ROW}y,{ROW}', "line 2: a cell opens with a quote"),
    "ditto marks": (f'a,{HEADER}x,{ROW}",{ROW}",{ROW}', "line 3, column 1 (a): a quote"),
    "lines, not rows": (f'Title\na,{HEADER}\n"x\ny",{ROW}z,?,5,9,9', "line 6, column 2 (risk)"),
    "empty": ("\n", "the file is empty"),
    "JSON Lines": ('{"risk": 0.2, "kl": 5, "m": 250, "N": 500}', "save it as CSV"),
    "Windows-1252": (CLEAN.encode("cp1252"), "--encoding cp1252"),
    "NUL": (CLEAN + "\0\0", "line 4: a NUL byte"),
    "half a character": (CLEAN.encode("utf-16")[:-1], "not utf-16 text"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_faults_get_one_line_and_no_output(run, fault):
    content, message = REFUSED[fault]
    status, out, err = run(content)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


@pytest.mark.slow
def test_the_shortcut_for_plain_columns_changes_nothing(run, monkeypatch):
    draw, accepted = random.Random(3), 0
    for _ in range(60):
        mark = draw.choice(".,")
        pools = [
            ["0", "0.2", "1.000", "00.5", "2.5E-3", "1", "0.125"] * 4 + ["0,3", "1.5"],
            ["5", "1.234", "12.500", "1.25", "1234.567", "1.234e2", "1e999"] * 4 + ["1,234", "-1"],
            ["7", "025", "250"] * 8 + ["0", "1.000"],
            ["5000", "999999999999999"],
        ]
        rows = [";".join(map(draw.choice, pools)).replace(".", mark) for _ in range(3)]
        content = "\n".join(["risk;kl;m;N", *rows])
        options = draw.choice([[], [], ["--decimal", "point"], ["--decimal", "comma"]])
        quick = run(content, *options)[:2]
        with monkeypatch.context() as patch:
            patch.setattr("transbound_tables.sheets.experiments.plain_column", lambda *_: None)
            assert run(content, *options)[:2] == quick
        accepted += quick[0] == 0
    assert 12 < accepted < 54


def test_the_size_limit_is_named(run):
    assert "line 2: longer than 10,000,000" in run(HEADER + "x" * (LONGEST_LINE + 1))[2]


def test_a_missing_file_is_named(tmp_path, capsys):
    assert main(["bound", "--csv", str(tmp_path / "absent.csv")]) == 1
    assert "absent.csv: No such file" in capsys.readouterr().err
