"""Which value a row of experiments gets: options against columns, other titles, shifted cells."""

import csv
import io
import math

import pytest

import transbound_tables as tt
from transbound_tables._cli.program import main
from transbound_tables.sheets.output import make_room

HEADER = "risk,kl,m,N"
ROW = "0.2,5,250,500"
CASE = {"risk": 0.2, "kl": 5, "m": 250, "N": 500}


@pytest.fixture
def run(tmp_path, capsys):
    """Gives the output's rows as dictionaries, and standard error."""

    def run(content, options="", status=0):
        path = tmp_path / "runs.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        words = options.split() if isinstance(options, str) else options
        assert main(["bound", "--csv", str(path), *words]) == status
        out, err = capsys.readouterr()
        assert bool(out) == (status == 0)
        return list(csv.DictReader(io.StringIO(out, newline=""))), err

    return run


def assert_bound(row, **changes):
    certificate = tt.certify(**CASE | changes)
    outwards = -1 if changes.get("side") == "lower" else 1
    assert 0 <= outwards * (float(row["bound"]) - certificate.bound) < 1e-9


@pytest.mark.parametrize(
    ("name", "option", "same", "other"),
    [
        ("risk", 0.2, "20%", "0.1"),
        ("kl", 5.0, "5e0", "4"),
        ("m", 250, "250.0", "251"),
        ("N", 100000, "100 000", "260"),
        ("delta", 0.05, "5%", "0.1"),  # given, though it is the default
        ("log_complexity", 9.0, "9", "3"),
        ("draws", 1000, "1e3", "2000"),
        ("divergence", "dstar", "D*", "kl"),
        ("side", "upper", "Upper", "lower"),
        ("side", "lower", "lower", "both"),
        ("on", "full", "full", "unlabeled"),
    ],
)
def test_an_option_and_a_column_must_agree(run, name, option, same, other):
    rest = {key: value for key, value in CASE.items() if key != name}
    start = "".join(f"{value}," for value in rest.values())
    content = f"{','.join(rest)},{name}\n{start}{same}\n{start}\n"
    flag = f"--{name.replace('_', '-')}"
    rows, _ = run(content, f"{flag} {option}")
    assert len(rows) == 2
    for row in rows:
        assert_bound(row, **{name: option})
    _, err = run(f"{content}{start}{other}\n", f"{flag} {option}", status=1)
    assert f"line 4, column {len(rest) + 1} ({name}): the cell says {other}, but " in err
    assert f"{flag} says {option};" in err


def test_a_column_of_plain_digits_is_compared_too(run):
    _, err = run("risk,kl,m,n\n0.2,5,250,260\n", "--N 100000", status=1)
    assert "the cell says 260, but --N says 100000" in err


def test_the_origin_of_each_input_is_said(run):
    _, err = run("Risk,kl,size\n0.2,5,250\n", "--N 500 --on full --column m=size")
    assert err == (
        "transbound: note: used columns risk from 'Risk', kl, m from 'size'; options N = 500, "
        "on = full; defaults delta = 0.05, divergence = auto, side = upper\n"
    )


@pytest.mark.parametrize("title", ["delta_pac", "params.delta", "pacDelta", "config/δ", "detla"])
def test_a_delta_under_another_title_is_refused_until_an_option_settles_it(run, title):
    content = f"{HEADER},{title}\n{ROW},0.001\n"
    assert f"give --column 'delta={title}' to use it" in run(content, status=1)[1]
    assert_bound(run(content, f"--column delta={title}")[0][0], delta=0.001)
    assert_bound(run(content, "--column delta=")[0][0])
    assert_bound(run(content, "--delta 0.1")[0][0], delta=0.1)


@pytest.mark.parametrize(
    ("title", "cell", "name"), [("n_draws", "100", "draws"), ("bound side", "Lower", "side")]
)
def test_so_is_any_other_input(run, title, cell, name):
    assert f"may hold {name}" in run(f"{HEADER},{title}\n{ROW},{cell}\n", status=1)[1]


def test_a_column_of_draws_is_read_unless_it_is_something_else(run):
    content = f"{HEADER},draws\n{ROW},100\n"
    assert_bound(run(content)[0][0], draws=100)
    assert_bound(run(content, "--column draws=")[0][0])


def test_a_title_replaces_the_usual_one(run):
    options = ["--column", "risk=Train error (%)", "--column", "m=n"]
    (row,), _ = run("risk,train\xa0error (%),kl,n,N\n0.01,20,5,250,500\n", options)
    assert_bound(row)
    assert (row["risk"], row["train error (fraction)"]) == ("0.01", "0.2")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("err;div;a;b\n0.2;5;250;500", "", "for risk, kl, m, N among 'err', 'div', 'a', 'b'"),
        (f"{HEADER}\n{ROW}", "--column delta=d", "no column 'd' among 'risk', 'kl'"),
        (f"{HEADER}\n{ROW}", "--column error=risk", "NAME is one of risk, kl"),
        (f"{HEADER}\n{ROW}", "--column risk", "NAME=TITLE"),
        (f"{HEADER}\n{ROW}", "--column m=N --column N=N", "for the second time"),
        ("risk\xa0kl\xa0m\xa0N\n0.2 5 250 500", "", "not by spaces"),
        (f"{HEADER}\n{ROW}", "--encoding klingon", "no encoding is named 'klingon'"),
        (f"{HEADER}\n{ROW}", "--encoding hex", "no encoding is named 'hex'"),
        (f"a,{HEADER}\né,{ROW}".encode("cp1252"), "--encoding utf-8", "name its encoding"),
        (f"{HEADER}\n{ROW}", "--expect 0.2 5", "line 2: expect cannot go with divergence='auto'"),
    ],
)
def test_unusable_titles_and_options_are_named(run, content, options, message):
    assert message in run(content, options, status=1)[1]


