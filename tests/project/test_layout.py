"""What a plain bound loads, and what tools that only read imports can see."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest

import transbound_generator as tg
import transbound_tables as tt
from imports import reached_from
from transbound_tables.query.bounds import METHODS

LOADING = """
import json, sys, numpy, h5py
before, opened = set(sys.modules), []
sys.addaudithook(lambda event, args: opened.append(str(args[0])) if event == "open" else None)
import transbound_tables
at_import = [path for path in opened if path.endswith(".h5")]
transbound_tables.risk_bound({risk}, kl=5, m=251, N=503)
reads = sum(path.endswith(".h5") for path in opened)
print(json.dumps([at_import, reads, list(set(sys.modules) - before)]))
"""


@pytest.mark.parametrize("risk", [0.2, [0.1, 0.2]])
def test_a_plain_bound_loads_only_the_query_folder_and_reads_the_table_once(risk):
    printed = subprocess.check_output([sys.executable, "-c", LOADING.format(risk=risk)])
    at_import, reads, modules = json.loads(printed)
    assert (at_import, reads) == ([], 1)
    foreign = {name.split(".")[0] for name in modules} - set(sys.stdlib_module_names)
    assert foreign <= {"transbound_tables", "numpy", "h5py"}
    ours = {name.split(".")[1] for name in modules if name.startswith("transbound_tables.")}
    assert ours == {"query", "_loading", "_version"}


@pytest.mark.parametrize("package", [tt, tg])
def test_each_lazy_name_is_also_imported_in_plain_sight(package):
    nodes = ast.walk(ast.parse(Path(package.__file__).read_text("utf-8")))
    shown = {
        alias.asname: f"{package.__name__}.{node.module}"
        for node in nodes
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if alias.asname not in (None, "__version__")
    }
    names = set(package.__all__) - {"__version__"}
    assert shown == {name: getattr(package, name).__module__ for name in names}


def test_a_bundler_that_follows_imports_finds_every_method():
    homes = {f"{home.replace('.', '/')}.py" for home in METHODS.values() if isinstance(home, str)}
    assert homes
    assert homes <= reached_from("transbound_tables/__init__.py")
