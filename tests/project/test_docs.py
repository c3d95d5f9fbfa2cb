"""The examples in the README, the manual and the docstrings run as written."""

import doctest
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page):
    return re.findall(r"^```(pycon|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def check_console(text):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for step in re.split(r"^\$ ", text, flags=re.M)[1:]:
        command, _, expected = step.replace("\\\n", "").partition("\n")
        done = subprocess.run(
            command, shell=True, env=os.environ | {"PATH": path}, encoding="utf-8",
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False,
        )  # fmt: skip
        assert doctest.OutputChecker().check_output(expected, done.stdout, FLAGS), done.stdout
        assert (done.returncode != 0) == ("error:" in expected), command


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_page_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in blocks(page):
        if language == "console":
            check_console(text)
            continue
        test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
        assert doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed == 0
        names = test.globs


def test_docstring_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    attempted = 0
    for path in [*ROOT.glob("transbound_tables/**/*.py"), *ROOT.glob("generator/**/*.py")]:
        if ">>>" in path.read_text("utf-8"):
            module = importlib.import_module(
                ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("generator.")
            )
            results = doctest.testmod(module, optionflags=FLAGS)
            assert results.failed == 0, path.name
            attempted += results.attempted
    assert attempted >= 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([\w./-]+\.\w+)[)#]", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
