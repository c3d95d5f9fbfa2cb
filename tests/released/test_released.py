"""What each release stored still opens, and the numbers that it answered stay.

Each folder was written by the commit that names it, and is never made again.
"""

import contextlib
import functools
import hashlib
import importlib
import inspect
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import transbound_generator as tg
import transbound_tables as tt
from transbound_tables.pacbayes.recheck import WithoutCeiling
from transbound_tables.query import closed_forms
from transbound_tables.query import table as tables
from transbound_tables.query.reader import read_table

HERE = Path(__file__).parent
PINNED = {path.parent.name: json.loads(path.read_text()) for path in HERE.glob("*/answers.json")}
CERTIFICATES = sorted(set(HERE.glob("*/*.json")) - set(HERE.glob("*/answers.json")))
DECIMAL = re.compile(r"\d+\.\d{4,}(?:e[-+]?\d+)?")


def arithmetic():
    """Tells apart machines whose logarithms and exponentials differ in the last bit."""
    x = np.arange(1, 20001) / 997
    values = [function(x) for function in (np.log, np.log1p, np.exp, np.expm1)]
    return hashlib.sha256(np.concatenate(values).tobytes()).hexdigest()


SAME_ARITHMETIC = {release: PINNED[release]["arithmetic"] == arithmetic() for release in PINNED}


def pinned(part):
    return [(release, key) for release in sorted(PINNED) for key in PINNED[release][part]]


@pytest.fixture
def enter(tmp_path, monkeypatch):
    return lambda release: monkeypatch.chdir(shutil.copytree(HERE / release, tmp_path / release))


class Upgraded:
    """The package, for a program that took the upgrade step: it passes divergence="dstar"."""

    def __getattr__(self, name):
        found = getattr(tt, name)
        parameter = inspect.isfunction(found) and inspect.signature(found).parameters.get(
            "divergence"
        )
        was_dstar = parameter and parameter.default == "auto"
        return functools.partial(found, divergence="dstar") if was_dstar else found


def upgraded(command):
    """Likewise for a command."""
    was_dstar = re.match(r"transbound (bound|plan) (?!.*--(divergence|error-rate))", command)
    return f"{command} --divergence dstar" if was_dstar else command


def namespace():
    x, labeled = np.arange(500) / 499, np.arange(250) * 7 % 500
    return {
        "tt": Upgraded(),
        "tg": tg,
        "inf": np.inf,
        "table": WithoutCeiling(*read_table(HERE / "b12f6c6" / "table.h5")),
        "own": lambda q, p: 2 * (q - p) ** 2,
        "voters": x[:, None] > [0.3, 0.5, 0.7],
        "labeled": labeled,
        "labels": x[labeled] > 0.5,
        "drawn": tt.draw_sample(500, 250, seed=1),
    }


def described(value):
    if hasattr(value, "to_dict"):
        return {"type": type(value).__name__, "fields": value.to_dict()}
    if isinstance(value, np.ndarray):
        return {"kind": value.dtype.kind, "shape": list(value.shape), "entries": value.tolist()}
    if isinstance(value, tuple):
        return {"type": type(value).__name__, "entries": list(map(described, value))}
    return {"type": type(value).__name__, "value": value}


def answer(call):
    try:
        return described(eval(call, namespace()))
    except (ValueError, TypeError) as error:
        return {"raises": type(error).__name__}


def output(command):
    """Its status, and its JSON or else the decimals that it prints."""
    program, *arguments = command.split()
    package = {"transbound": "transbound_tables", "transbound-gen": "transbound_generator"}[program]
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as printed:
        status = importlib.import_module(f"{package}._cli.program").main(arguments)
    text = printed.detach().getvalue().decode()
    found = json.loads(text) if "--json" in arguments else list(map(float, DECIMAL.findall(text)))
    return {"status": status, "output": found}


def assert_kept(now, then, exactly):
    """A record may gain keys and a newer version. All else stays, bit for bit where it can."""
    assert type(now) is type(then)
    if isinstance(then, dict):
        for key in then.keys() - {"schema_version"}:
            assert_kept(now[key], then[key], exactly)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_kept(*pair, exactly)
    elif isinstance(then, float) and not exactly:
        assert now == pytest.approx(then, rel=1e-8, abs=1e-12)
    else:
        assert repr(now) == repr(then)


@pytest.mark.parametrize(("release", "call"), pinned("calls"))
def test_call(release, call, enter, monkeypatch):
    enter(release)
    # Past the table, kl has become narrower, and the finite sum rounds in another way.
    monkeypatch.setattr(closed_forms, "_HUGE_N", np.inf)
    published = tt.Table.open()
    monkeypatch.setattr(tables, "_published", WithoutCeiling(published._content, published.digest))
    assert_kept(answer(call), PINNED[release]["calls"][call], SAME_ARITHMETIC[release])


@pytest.mark.parametrize(("release", "command"), pinned("commands"))
def test_command(release, command, enter):
    enter(release)
    assert_kept(
        output(upgraded(command)), PINNED[release]["commands"][command], SAME_ARITHMETIC[release]
    )


@pytest.mark.parametrize("path", CERTIFICATES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_saved_certificate_checks_and_a_tighter_one_does_not(path, enter):
    enter(path.parent.name)
    command = f"transbound check {path.name}" + " --table table.h5" * ("own_table" in path.name)
    assert output(command)["status"] == 0

    saved = json.loads(path.read_text())
    key = "vote_bound" if "vote_bound" in saved else "bound"
    shift = 1e-4 if saved.get("side") == "lower" else -1e-4
    Path(path.name).write_text(json.dumps(saved | {key: (np.array(saved[key]) + shift).tolist()}))
    assert output(command)["status"] == 1


def test_a_sample_file_with_skipped_rows_gives_the_same_bound(enter):
    enter("7d63396")
    found = output("transbound certify pool.csv --labels skipped.csv --skipped-as-errors --json")
    assert found["output"]["upper"] == json.loads(Path("sheet_skipped.json").read_text())["upper"]


def test_the_recipe_builds_the_same_table(enter):
    enter("b12f6c6")
    rebuilt = tg.build("recipe.toml", "again.h5", workers=1, progress=False)
    table = tt.Table.open("table.h5")
    if exactly := SAME_ARITHMETIC["b12f6c6"]:
        assert rebuilt.digest == table.digest
    m = list(range(1, 299))
    assert_kept(
        *(tt.log_complexity(m, 299, table=one).tolist() for one in (rebuilt, table)), exactly
    )
