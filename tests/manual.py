"""The manual's pages, and how each kind of code block in them is checked.

A page's blocks share one empty folder and one namespace, in order.

pycon, console   run, and their output compared; `...` stands for any text
python           run; or after "<!-- not run: why -->", compiled, with its imports run and the
                 arguments of what it imports matched to their signatures
sh               not run: see `check_command`
toml, json, csv  parsed; a recipe by the generator
text             a picture or an output, which must hold no prompt
"""

import ast
import csv
import doctest
import importlib.util
import inspect
import io
import json
import os
import re
import shlex
import string
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from conftest import ROOT

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
FENCE = re.compile(
    r"^(?P<unrun><!-- not run: .+? -->\n)?(?P<indent> *)(?P<fence>```+|~~~+)(?P<kind>[^\n]*)\n"
    r"(?P<text>(?s:.*?))^ *(?P=fence)$",
    re.MULTILINE,
)
# Other people's programs, for which only the shell's syntax is checked.
FOREIGN = {"cd", "git", "sha256sum"}


class Block(NamedTuple):
    kind: str
    text: str


def pages(root=ROOT):
    found = [*sorted(root.glob("*.md")), *sorted(root.glob("docs/**/*.md"))]
    assert found, f"no pages under {root}"
    return found


def blocks(text):
    assert not re.search(r"(?m)^ *(```|~~~|>>> |\$ )", prose(text)), "code outside a closed fence"
    return [
        Block(
            found["kind"] + " not run" * bool(found["unrun"]),
            re.sub(f"(?m)^{found['indent']}", "", found["text"]),
        )
        for found in FENCE.finditer(text)
    ]


def prose(text):
    return FENCE.sub("", text)


def check_page(text):
    names = {"__name__": "page"}
    for kind, code in blocks(text):
        assert kind in CHECKS, f"unknown kind of block: {kind!r}"
        CHECKS[kind](code, names)


def run_session(text, names):
    text = re.sub(r"(?m)^\n(?=[^>\n])", "<BLANKLINE>\n", text)  # a page shows it as it is printed
    test = doctest.DocTestParser().get_doctest(text, names, "page", None, 0)
    report = io.StringIO()
    runner = doctest.DocTestRunner(verbose=False, optionflags=FLAGS)
    results = runner.run(test, out=report.write, clear_globs=False)
    assert results.attempted, "a pycon block without a prompt"
    assert not results.failed, report.getvalue()
    names.update(test.globs)


def run_transcript(text, _):
    assert text.startswith("$ "), "a console block without a prompt"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for step in re.split(r"(?m)^\$ ", text)[1:]:
        command, _, expected = step.replace("\\\n", "").partition("\n")
        done = subprocess.run(
            command, shell=True, env=os.environ | {"PATH": path}, encoding="utf-8", timeout=600,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False,
        )  # fmt: skip
        assert doctest.OutputChecker().check_output(expected, done.stdout, FLAGS), done.stdout
        assert (done.returncode != 0) == ("error:" in expected), command


def check_unrun_python(text, _):
    tree, imported = ast.parse(text), {}
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    exec(compile(ast.Module(imports, []), "page", "exec"), imported)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in imported:
            signature = inspect.signature(imported[node.func.id])
            signature.bind(*node.args, **{keyword.arg: None for keyword in node.keywords})


def check_script(text, _):
    assert subprocess.run(["bash", "-n"], input=text.encode(), check=False).returncode == 0, text
    variables = {}
    for line in text.replace("\\\n", "").splitlines():
        words = shlex.split(string.Template(line).substitute(variables), comments=True)
        if len(words) == 1 and "=" in words[0]:
            variables.update([words[0].split("=", 1)])
            continue
        for command in re.split(r"(?:^| )(?:&&|'&&'|'&'|'\|')(?: |$)", shlex.join(words)):
            if command:
                check_command(*shlex.split(command.partition(" '>' ")[0]))


def check_command(program, *arguments):
    """Our commands and Dask's go through their parsers. Targets, extras and scripts must exist."""
    if program in ("transbound", "transbound-gen"):
        try:
            parser(program).parse_args(arguments)
        except SystemExit as stop:
            raise AssertionError(f"{program} refuses {arguments}") from stop
    elif program == "openssl":  # Dask's parser wants the files that it makes
        subprocess.run([program, *arguments], check=True, capture_output=True)
    elif program == "dask":
        command = importlib.import_module(f"distributed.cli.dask_{arguments[0]}").main
        command.make_context(program, list(arguments[1:]))
    elif program == "make":
        targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"))
        assert {word for word in arguments if "=" not in word} <= set(targets), arguments
    elif program == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        wanted = re.fullmatch(r"install \.(?:\[(.+)\])?", " ".join(arguments))
        assert wanted, arguments
        assert set(re.findall(r"\w+", wanted[1] or "")) <= set(project["optional-dependencies"])
    elif program == "python" and arguments[0] == "-m":
        ours = ROOT / arguments[1].replace(".", "/")
        exists = ours.is_dir() or ours.with_suffix(".py").is_file()
        assert exists or importlib.util.find_spec(arguments[1]), arguments
    elif program == "python":
        assert (ROOT / arguments[0]).is_file(), arguments
        source = (ROOT / arguments[0]).read_text("utf-8")
        options = [word.partition("=")[0] for word in arguments if word.startswith("--")]
        assert [option for option in options if f'"{option}"' not in source] == []
    else:
        assert program in FOREIGN or (ROOT / program).is_file(), f"unknown program: {program}"


def parser(program):
    package = "transbound_tables" if program == "transbound" else "transbound_generator"
    return importlib.import_module(f"{package}._cli.program").make_parser()


def check_toml(text, _):
    if "max_N" in (keys := tomllib.loads(text)):
        importlib.import_module("transbound_generator").Recipe(**keys)


def check_csv(text, _):
    assert len(set(map(len, csv.reader(text.splitlines(), strict=True)))) == 1, text


def check_text(text, _):
    assert not re.search(r"(?m)^(>>>|\$) ", text), "a prompt in a block that is not run"


CHECKS = {
    "pycon": run_session,
    "console": run_transcript,
    "python": exec,
    "python not run": check_unrun_python,
    "sh": check_script,
    "toml": check_toml,
    "json": lambda text, _: json.loads(text),
    "csv": check_csv,
    "text": check_text,
}
