"""Make each listed unsafe edit in a copy of the tree, and require that a test fails.

A list is a file AREA.toml in this folder. Each of its `[[edit]]` tables has

    name    what the edit breaks
    file    a path from the root
    old     text that occurs exactly once in that file
    new     the text that replaces it
    tests   pytest ids, as narrow as possible
    env     optional variables, such as { NUMBA_DISABLE_JIT = "1" } to save compiling

A list may also have an `env` of its own, which its edits add to. Needs a system with `fork`.
"""

import argparse
import contextlib
import functools
import importlib
import multiprocessing
import os
import re
import shutil
import signal
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import hypothesis
import pytest

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

LISTS = Path(__file__).resolve().parent
ROOT = LISTS.parent.parent
PACKAGES = ("transbound_tables", "transbound_generator")
NOT_COPIED = shutil.ignore_patterns(".git", ".venv", ".*_cache", ".hypothesis", "__pycache__")
# Imported once, before forking: that is most of the cost of a short test.
PRELOADED = ("numpy", "h5py", "mpmath", "flint", "scipy.special", "numba", "hypothesis.strategies")
# These fail on any change of a bit, so they say nothing about safety.
PINNED_TESTS = "tests/released"
MAX_BYTES = 4 * 2**30
MAX_SECONDS = 600


@dataclass(frozen=True)
class Edit:
    area: str
    name: str
    file: str
    old: str
    new: str
    tests: tuple
    env: tuple

    def __str__(self):
        return f"{self.area}: {self.name}"


def read_edits(area):
    listed = tomllib.loads((LISTS / f"{area}.toml").read_text(encoding="utf-8"))
    edits = []
    for fields in listed.get("edit", []):
        env = tuple(sorted((listed.get("env", {}) | fields.get("env", {})).items()))
        edits.append(Edit(area, **(fields | {"tests": tuple(fields["tests"]), "env": env})))
    return edits


def areas():
    return sorted(path.stem for path in LISTS.glob("*.toml"))


def why_stale(edit, root=ROOT):
    """Why the edit cannot be tried on this tree, or None."""
    if not (root / edit.file).is_file():
        return f"there is no file {edit.file}"
    count = (root / edit.file).read_text(encoding="utf-8").count(edit.old)
    if count != 1:
        return f"{edit.old!r} occurs {count} times in {edit.file}"
    if edit.new == edit.old or not edit.tests:
        return "it needs a change and a test"
    for test in edit.tests:
        path, *names = test.partition("[")[0].split("::")
        if path.startswith(PINNED_TESTS):
            return f"{test} only pins released answers"
        source = (root / path).read_text(encoding="utf-8") if (root / path).is_file() else ""
        if not source or not all(re.search(rf"(def|class) {name}\b", source) for name in names):
            return f"there is no test {test}"
    return None


class Failures:
    """A pytest plugin that tells a test's verdict from code that did not even run."""

    def __init__(self):
        self.verdicts = []

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self):
        # The first counterexample is enough, so none is shrunk.
        phases = (hypothesis.Phase.explicit, hypothesis.Phase.generate)
        hypothesis.settings.register_profile("mutate", hypothesis.settings(), phases=phases)
        hypothesis.settings.load_profile("mutate")

    def pytest_exception_interact(self, call, report):
        if report.when != "call":
            return
        error = call.excinfo.value
        broken = isinstance(error, ImportError | SyntaxError | NameError | MemoryError)
        compiling = type(error).__module__.startswith("numba")
        frames = traceback.walk_tb(error.__traceback__)
        importing = any(frame.f_code.co_name == "<module>" for frame, _ in frames)
        if not (broken or compiling or importing):
            self.verdicts.append(f"{type(error).__name__} in {report.nodeid.split('::')[-1]}")


