"""The manual is true and whole: its code runs, its links lead somewhere, and it omits nothing."""

import argparse
import doctest
import importlib
import re
import runpy

import pytest

import manual
import transbound_tables as tt
from conftest import ROOT

DOCS = ROOT / "docs"
PAGES = manual.pages()
FRAMEWORKS = ("torch", "jax")
# Code that loads a framework, draws, compiles a kernel or starts a cluster.
SLOW = re.compile(r"torch|jax|numba|sklearn|plot|transbound_generator|transbound-gen")
RUN = ("pycon", "console", "python", "python not run")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def code_of(page):
    return "".join(text for kind, text in manual.blocks(page.read_text("utf-8")) if kind in RUN)


def is_slow(page):
    return SLOW.search(code := code_of(page)) or code.count("$ transbound") > 1


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] if is_slow(page) else []) for page in PAGES],
    ids=name_of,
)
def test_every_block_of_a_page(page, tmp_path, monkeypatch):
    for framework in FRAMEWORKS:
        if re.search(rf"import {framework}|\.{framework} import", code_of(page)):
            pytest.importorskip(framework)
    monkeypatch.chdir(tmp_path)
    manual.check_page(page.read_text("utf-8"))


def test_pages_are_found_in_every_part_and_none_is_an_error(tmp_path):
    assert {page.parent.name for page in PAGES} >= {"guide", "reference", "proofs", "operations"}
    with pytest.raises(AssertionError, match="no pages"):
        manual.pages(tmp_path)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```ruby\nputs 1\n```\n", "unknown kind"),
        ("```\n1\n```\n", "unknown kind"),
        ("```pycon\n>>> 1\n1\n", "outside a closed fence"),
        ("    >>> 1\n", "outside a closed fence"),
        ("```pycon\n>>> 1 + 1\n3\n```\n", "Expected"),
        ("- item\n\n  ```pycon\n  >>> 1 + 1\n  3\n  ```\n", "Expected"),
        ("```pycon\n1 + 1\n```\n", "without a prompt"),
        ("```console\n$ echo one\ntwo\n```\n", "one"),
        ("```console\n$ false\n```\n", "false"),
        ("```text\n$ false\n```\n", "a prompt"),
        ("```sh\nmake test && transbound lookup --n 5\n```\n", "refuses"),
        ("```sh\nmake nothing\n```\n", "nothing"),
        ("```sh\npip install transbound-tables\n```\n", "transbound-tables"),
        ("```sh\npython examples/nothing.py\n```\n", "nothing"),
        ("```sh\ntransbond info\n```\n", "unknown program"),
    ],
)
def test_a_faulty_page_fails(text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        manual.check_page(text)


def modules_with_examples():
    for path in sorted([*ROOT.glob("transbound_tables/**/*.py"), *ROOT.glob("generator/**/*.py")]):
        if ">>>" in (source := path.read_text("utf-8")):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("generator.")
            slow = SLOW.search(name) or re.search(f">>> .*({SLOW.pattern})", source)
            yield pytest.param(name, marks=[pytest.mark.slow] if slow else [])


def imported(name):
    if (last := name.rpartition(".")[2]) in FRAMEWORKS:
        pytest.importorskip(last)
    return importlib.import_module(name)


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_docstring_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(imported(name), optionflags=manual.FLAGS, verbose=False)
    assert results.attempted
    assert not results.failed


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)$", manual.prose(page.read_text("utf-8")))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    text = re.sub(r"`[^`]*`|\$\$[^$]*\$\$|\$[^$]*\$", "", manual.prose(page.read_text("utf-8")))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere_in_the_repository(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def rows(page, pattern):
    return sorted(re.findall(rf"(?m)^\| `({pattern})` \|", (DOCS / page).read_text("utf-8")))


PUBLIC_MODULES = [
    "transbound_tables",
    "transbound_generator",
    "transbound_tables.sklearn",
    "transbound_tables.numba",
    *(
        f"transbound_tables.{path.stem}"
        for path in sorted(ROOT.glob("transbound_tables/[a-z]*.py"))
    ),
]


@pytest.mark.parametrize(
    "name",
    [pytest.param(x, marks=[pytest.mark.slow] if SLOW.search(x) else []) for x in PUBLIC_MODULES],
)
def test_the_reference_has_every_public_name(name):
    module, prefix = imported(name), "tt" if name == "transbound_tables" else name
    public = sorted(set(module.__all__) - {"__version__"})
    assert public
    assert rows("reference/api.md", rf"{prefix}\.\w+") == [f"{prefix}.{x}" for x in public]
    assert [x for x in public if not getattr(module, x).__doc__] == []


def test_the_reference_has_every_command():
    commands = [
        command.prog
        for program in ("transbound", "transbound-gen")
        for action in manual.parser(program)._actions
        if isinstance(action, argparse._SubParsersAction)
        for command in action.choices.values()
    ]
    assert len(commands) > 10
    assert rows("reference/commands.md", r"transbound[\w -]+") == sorted(commands)


def test_pages_and_examples_import_only_what_the_reference_shows():
    texts = [path.read_text("utf-8") for path in (*PAGES, *ROOT.glob("examples/*.py"))]
    imported = re.findall(r"(?:from|import) (transbound_[\w.]+)", "\n".join(texts))
    assert imported
    assert set(imported) <= set(PUBLIC_MODULES)


def test_every_key_of_a_gibbs_certificate_is_described():
    page = manual.prose((DOCS / "reference" / "gibbs-certificate.md").read_text("utf-8"))
    described = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\|[^|]+", page)))
    assert set(tt.certify(0.2, kl=5, m=250, N=500).to_dict()) <= set(described)


def test_the_changelog_opens_with_this_version():
    assert re.search(r"(?m)^## (\S+)", (ROOT / "CHANGELOG.md").read_text("utf-8"))[1] == (
        tt.__version__
    )


def test_one_command_redraws_every_picture_and_each_is_shown():
    drawn = runpy.run_path(DOCS / "images" / "redraw.py")["PICTURES"]
    shown = {target for page in PAGES for target, _ in links(page) if target.suffix == ".png"}
    assert {DOCS / "images" / f"{name}.png" for name in drawn} == shown
    assert set(DOCS.glob("images/*.png")) == shown
