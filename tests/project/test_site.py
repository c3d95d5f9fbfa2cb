"""The built site in a real Chromium, at the widths of a desktop and a phone."""

import functools
import http.server
import re
import shutil
import subprocess
import sys
import threading
from urllib.parse import unquote, urldefrag

import pytest
from PIL import Image

import manual
from conftest import ROOT

pytestmark = pytest.mark.slow

SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 740}}
PAPER = {"width": 605, "height": 934}  # A4, less the theme's margins of 25 mm
ANSWERS = {
    "lookup": ("reference/api.html#transbound_tables.lookup", "commands.html#transbound-lookup"),
    "anytime": "guide/labelling.html#stop-at-will-the-anytime-bound",
    "out-of-bag": "guide/ensembles.html#a-forest-with-nothing-held-out",
    "how many labels": "guide/labelling.html",
    "risk_bound": "reference/api.html#transbound_tables.risk_bound",
    "ln T": "guide/table.html#look-up-ln-t",
    "Slurm": "operations/cluster.html#slurm",
    "Lobatto": "proofs/dstar.html#the-lobatto-bound",
}
# Chromium must reach nothing but our server, not even for its own purposes.
QUIET = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
SURVEY = """async () => {
    await document.fonts.ready;
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    const all = selector => [...document.querySelectorAll(selector)];
    const text = document.querySelector("article").cloneNode(true);
    text.querySelectorAll("code, math").forEach(node => node.remove());
    return {
        overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
        cut: all(".md-content *:not(math *)")
            .filter(x => x.scrollWidth > x.clientWidth + 1)
            .filter(x => getComputedStyle(x).overflowX !== "visible")
            .map(x => ({
                formula: x.closest(".formula") !== null,
                signed: getComputedStyle(x).boxShadow !== "none"
                    && x.getBoundingClientRect().right + 3 <= innerWidth,
                text: x.textContent.slice(0, 60),
            })),
        pictures: all("article img")
            .map(x => ({file: x.src, width: x.width, to: x.parentNode.href})),
        formulas: all("math").map(x => x.getBoundingClientRect().height > 0),
        font: [...document.fonts].some(font => font.status === "loaded"),
        links: all("a[href]").map(link => link.href),
        ids: all("[id]").map(node => node.id),
        text: text.textContent,
    };
}"""
# The list of results grows each time that it is scrolled to its end.
ALL_LISTED = """() => {
    const list = document.querySelector(".md-search__scrollwrap");
    list.scrollTo(0, list.scrollTop ? 0 : list.scrollHeight);
    const total = parseInt(document.querySelector(".md-search-result__meta").textContent);
    return document.querySelectorAll(".md-search-result__item").length === total;
}"""
# Of each page found, the link to its best part.
RESULTS = """items => items.map(item => [...item.querySelectorAll(":scope > a")].at(-1).href)"""
COLOURS = "x => [getComputedStyle(x).color, getComputedStyle(document.body).backgroundColor]"


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    subprocess.run(command, cwd=ROOT, check=True, timeout=600)
    return folder