def _pytest_in_child(tree, tests, env, edited, answer):
    import resource

    os.setpgid(0, 0)
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    os.chdir(tree)
    with open("pytest.log", "w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    # Ahead of an editable install, here and in any process that a test starts.
    sys.path[:0] = sources = [str(tree), str(tree / "generator")]
    os.environ["PYTHONPATH"] = os.pathsep.join(sources)
    os.environ["NUMBA_CACHE_DIR"] = str(tree / ".numba_cache")
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    if edited:
        sys.dont_write_bytecode = True
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    os.environ.update(env)
    if "numba" in sys.modules:
        sys.modules["numba"].config.reload_config()

    failures = Failures()
    options = ["-xq", "--tb=line", "-p", "hypothesispytest", "-p", "no:cacheprovider"]
    status = pytest.main([*options, f"--basetemp={tree.parent / 'tmp'}", *tests], [failures])
    loaded = [sys.modules[name].__file__ for name in PACKAGES if name in sys.modules]
    if strays := [file for file in loaded if not Path(file).is_relative_to(tree)]:
        answer.send(("error", f"{strays[0]} was imported in place of the copy"))
    elif status == pytest.ExitCode.OK:
        answer.send(("passed", ""))
    elif failures.verdicts:
        answer.send(("failed", failures.verdicts[0]))
    else:
        sys.stdout.flush()
        answer.send(("error", Path("pytest.log").read_text(errors="replace")[-1500:]))


def run_tests(tree, tests, env, *, edited, seconds=MAX_SECONDS):
    """("passed" | "failed" | "error", details), from a forked process."""
    context = multiprocessing.get_context("fork")
    answers, answer = context.Pipe(duplex=False)
    child = context.Process(target=_pytest_in_child, args=(tree, tests, env, edited, answer))
    child.start()
    answer.close()
    try:
        return answers.recv() if answers.poll(seconds) else ("error", f"took over {seconds} s")
    except EOFError:
        return "error", "the process died"
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.kill()
        child.join()


@contextlib.contextmanager
def applied(edit, tree):
    path = tree / edit.file
    original, times = path.read_bytes(), path.stat()
    path.write_text(path.read_text("utf-8").replace(edit.old, edit.new), "utf-8")
    # Python would reuse the bytecode after an edit of the same size within the same second.
    for bytecode in path.parent.glob(f"__pycache__/{path.stem}.*"):
        bytecode.unlink()
    try:
        yield
    finally:
        path.write_bytes(original)
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))  # keeps numba's cache valid


def try_edits(edits, root=ROOT):
    """Print and return an outcome for each edit. Only "caught" is good."""
    with tempfile.TemporaryDirectory(prefix="transbound-mutate-") as folder:
        tree = Path(folder).resolve() / "tree"
        shutil.copytree(root, tree, ignore=NOT_COPIED)
        stale = {edit: why_stale(edit, tree) for edit in edits}

        @functools.cache
        def unedited(tests, env):
            return run_tests(tree, tests, env, edited=False, seconds=MAX_SECONDS + 10 * len(tests))

        def judge(edit):
            if stale[edit]:
                return "STALE", stale[edit]
            # One run serves all edits. Only if it fails are their tests run apart.
            alike = [other for other in edits if other.env == edit.env and not stale[other]]
            together = tuple(sorted({test for other in alike for test in other.tests}))
            if unedited(together, edit.env)[0] != "passed":
                result, details = unedited(edit.tests, edit.env)
                if result != "passed":
                    return "FAILS UNEDITED", details
            with applied(edit, tree):
                result, details = run_tests(tree, edit.tests, edit.env, edited=True)
            return {"failed": "caught", "passed": "SURVIVED", "error": "ERROR"}[result], details

        outcomes = []
        for edit in edits:
            start = time.monotonic()
            outcome, details = judge(edit)
            print(f"{outcome:8} {time.monotonic() - start:5.1f} s  {edit}  [{details}]", flush=True)
            outcomes.append(outcome)
        return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"of {', '.join(areas())}")
    parser.add_argument("--match", default="", metavar="TEXT", help="only names that hold TEXT")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="copies worked on at once")
    options = parser.parse_args()
    if unknown := set(options.areas) - set(areas()):
        parser.error(f"there is no list named {', '.join(sorted(unknown))}")
    edits = [edit for area in options.areas or areas() for edit in read_edits(area)]
    edits = [edit for edit in edits if options.match in edit.name]
    if not edits or options.jobs < 1:
        parser.error("needs at least one edit and one job")

    start = time.monotonic()
    for name in PRELOADED:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    if options.jobs == 1:
        outcomes = try_edits(edits)
    else:
        size = -(-len(edits) // options.jobs)
        shares = [edits[first : first + size] for first in range(0, len(edits), size)]
        with ProcessPoolExecutor(len(shares), multiprocessing.get_context("fork")) as pool:
            outcomes = [outcome for share in pool.map(try_edits, shares) for outcome in share]

    caught = outcomes.count("caught")
    print(f"\n{caught} of {len(edits)} edits were caught, in {time.monotonic() - start:.0f} s.")
    for edit, outcome in zip(edits, outcomes, strict=True):
        if outcome != "caught":
            print(f"{outcome}  {edit}")
    return 0 if caught == len(edits) else 1


if __name__ == "__main__":
    sys.exit(main())
