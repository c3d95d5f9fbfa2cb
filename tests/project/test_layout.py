"""The shape of the source, and what a plain bound loads of it."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import transbound_tables as tt
from conftest import ROOT

SOURCES = [*ROOT.glob("transbound_tables/**/*.py"), *ROOT.glob("generator/**/*.py")]
FOLDERS = sorted({path.parent for path in SOURCES})
LOADING = """
import json, sys, numpy, h5py
before, opened = set(sys.modules), []
sys.addaudithook(lambda event, args: opened.append(str(args[0])) if event == "open" else None)
import transbound_tables
at_import = [path for path in opened if path.endswith(".h5")]
transbound_tables.risk_bound({risk}, kl=5, m=251, N=503)
reads = sum(path.endswith(".h5") for path in opened)
files = {{name: getattr(sys.modules[name], "__file__", None) for name in set(sys.modules) - before}}
print(json.dumps([at_import, reads, files]))
"""


@pytest.mark.parametrize("risk", [0.2, [0.1, 0.2]])
def test_a_plain_bound_loads_a_small_core_and_reads_the_table_once(risk):
    printed = subprocess.check_output([sys.executable, "-c", LOADING.format(risk=risk)])
    at_import, reads, files = json.loads(printed)
    assert (at_import, reads) == ([], 1)
    foreign = {name.split(".")[0] for name in files} - set(sys.stdlib_module_names)
    assert foreign <= {"transbound_tables", "numpy", "h5py"}
    ours = {name: path for name, path in files.items() if name.startswith("transbound_tables")}
    assert [name.split(".")[-1] for name in ours if ".catalog." in name] == ["dstar"]
    folders = {name.split(".")[1] for name in ours if name.count(".") > 1}
    assert folders == {"_numerics", "_table", "_methods"}
    if risk == 0.2:  # arrays add their own checks
        assert sum(Path(path).read_bytes().count(b"\n") for path in ours.values()) <= 1500


def test_every_public_name_exists():
    assert all(hasattr(tt, name) for name in tt.__all__)
    stub = ast.parse(Path(tt.__file__).with_suffix(".pyi").read_text("utf-8"))
    assert sorted(ast.literal_eval(stub.body[-1].value)) == dir(tt)


def test_folders_are_small_and_say_what_they_import():
    assert len(FOLDERS) > 12
    for folder in FOLDERS:
        assert len(list(folder.glob("*.py"))) <= 15, folder
        if not folder.name.startswith("transbound_"):
            assert "import" in (folder / "__init__.py").read_text("utf-8").split('"""')[1], folder


def test_few_types_are_left_open():
    assert 0 < sum(len(re.findall(r"\bAny\b", path.read_text("utf-8"))) for path in SOURCES) <= 60
