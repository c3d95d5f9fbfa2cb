"""A classifier's certificate, printed, saved and checked."""

import copy
import dataclasses
import decimal
import html.parser
import itertools
import json
import math
import pickle
import re
import shutil
import subprocess
from fractions import Fraction

import numpy as np
import pytest

import transbound_tables as tt
from conftest import ROOT
from transbound_tables._cli.program import main
from transbound_tables.certificates.schema import Record, parse
from transbound_tables.evaluate.classifier.certificate import Interval, printed
from transbound_tables.evaluate.classifier.recheck import recheck_classifier
from transbound_tables.evaluate.exact.bound import rate

NAMES = [
    "<script>alert(1)</script>", "a|b", r"\input{x} 100% $5 $6 & #1_~^", "two\nlines\x1b[2J",
    "[x](y) *z* `w`", "[1cm]", "\u202eevil", "", " ", "a--b", "\ud800", "https://a.example",
    '12" pizza',
]  # fmt: skip


def example(seed=0, **options):
    random, N = np.random.RandomState(seed), 997
    predictions = random.randint(2 + seed % 2, size=N)
    truth = np.where(random.rand(N) < 0.3, random.randint(4, size=N), predictions)
    rows = tt.draw_sample(N, 300, seed=seed)
    usual = {
        "groups": np.array(["north", "south"])[random.randint(2, size=N)], "per_class": True,
        "side": ("both", "upper", "lower")[seed % 3], "on": ("full", "unlabeled")[seed // 2 % 2],
        "trained_on": rows[:40], "seed": seed, "anytime": seed % 4 == 1,
        "classes": [2], "missing": [9], "missing_as_errors": True, "skipped_as_errors": True,
    }  # fmt: skip
    if seed >= 2:  # the label 3 is in doubt throughout
        predictions[::50] = truth[::70] = 9
    return tt.certify_classifier(predictions, rows, truth[rows], **usual | options)


def check(fields):
    return tt.check(parse(json.dumps(fields).encode())).trusted


@pytest.fixture(scope="module")
def awkward():
    names = np.resize(np.array(NAMES, object), 60)
    labels = [*names[:13], r"}<b>\never|"]
    return tt.certify_classifier(
        names, range(14), labels, groups=names, per_class=True, classes=labels, shuffled=True
    )


def test_it_is_frozen_and_pickles():
    found = example()
    assert pickle.loads(pickle.dumps(found)) == found
    assert hash(copy.deepcopy(found)) == hash(found)
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.bound = 0


def test_the_command_checks_it(tmp_path, capsys, awkward):
    for found in (awkward, example(), example(groups=None, per_class=False, trained_on=None)):
        (tmp_path / "saved.json").write_text(json.dumps(found.to_dict(), allow_nan=False))
        assert main(["check", str(tmp_path / "saved.json")]) == 0
        assert "are taken as saved" in capsys.readouterr().out


def test_a_saved_certificate_stays_valid():
    saved = {
        "kind": "classifier", "schema_version": 2, "method": "exact", "bound": 0.140625,
        "lower": 0.0, "upper": 0.140625, "N": 64, "m": 16, "errors": 0, "trained": 0,
        "trained_errors": 0, "skipped": 0, "delta": 0.05, "side": "upper", "on": "full",
        "anytime": False, "seed": None, "never_predicted": [], "groups": [], "classes": [],
        "doubtful": 0, "trained_doubtful": 0, "doubtful_labels": [], "missing_predictions": 0,
        "shuffled": True, "estimate": 0.0,
        "split": [{"family": "overall", "end": "upper", "bounds": 1, "delta": 0.05}],
    }  # fmt: skip
    assert tt.certify_classifier([0] * 64, range(16), [0] * 16, shuffled=True).to_dict() == saved
    assert check(saved)
    assert check(saved | {"bound": 0.2, "upper": 0.2})
    with pytest.raises(ValueError, match="bound should be"):
        check(saved | {"bound": 0.14})
    for change in ({"bound": 0.14, "upper": 0.14}, {"errors": 1}, {"m": 15}, {"m": 0}, {"N": 1e11}):
        with pytest.raises(ValueError, match="the certificate's"):
            check(saved | change)


def test_schema_1_counted_skipped_rows_for_the_lower_end_which_is_not_vouched_for():
    saved = json.loads((ROOT / "tests/released/7d63396/sheet_skipped.json").read_text())
    assert (saved["errors"], saved["skipped"], saved["lower"]) == (6, 2, 6 / 200)
    assert "lower" in tt.check(saved).ignored
    assert recheck_classifier(Record(saved)).lower <= Fraction(4, 200)
    assert "lower" not in tt.check(saved | {"skipped": 0}).ignored


def test_the_estimate_counts_training_rows_as_known_and_doubt_as_half():
    given = [0] * 20, range(10), [1, 1, 1, "?", 0, 0, 0, 0, 0, 0]
    options = {"classes": [1], "trained_on": [0, 1]}
    assert tt.certify_classifier(*given, classes=[1]).estimate == 0.35
    assert tt.certify_classifier(*given, **options, on="unlabeled").estimate == 1.5 / 8
    assert tt.certify_classifier(*given, **options).estimate == (2 + 18 * 1.5 / 8) / 20


def test_a_claim_inside_any_bound_is_refused():
    saved = example().to_dict()
    for claim in (
        saved,
        saved["groups"][1],
        *map(saved["classes"][1].get, ("precision", "recall")),
    ):
        for end, inward in (("lower", 2), ("upper", -1)):
            honest, claim[end] = claim[end], math.nextafter(claim[end], inward)
            with pytest.raises(ValueError, match=f"{end} of .* does not follow"):
                check(saved)
            claim[end] = honest


def places(value, path=()):
    inner = value.items() if isinstance(value, dict) else ()
    for key, item in enumerate(value) if isinstance(value, list) else inner:
        yield (*path, key), item
        yield from places(item, (*path, key))


def damages(path, value, random):
    """Other values, none of which leaves a certificate that is true to its counts."""
    key = path[-1]
    junk = [[[]], {}, math.nan] + [None] * (key != "seed")
    yield junk[random.randint(len(junk))]
    if key == "seed":
        yield from (-1, 2**53, 0.5)
    elif key == "schema_version":
        yield from (0, value + 1, str(value))
    elif key == "lower":
        yield math.nextafter(value, 2)
    elif key in ("upper", "bound"):
        yield math.nextafter(value, -1)
    elif key == "shuffled":  # only a condition depends on it
        yield int(value)
    elif isinstance(value, bool):
        yield from (not value, int(value))
    elif key in ("side", "on", "method"):
        # Bounds on the unlabelled part tend to be wide enough to be true of the whole too.
        others = {"side": ["upper", "lower", "both"], "on": ["unlabeled"]}
        yield from set(others.get(key, ["exact", "anytime"])) - {value}
    elif key != "name" and isinstance(value, int | float):
        yield from (value + 1, value - 1, str(value), 10**400)
    elif isinstance(value, list) and value:
        yield from (value[1:], value + value[:1])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_damage_to_any_field_is_refused(seed):
    saved, random = example(seed).to_dict(), np.random.RandomState(seed)
    assert check(saved)
    missing = object()
    for path, value in places(saved):
        for damage in (missing, *damages(path, value, random)):
            holder = damaged = json.loads(json.dumps(saved))
            for key in path[:-1]:
                holder = holder[key]
            holder[path[-1]] = damage
            if damage is missing:
                del holder[path[-1]]
            with pytest.raises(ValueError, match=r"certificate|delta must|skipped rows"):
                check(damaged)


def test_it_states_the_conditions_that_apply():
    def stated(**options):
        return " ".join(example(**options).conditions)

    assert "Seed 0 was chosen without regard to the data" in stated()
    assert "not among several tried" in stated()
    assert "number of labels was fixed before" in stated()
    assert "number of labels" not in stated(anytime=True)
    unseeded = tt.certify_classifier([0] * 5, [0, 1], [0, 0], trained_on=[0], anytime=True)
    assert "the rest of the pool: a split by file order" in " ".join(unseeded.conditions)
    for layout in (
        str(unseeded),
        unseeded.to_markdown(),
        unseeded.to_latex(),
        unseeded._repr_html_(),
    ):
        assert all(condition in " ".join(layout.split()) for condition in unseeded.conditions)


@pytest.mark.parametrize("seed", [0, 1, 2, 3])
def test_every_printed_digit_rounds_outward(seed):
    found = example(seed, delta=0.0123456789012345)
    text = found.to_markdown()
    level, claim = re.match(r"With probability at least (\S+),.*? is \D+(.*?)\. ", text).groups()
    assert 0 <= 1 - Fraction(found.delta) - Fraction(level) < 1e-11
    cells = {
        row[0]: row[1:]
        for row in (re.split(r" *\| *", line)[1:-1] for line in text.split("\n"))
        if row
    }
    pairs = [(claim, found, found.side)]
    pairs += [(cells[name][-1], group, found.side) for name, group in found.groups.items()]
    side = {"upper": "lower", "lower": "upper", "both": "both"}[found.side]
    for name, entry in found.classes.items():
        pairs += [(cells[str(name)][-1], entry.recall, side)]
        pairs += [(cells[str(name)][-2], entry.precision, side)] * bool(entry.predicted.N)
    for words, interval, side in pairs:
        ends = ("lower", "upper") if side == "both" else (side,)
        for end, digits in zip(ends, words.split(" and "), strict=True):
            outward = Fraction(digits) - Fraction(getattr(interval, end)).limit_denominator(found.N)
            assert 0 <= (outward if end == "upper" else -outward) <= 1e-4


def test_the_digits_are_those_of_the_exact_quotient():
    quotients = [(K, n) for n in (1, 7, 2000, 10**10) for K in range(min(n, 2000) + 1)]
    # The nearest that a quotient comes to four digits without meeting them, from either side.
    for j, gap in itertools.product((1001, 6907, 9997, 9999), (1, -1)):
        n = 10**10 - 10**4 + gap * pow(j, -1, 10**4) % 10**4
        quotients.append(((j * n - gap) // 10**4, n))
    contexts = [decimal.Context(4, way) for way in (decimal.ROUND_FLOOR, decimal.ROUND_CEILING)]
    counts, totals = zip(*quotients, strict=True)
    ends = zip(rate(counts, totals, "lower"), rate(counts, totals, "upper"), strict=True)
    for (K, n), interval in zip(quotients, ends, strict=True):
        digits = printed(Interval(*interval), "both").split(" and ")
        assert list(map(decimal.Decimal, digits)) == [way.divide(K, n) for way in contexts]


def test_a_round_bound_prints_round():
    labels = np.arange(1000) < 69
    found = tt.certify_classifier([0] * 1000, range(1000), labels, side="both", classes=[0, 1])
    assert "is between 0.069 and 0.069. " in found.to_markdown()


def test_a_number_and_its_text_print_differently():
    found = tt.certify_classifier([0] * 3, [0], [0], groups=[1, "1", "2"])
    assert re.findall(r"^(\S+) +1 ", str(found), re.M) == ["1", "'1'", "2"]


def test_no_layout_holds_a_control_character(awkward):
    for text in (str(awkward), awkward.to_markdown(), awkward.to_latex(), awkward._repr_html_()):
        assert text.replace("\n", "").isprintable()
    assert r"'two\nlines\x1b[2J'" in str(awkward)


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_html_and_markdown(awkward):
    markdown = pytest.importorskip("markdown")
    for text in (
        awkward._repr_html_(),
        markdown.markdown(awkward.to_markdown(), extensions=["tables"]),
    ):
        page = Page(text)
        assert page.tags <= {
            "div",
            "p",
            "ul",
            "li",
            "table",
            "thead",
            "tbody",
            "tr",
            "th",
            "td",
            "span",
        }
        assert all(
            page.text.count(name) == 2 for name in NAMES if name.strip() and name.isprintable()
        )


def test_names_stay_text_in_latex(awkward):
    text = awkward.to_latex()
    commands = set(re.findall(r"\\([a-z]+)", text))
    layout = {"begin", "end", "hline", "item", "ttfamily", "char"}
    assert {c for c in commands if not c.startswith("text")} == layout
    assert not re.search(r"(?<!\\)[$%#_]|[~^<>|]|^[\[*]|--", text, re.M)
    assert {len(re.findall(r"(?<!\\)&", line)) for line in text.split("\n")} == {0, 4}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(awkward, tmp_path):
    source = rf"\documentclass{{article}}\begin{{document}}{awkward.to_latex()}\end{{document}}"
    (tmp_path / "report.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "report.tex"]
    assert subprocess.run(command, cwd=tmp_path, timeout=60, check=False).returncode == 0
