"""The proofs name code and tests that exist, and the code names pages that exist."""

import ast
import re

import pytest

from conftest import ROOT

PAGES = sorted(ROOT.glob("docs/proofs/*.md"))


def references(text):
    """Each `path::name`, with the "Code" or "Test" that last came before it in its paragraph."""
    for paragraph in text.split("\n\n"):
        label = None
        for word, reference in re.findall(r"\b(Code|Test)s?:|`([^`\s]+::[^`\s]+)`", paragraph):
            label = word or label
            if reference:
                yield label, reference


def is_defined(reference):
    path, *names = re.split(r"::|\.(?![^:]*::)", reference)
    if not (ROOT / path).is_file():
        return False
    scope = ast.parse((ROOT / path).read_text("utf-8"))
    for name in names:
        named = [node for node in getattr(scope, "body", []) if name in names_of(node)]
        if not named:
            return False
        scope = named[-1]
    return True


def names_of(node):
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    return [ast.unparse(target) for target in getattr(node, "targets", [])]


def test_a_wrong_reference_is_noticed():
    path = "transbound_tables/query/problem.py"
    assert is_defined(f"{path}::Method.bound")
    for wrong in ("::bound", "::Table", "::Method.absent", "c::Method"):
        assert not is_defined(path + wrong)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_proof_names_code_and_a_test_that_exist(page):
    text = page.read_text("utf-8")
    found = list(references(text))
    assert {label for label, _ in found} >= {"Code", "Test"}
    assert re.findall(r"\b(?:Code|Test)s?:(?!\s+`[^`\s]+::).*", text) == []
    assert [reference for _, reference in found if not is_defined(reference)] == []
    for label, reference in found:
        assert label is None or (label == "Test") == ("::test_" in reference), reference
    for section in re.split(r"^#+ ", text, flags=re.M):
        if "∎" in section:
            assert {label for label, _ in references(section)} >= {"Code", "Test"}, section[:60]


def test_the_pages_and_sections_that_the_code_names_exist():
    folders = ("transbound_tables", "generator", "examples", "benchmarks", "tests")
    named = {
        (path.relative_to(ROOT).as_posix(), *found)
        for folder in folders
        for path in (ROOT / folder).rglob("*.py")
        for found in re.findall(r'\b(docs/[\w/-]+\.md)(?:,\s+"([^"]+)")?', path.read_text("utf-8"))
    }
    assert named
    assert {entry for entry in named if not has_section(*entry[1:])} == set()


def has_section(page, heading):
    if not (ROOT / page).is_file():
        return False
    headings = re.findall(r"(?m)^#+ (.+)$", (ROOT / page).read_text("utf-8"))
    return not heading or " ".join(heading.split()) in headings