@pytest.mark.parametrize(
    ("name", "saved", "given"),
    [("Лес", "cp1251", "cp1251"), ("表", "shift_jis", "sjis"), ("Лес", "utf-8-sig", "cp1251")],
)
def test_an_encoding_can_be_named_and_a_mark_overrules_it(run, name, saved, given):
    (row,), _ = run(f"name,{HEADER}\n{name},{ROW}".encode(saved), f"--encoding {given}")
    assert row["name"] == name


@pytest.mark.parametrize("header", ['risk,\xa0"kl",m,N', "\xa0risk\xa0,kl\xa0(nats),m,N"])
def test_spaces_that_do_not_break_are_spaces(run, header):
    assert_bound(run(f"{header}\n{ROW}")[0][0])


@pytest.mark.parametrize("cell", ["\na", "a\n", "\n", "a\r\nb", "a\rb", "\r\na\r\n", "a\n\nb"])
def test_a_quoted_cell_keeps_its_line_breaks(run, cell):
    (row,), _ = run(f'first,{HEADER},last\r\n"{cell}",{ROW},"{cell}"\r\n')
    assert (row["first"], row["last"]) == (cell, cell)
    (row,), _ = run(f'{HEADER},last\r\n{ROW},"{cell}"\r\n')
    assert row["last"] == cell


ROW_NAMES = "row names included"
SHIFTED = {
    "R, tabs": ('"kl"\t"risk"\t"m"\t"N"\t"x"\n"1"\t0\t0\t250\t500\t\n', ROW_NAMES),
    "R, semicolons": ("risk;kl;m;N;note\n1;0.2;5;250;500;\n", ROW_NAMES),
    "R, empty delta": ("name,risk,kl,m,N,delta\nx,0,0.2,5,250,500,\n", ROW_NAMES),
    "R, a filled row": ("risk;kl;m;N;note\n1;0.2;5;250;500;a\n2;0.2;5;250;500;\n", ROW_NAMES),
    **{
        count: (f"risk;kl;m;N\n0;5;250;{count}\n", f"'{count}' looks rounded")
        for count in ["1.23457E+11", "1,23457E+11", "1.23E+06", "1.23457e+06"]
    },
}


@pytest.mark.parametrize("fault", SHIFTED)
def test_shifted_and_rounded_cells_are_refused(run, fault):
    content, message = SHIFTED[fault]
    assert message in run(content, status=1)[1]


@pytest.mark.parametrize(
    ("content", "changes"),
    [
        (f"{HEADER}\n0.2,0.5,250,500,\n", {"kl": 0.5}),
        (f"{HEADER},seed,note\n{ROW},123\n{ROW},7\n", {}),
        (f"{HEADER},note\n{ROW},100\n", {}),
        (f"{HEADER},trained_on,data,date,rows\n{ROW},mnist,a,b,c\n", {}),
        (f"{HEADER}\n0.2,5,2.50E+02,1.25e6\n", {"N": 1250000}),
        (f"{HEADER}\n0.2,5,250,1.23456789E+08\n", {"N": 123456789}),
        (f"{HEADER}\n0.2,5,250,1.2E+11\n", {"N": 1.2e11}),
    ],
)
def test_rows_that_only_resemble_those_are_read(run, content, changes):
    rows, err = run(content)
    assert_bound(rows[0], **changes)
    assert err.count("\n") == 1


def test_many_columns_of_one_name_stay_short_and_distinct():
    names, notes = make_room(["source"] * 5000, lambda name: name == "source")
    assert names[:3] == ["input_source", "input_2_source", "input_3_source"]
    assert (len(set(names)), max(map(len, names)), len(notes)) == (5000, 17, 1)


@pytest.mark.parametrize(
    ("options", "changes"),
    [
        ("--divergence mixture", {"divergence": "mixture"}),
        ("--divergence mixture --expect 0.2 5", {"divergence": "mixture", "expect": (0.2, 5)}),
        ("--draws 1000", {"draws": 1000}),
        ("--draws 1000 --divergence mixture", {"draws": 1000, "divergence": "mixture"}),
    ],
)
def test_each_end_spends_the_share_of_delta_that_a_certificate_does(run, options, changes):
    content = f"{HEADER},side\n{ROW},lower\n{ROW},upper\n"
    for row in run(content, options)[0]:
        assert_bound(row, side=row["side"], **changes)
    both = tt.certify(**CASE, side="both", **changes)
    for row in run(content, f"{options} --side both")[0]:
        assert 0 <= both.lower - float(row["lower"]) < 1e-9
        assert 0 <= float(row["upper"]) - both.upper < 1e-9
        assert row["bound"] == row[row["side"]]


def test_draws_and_divergence_may_differ_by_row(run):
    content = f"{HEADER},draws,divergence\n{ROW},100,Mixture\n{ROW},,kl\n{ROW},300,kl\n"
    rows, _ = run(content)
    assert_bound(rows[0], draws=100, divergence="mixture")
    assert_bound(rows[1], divergence="kl")
    assert_bound(rows[2], draws=300, divergence="kl")


def test_draws_leave_even_a_fully_labelled_risk_unknown(run):
    (row,), _ = run(f"{HEADER}\n0,5,40,40\n", "--draws 100")
    assert float(row["bound"]) >= 1 - math.exp(math.log(0.05) / 100)