@pytest.fixture(scope="module")
def address(site):
    handler = functools.partial(Handler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def tab(browser, address):
    """Fails the test on a script's error, a missing file, or a request to another host."""
    faults = []
    with browser.new_context(
        reduced_motion="reduce", permissions=["clipboard-read", "clipboard-write"]
    ) as context:
        context.set_default_timeout(60_000)
        context.on("request", lambda x: x.url.startswith(address) or faults.append(x.url))
        context.on("response", lambda x: x.status < 400 or faults.append(x.url))
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        yield tab
    assert faults == []


def check_pages(tab, site, address):
    names = sorted(path.relative_to(site).as_posix() for path in site.glob("**/*.html"))
    names.remove("404.html")
    assert len(names) == len(manual.pages()) - 1  # all but the README
    surveys = {}
    for name in names:
        tab.goto(address + name)
        tab.emulate_media(media="print")
        tab.set_viewport_size(PAPER)
        printed = tab.evaluate(SURVEY)
        assert (printed["cut"], printed["overflow"]) == ([], 0), f"{name} is cut off in print"
        tab.emulate_media(media="screen")
        for screen, size in SCREENS.items():
            tab.set_viewport_size(size)
            surveys[name] = survey = tab.evaluate(SURVEY)
            assert survey["overflow"] <= 0, f"{name} scrolls sideways on a {screen}"
            assert [x for x in survey["cut"] if not x["signed"]] == [], (name, screen)
        for picture in survey["pictures"]:
            assert picture["to"] == picture["file"], name
            with Image.open(site / picture["file"].removeprefix(address)) as image:
                inches = image.width / image.info["dpi"][0]
            assert picture["width"] / inches > 71, f"a point is less than a pixel in {name}"
        assert all(survey["formulas"]), name
        assert survey["font"] or not survey["formulas"], name
        assert not re.findall(r".{0,30}(?:\$|\\[a-z(]|:::|\|---|\]\(\w).{0,30}", survey["text"]), (
            name
        )
    assert sum(len(survey["formulas"]) for survey in surveys.values()) > 100
    assert sum(len(survey["pictures"]) for survey in surveys.values()) >= 6
    assert any(survey["cut"] for survey in surveys.values())
    assert [x for x in surveys["proofs/mixture.html"]["cut"] if x["formula"]] == []

    for name, survey in surveys.items():
        for link in survey["links"]:
            if link.startswith(address):
                path, anchor = map(unquote, urldefrag(link.removeprefix(address)))
                assert (site / path).exists(), (name, link)
                assert not anchor or anchor in surveys[path]["ids"], (name, link)

    api = (ROOT / "docs" / "reference" / "api.md").read_text("utf-8")
    public = re.findall(r"(?m)^\| `([\w.]+)` \|", api.replace("`tt.", "`transbound_tables."))
    assert len(public) > 30
    assert set(public) <= set(surveys["reference/api.html"]["ids"])


def search(tab, address, query):
    tab.goto(address + "index.html")
    if (button := tab.locator(".md-header__button[for=__search]")).is_visible():
        button.click()
    box = tab.locator(".md-search__input")
    box.click()
    box.fill(query)
    box.press("End")  # the theme listens for keys
    items = tab.locator(".md-search-result__item")
    items.first.wait_for()
    tab.wait_for_function(ALL_LISTED, polling=100)
    return [re.sub(r"\?[^#]*", "", link) for link in items.evaluate_all(RESULTS)]


def check_search(tab, address):
    tab.set_viewport_size(SCREENS["desktop"])
    found = {query: search(tab, address, query) for query in ANSWERS}
    assert {q: links[0] for q, links in found.items() if not links[0].endswith(ANSWERS[q])} == {}
    for query, links in found.items():
        is_proof = ["/proofs/" in link for link in links]
        assert is_proof == sorted(is_proof), query
    assert any("/proofs/" in link for link in found["anytime"])

    tab.set_viewport_size(SCREENS["phone"])
    search(tab, address, "Slurm")
    tab.locator(".md-search-result__link").first.click()
    tab.wait_for_url(re.compile(r"cluster\.html\?h="))


def copied(tab, block):
    block.locator("[data-md-type=copy]").click()
    return tab.evaluate("navigator.clipboard.readText()")


def check_copying(tab, address, folder):
    """A page's sessions, copied and pasted at Python's prompt or into a shell, run."""
    tab.set_viewport_size(SCREENS["desktop"])
    tab.goto(address + "guide/labelling.html")
    blocks = tab.locator(".md-content .highlight")
    sessions = [copied(tab, block) for block in blocks.filter(has_text=">>> ").all()]
    assert any("\n    " in session for session in sessions), "no loop is tried"
    run = functools.partial(subprocess.run, cwd=folder, capture_output=True, text=True, check=True)
    pasted = run([sys.executable, "-i"], input="\n\n".join(sessions) + "\n\n")
    assert "Error" not in pasted.stderr
    assert pasted.stdout.split()[0] == "864"
    assert "864" not in sessions[0]

    command = copied(tab, blocks.filter(has_text="$ transbound plan").first)
    assert re.fullmatch(r"transbound plan [^\n]+", command)

    tab.goto(address + "reference/api.html")
    entry = tab.locator(".doc-object", has=tab.locator("[id='transbound_tables.risk_bound']"))
    example = copied(tab, entry.locator(".highlight", has_text=">>> ").first)
    assert "risk_bound(" in example
    assert not re.search(r"(?m)^(>>>|\d)", example)


def check_reference(tab, address):
    tab.goto(address + "reference/api.html")
    entries = tab.locator(".md-content h3.doc-heading").count()
    assert entries > 30
    assert tab.locator("h3.doc-heading + p > a + a[href*='proofs/']").count() == entries
    tab.goto(address + "reference/commands.html")
    shown = tab.locator("article.md-content__inner").inner_text()
    assert all(option in shown for option in ("--error-rate", "--slurm-cores", "--against"))


def check_dark_mode(tab, address):
    def is_light_on_dark():
        colours = tab.locator("math").first.evaluate(COLOURS)
        ink, ground = (int(re.search(r"\d+", colour)[0]) for colour in colours)
        assert abs(ink - ground) > 150
        return ink > ground

    tab.emulate_media(color_scheme="dark")
    tab.goto(address + "proofs/mixture.html")
    assert is_light_on_dark()
    tab.get_by_title("Switch to light mode").click()
    assert not is_light_on_dark()


def test_the_site(tab, site, address, tmp_path):
    """One test, so that parallel workers do not each build the site."""
    check_pages(tab, site, address)
    check_reference(tab, address)
    check_copying(tab, address, tmp_path)
    check_dark_mode(tab, address)
    check_search(tab, address)
