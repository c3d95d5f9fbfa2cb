"""Each entry of the Python reference stands alone: it pastes, explains and links onwards."""

import doctest
import inspect
import io
import pkgutil
import re

import pytest

import manual
from conftest import ROOT

API = (ROOT / "docs" / "reference" / "api.md").read_text("utf-8")
ROWS = dict(re.findall(r"(?m)^\| `([\w.]+)` \|(.*)\|$", API))
ENTRIES = [
    pytest.param(name, marks=[] if name.startswith("tt.") else [pytest.mark.slow]) for name in ROWS
]
PARAMETERS = re.compile(r"(?ms)^(?:Other )?Parameters\n-+\n(.*?)(?=^[\w ]+\n-+$|\Z)")
DESCRIBED = re.compile(r"(?m)^([\w*][\w*, ]*?)(?: : .*)?\n +\S")


def documented(name):
    """The entry, and the members that the site shows under it."""
    for framework in {"torch", "jax"} & set(name.split(".")):
        pytest.importorskip(framework)
    entry = pkgutil.resolve_name(re.sub(r"^tt\.", "transbound_tables.", name))
    yield name, entry
    for member in vars(entry) if inspect.isclass(entry) else ():
        value = getattr(entry, member, None)
        if not member.startswith("_") and (inspect.isroutine(value) or isinstance(value, property)):
            yield f"{name}.{member}", value


def failures_when_pasted(docstring):
    test = doctest.DocTestParser().get_doctest(docstring, {"__name__": "pasted"}, "", None, 0)
    report = io.StringIO()
    flags = manual.FLAGS | doctest.FAIL_FAST
    doctest.DocTestRunner(verbose=False, optionflags=flags).run(test, out=report.write)
    return report.getvalue()


def undescribed(function):
    sections = PARAMETERS.findall(inspect.getdoc(function) or "")
    # A class with no such section is a result, which users do not construct.
    if not callable(function) or (inspect.isclass(function) and not sections):
        return []
    described = re.findall(r"\w+", " ".join(DESCRIBED.findall("".join(sections))))
    arguments = inspect.signature(function).parameters
    return [name for name in arguments if name not in ("self", *described)]


@pytest.mark.parametrize("name", ENTRIES)
def test_examples_run_in_an_empty_namespace(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reports = {key: failures_when_pasted(inspect.getdoc(x) or "") for key, x in documented(name)}
    assert not any(reports.values()), "".join(key + text for key, text in reports.items() if text)


@pytest.mark.parametrize("name", ENTRIES)
def test_every_argument_is_described(name):
    assert {key: missing for key, x in documented(name) if (missing := undescribed(x))} == {}


def test_every_entry_links_to_a_guide_and_a_proof():
    links = r"[^|]+\| \[[^]]+\]\(\.\./(guide|operations)/\S+\) \| \[[^]]+\]\(\.\./proofs/\S+\) "
    assert len(ROWS) > 30
    assert [name for name, cells in ROWS.items() if not re.fullmatch(links, cells)] == []


def test_a_missing_import_is_noticed():
    assert "NameError" in failures_when_pasted(">>> tt.lookup(1, 2)")
    assert not failures_when_pasted(">>> import math\n>>> math.floor(1.5)\n1")


def test_an_argument_that_is_absent_or_only_named_is_noticed():
    def function(m, N, *, named, absent):
        """Summary.

        Parameters
        ----------
        named : int
        m, N : int
            The sizes.

        Returns
        -------
        absent : float
            No argument.
        """

    assert undescribed(function) == ["named", "absent"]
