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

import manual
from conftest import ROOT

pytestmark = pytest.mark.slow

SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 360, "height": 740}}
# Chromium must reach nothing but our server, not even for its own purposes.
QUIET = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
SURVEY = """async () => {
    await document.fonts.ready;
    const all = selector => [...document.querySelectorAll(selector)];
    const text = document.querySelector("article").cloneNode(true);
    text.querySelectorAll("code, math").forEach(node => node.remove());
    return {
        overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
        pictures: all("article img").map(x => x.naturalWidth > 0 && x.width <= innerWidth),
        formulas: all("math").map(x => x.getBoundingClientRect().height > 0),
        font: [...document.fonts].some(font => font.status === "loaded"),
        links: all("a[href]").map(link => link.href),
        ids: all("[id]").map(node => node.id),
        text: text.textContent,
    };
}"""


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
    with browser.new_context(reduced_motion="reduce") as context:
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
        for screen, size in SCREENS.items():
            tab.set_viewport_size(size)
            surveys[name] = survey = tab.evaluate(SURVEY)
            assert survey["overflow"] <= 0, f"{name} scrolls sideways on a {screen}"
            assert all(survey["pictures"]), (name, screen)
        assert all(survey["formulas"]), name
        assert survey["font"] or not survey["formulas"], name
        assert not re.findall(r".{0,30}(?:\$|\\[a-z(]|:::|\|---|\]\(\w).{0,30}", survey["text"]), (
            name
        )
    assert sum(len(survey["formulas"]) for survey in surveys.values()) > 100
    assert sum(len(survey["pictures"]) for survey in surveys.values()) >= 6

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


def check_search(tab, address):
    for query, title in (
        ("Gibbs risk voter", "Glossary"),
        ("required_labels", "Python"),
        ("Slurm", "cluster"),
    ):
        tab.goto(address + "index.html")
        if (button := tab.locator(".md-header__button[for=__search]")).is_visible():
            button.click()
        tab.locator(".md-search__input").press_sequentially(query)
        tab.locator(".md-search-result__link", has=tab.locator("h1", has_text=title)).first.click()
        tab.wait_for_url(re.compile(r"\.html\?h="))
        assert title in tab.locator("article.md-content__inner h1").inner_text()


def test_pages_formulas_pictures_links_and_search(tab, site, address):
    """One test, so that parallel workers do not each build the site."""
    check_pages(tab, site, address)
    for size in SCREENS.values():
        tab.set_viewport_size(size)
        check_search(tab, address)
    tab.goto(address + "reference/commands.html")
    shown = tab.locator("article.md-content__inner").inner_text()
    assert all(option in shown for option in ("--error-rate", "--slurm-cores", "--against"))
