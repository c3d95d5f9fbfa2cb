import hashlib
import json
import math
import os
import re
import shutil
import stat
from pathlib import Path

import pytest
from kinds import HOSTILE, KINDS, TRUTH, UNIFORM, of

import transbound_tables as tt
from transbound_tables._cli.program import main
from transbound_tables.plot import certificate_figure

each_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(kind, **options):
    make, target = KINDS[kind]
    found = make()
    tt.write_report(found, "report.html", **{"target": target, **options})
    return found, Path("report.html").read_text("utf-8")


@each_kind
def test_a_page_leads_with_the_claim_and_checks(kind, capsys):
    found, page = written(kind)
    (claim,) = re.findall(r"<body>\n<h1>(.*)</h1>", page)
    assert claim.startswith("With probability at least 0.95")
    assert ". " not in claim
    assert page.index("Shown: ") < page.index("<figure>") < page.index("The design")
    assert "estimate" in page.partition("</figure>")[2].partition("<script")[0].lower()
    assert found.design.description in page
    assert HOSTILE not in page
    assert main(["check", "report.html"]) == 0
    assert "ignored" not in capsys.readouterr().out


@each_kind
def test_the_figure_draws_the_claims(kind):
    found = KINDS[kind][0]()
    first = found if hasattr(found, "bound") else found.claims[0]
    axes = certificate_figure(found).axes[0]
    assert tuple(axes.lines[0].get_xdata()) == (first.lower, first.upper)
    assert axes.get_xlim()[0] < first.estimate < axes.get_xlim()[1]


def test_a_target_is_met_by_the_bound_alone():
    error, mean, gains = (KINDS[kind][0]() for kind in ("classifier", "mean", "models"))
    least = min(gain.lower for gain in gains.claims)
    for found, edge, inwards in (error, error.upper, 0), (mean, mean.lower, 9), (gains, least, 1):
        assert tt.meets(found, edge)
        assert not tt.meets(found, math.nextafter(edge, inwards))
    assert str(tt.meets(error, 0.01)) == "Not shown: that the error is at most 0.01."


def test_a_detector_takes_several_targets():
    found = KINDS["detector"][0]()
    assert tt.meets(found, found.recall.lower)
    assert not tt.meets(found, found.recall.estimate)
    assert tt.meets(found, {"missed": found.missed.upper, "f1": found.f1.lower})
    assert not tt.meets(found, {"missed": found.missed.upper - 1, "f1": found.f1.lower})


@pytest.mark.parametrize(
    ("make", "target", "complaint"),
    [
        (lambda: of(tt.certify_rate, UNIFORM), 0.5, "needs a direction"),
        (lambda: of(tt.compare_classifiers, UNIFORM, {"a": TRUTH, "b": TRUTH}), 0, "baseline"),
        (KINDS["classifier"][0], 5, "from 0 to 1"),
        (KINDS["classifier"][0], {"recall": 0.5}, "only a detector"),
        (KINDS["detector"][0], {"accuracy": 0.5}, "some of precision"),
        (lambda: tt.certify(0.2, kl=5, m=250, N=500), 0.5, "fixed model"),
    ],
)
def test_an_unclear_target_writes_nothing(make, target, complaint):
    with pytest.raises((ValueError, TypeError), match=complaint):
        tt.write_report(make(), "report.html", target=target)
    assert not os.listdir()


def test_a_false_verdict_is_refused():
    saved = KINDS["classifier"][0]().to_dict() | {"target": {"asked": 0.01, "shown": True}}
    with pytest.raises(ValueError, match="shown should be False"):
        tt.check(saved)


def test_a_page_whose_words_were_changed_is_refused(capsys):
    _, page = written("classifier", target=0.01)
    Path("report.html").write_text(page.replace("Not shown: that", "Shown:"), "utf-8")
    assert main(["check", "report.html"]) == 1
    assert "does not say what its certificate says" in capsys.readouterr().err


def test_it_names_its_sources_and_keeps_their_secrecy(tmp_path):
    pool = tmp_path / "pool.csv"
    pool.write_text("prediction\n1\n")
    pool.chmod(0o600)
    _, page = written("mean", sources={"pool": pool})
    assert f"pool: pool.csv, SHA-256 {hashlib.sha256(pool.read_bytes()).hexdigest()}" in page
    assert str(tmp_path) not in page
    assert "with each sampled value" in page
    assert stat.S_IMODE(os.stat("report.html").st_mode) == 0o600
    with pytest.raises(ValueError, match=r"must end in \.html"):
        tt.write_report(KINDS["mean"][0](), pool)
    assert pool.read_text() == "prediction\n1\n"


@pytest.mark.slow
def test_every_kind_in_a_browser_and_on_paper(tmp_path):
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    quiet = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_api.sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        asked = []
        tab.on("request", lambda request: asked.append(request.url))
        for kind in KINDS:
            found, _ = written(kind)
            tab.goto((tmp_path / "report.html").as_uri())
            for width in (1280, 390):
                tab.set_viewport_size({"width": width, "height": 800})
                assert tab.evaluate("document.documentElement.scrollWidth") <= width
            assert tab.locator("img").count() == 0
            assert ("</script><img" in tab.inner_text("body")) == (
                kind in ("groups", "pair", "models")
            )
            assert json.loads(tab.text_content("#certificate"))["delta"] == found.delta
            assert 1 <= len(re.findall(rb"/Type\s*/Page\b", tab.pdf(format="A4"))) <= 2
        assert set(asked) == {(tmp_path / "report.html").as_uri()}
