"""An extension computes only what is new, and is the table that a fresh build would give."""

import copy
import dataclasses
import functools
import itertools
import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import transbound_tables as tt
from conftest import ROOT
from small_table import SMALL_TABLE, write_table
from transbound_generator import Recipe, build
from transbound_generator._cli.program import main
from transbound_generator._proof import values
from transbound_generator._run import task
from transbound_generator._store.assembly import assemble
from transbound_generator._store.blocks import Plan
from transbound_generator._store.extension import Base
from transbound_generator._store.shards import claim, folder_for
from transbound_tables.query import reader
from transbound_tables.query.format import dense_index

POINTS = [(5, 70), (9, 300), (3, 900)]
OLD = Recipe(37, dense_N=8, nodes_per_octave=4, tolerance=0.01, points=POINTS)
PUBLISHED_RECIPE = ROOT / "tables" / "recipe.toml"


def compute(plan, out, blocks=None):
    """Leave the shards of a build by `out`, without Dask."""
    origin = task.origin_of(plan)
    with claim(out, origin) as shards:
        for block in itertools.islice(plan, blocks):
            shards.save(block.name, task.compute(task.request_for(block, plan, origin)))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The table of a recipe, or of some keys added to a table."""

    def table_of(plan):
        compute(plan, out := tmp_path_factory.mktemp("made") / "table.h5")
        with claim(out, task.origin_of(plan)) as shards:
            return tt.Table.open(write_table(out, assemble(plan, shards)))

    fresh = functools.cache(lambda recipe: table_of(Plan(recipe)))

    def made(recipe, extend=None, block_seconds=0.01):
        if extend is None:
            return fresh(recipe)
        base = Base(extend)
        return table_of(Plan(base.extended(recipe, "keys"), block_seconds, base))

    return made


@pytest.fixture
def altered(tmp_path):
    def altered(table, change=lambda sheets: None, **texts):
        content = copy.deepcopy(table._content)
        change(content.sheets)
        content = content._replace(provenance=content.provenance._replace(**texts))
        return tt.Table.open(write_table(tmp_path / "altered.h5", content))

    return altered


@pytest.mark.parametrize("block_seconds", [0.01, 30], ids=["small blocks", "one block"])
@pytest.mark.parametrize(
    ("old", "keys", "result"),
    [
        ({}, {}, {}),
        ({}, {"max_N": 38}, {"max_N": 38}),  # within the old last cells
        ({}, {"max_N": 70}, {"max_N": 70}),
        ({"max_N": 32}, {"max_N": 64}, {"max_N": 64}),
        ({}, {"dense_N": 22}, {"dense_N": 22}),  # which leaves old cells unused
        ({}, {"dense_N": 37}, {"dense_N": 37}),
        ({"max_N": 8}, {"max_N": 20}, {"max_N": 20, "dense_N": 20}),
        ({"max_N": 8}, {"max_N": 20, "dense_N": 8}, {"max_N": 20}),
        ({}, {"points": [(2, 5), (9, 300), (8, 300)]}, {"points": [*POINTS, (2, 5), (8, 300)]}),
        ({"divergences": ["kl"]}, {"divergences": ["dstar"]}, {"divergences": ["dstar", "kl"]}),
        ({"divergences": ["dstar"]}, {"max_N": 50}, {"max_N": 50}),
        ({}, {"tolerance": 0.001}, {"tolerance": 0.001}),
        ({}, {"nodes_per_octave": 8}, {"nodes_per_octave": 8}),
        ({}, {"max_N": 5, "dense_N": 2, "tolerance": 0.05, "divergences": ["kl"]}, {}),
        ({"nodes_per_octave": 8}, {"nodes_per_octave": 4}, {}),
    ],
    ids=str,
)
def test_an_extension_is_a_fresh_build_of_its_recipe(made, old, keys, result, block_seconds):
    recipe = dataclasses.replace(OLD, **old | result)
    extension = made(keys, made(dataclasses.replace(OLD, **old)), block_seconds)
    assert Recipe.from_toml(extension.info()["recipe"]) == recipe
    fresh = made(recipe)
    assert extension.digest == fresh.digest
    for divergence, slack in fresh.info()["worst_slack"].items():
        found = extension.info()["worst_slack"][divergence]
        assert found >= slack if "dense_N" in keys else found == slack


@pytest.mark.slow
def test_margins_of_another_tolerance_are_not_inherited(made):
    loose = Recipe(700, dense_N=2, nodes_per_octave=4, tolerance=0.05, divergences=["dstar"])
    old, fresh = made(loose), made(dataclasses.replace(loose, tolerance=0.005))
    assert made({"tolerance": 0.005}, old).digest == fresh.digest != old.digest


@pytest.mark.slow
def test_a_table_of_the_first_release_extends_to_a_fresh_build(made):
    extension = made({"max_N": 3700, "points": [(40, 10**6)]}, SMALL_TABLE, None)
    fresh = made(Recipe.from_toml(extension.info()["recipe"]))
    # Not the digest: another machine built the fixture, and may round otherwise.
    for divergence, sheet in fresh._content.sheets.items():
        for ours, theirs in zip(extension._content.sheets[divergence], sheet, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-6)


def test_only_what_is_new_is_computed(made, monkeypatch):
    old, calls = made(OLD), Counter()
    for name in ("stored_value", "cell_margin"):
        real = getattr(values, name)
        monkeypatch.setattr(values, name, lambda *a, f=real, n=name: calls.update([n]) or f(*a))
    keys = {"max_N": 70, "dense_N": 9, "points": [(2, 5), (9, 300), (8, 300), (1, 1000)]}
    grid = made(keys, old, block_seconds=30)._content.grid
    new_cells = 0
    for divergence in OLD.divergences:
        before = set(map(tuple, np.argwhere(OLD.grid.used_cells(divergence))))
        new_cells += len(set(map(tuple, np.argwhere(grid.used_cells(divergence)))) - before)
    assert calls == {"stored_value": 2 * (9 + 3), "cell_margin": new_cells}


@pytest.mark.parametrize("shift", [2.0**-32, -(2.0**-32)], ids=["raised", "lowered"])
def test_a_shared_corner_keeps_the_larger_value(made, altered, shift):
    """As if a machine that rounds otherwise had built the old table."""

    def other_machine(sheets):
        sheets["dstar"].nodes[1:] += shift

    old = altered(made(dataclasses.replace(OLD, divergences=["dstar"])), other_machine)
    new = made({"max_N": 70}, old)
    fresh = made(Recipe.from_toml(new.info()["recipe"]))
    before, after, exact = (table._content.sheets["dstar"] for table in (old, new, fresh))
    inherited = np.full_like(after.margins, np.nan)
    inherited[: len(before.margins), : len(before.margins)] = before.margins
    cells = np.argwhere(~np.isnan(after.margins))
    assert 0 < np.isnan(inherited[tuple(cells.T)]).sum() < len(cells)
    for i, j in cells:
        proved_with = exact if np.isnan(inherited[i, j]) else before
        assert after.margins[i, j] == proved_with.margins[i, j]
        assert (after.nodes[i : i + 2, j : j + 2] >= proved_with.nodes[i : i + 2, j : j + 2]).all()


@pytest.mark.slow
@pytest.mark.parametrize("part", [None, "dense", "nodes", "point_values"])
def test_the_audit_passes_an_extension_unless_it_inherits_a_low_value(
    made, altered, tmp_path, capsys, part
):
    def lower(sheets):
        if part:
            index = {"dense": dense_index(3, 7), "nodes": (5, 12), "point_values": 1}[part]
            getattr(sheets["kl"], part)[index] -= 1e-6

    new = made({"max_N": 70, "points": [(4, 80)]}, altered(made(OLD), lower))
    path = write_table(tmp_path / "new.h5", new._content)
    assert main(["verify", str(path), "--json", "--quiet"]) == bool(part)
    report = json.loads(capsys.readouterr().out)
    assert report["checked"] == 2 * (70 * 71 // 2 + 4)
    assert bool(report["below_truth"]) == bool(part)


def test_the_provenance_names_every_ancestor_and_stays_a_recipe(made, altered):
    software = json.dumps({"transbound-tables": "1.1.0", "numba": "0.1"})
    first = altered(made(OLD), name='"Zoë"\nmax_N = 1', version="7", software=software)
    second = made({"max_N": 38, "name": "mine", "version": "2"}, first)
    third = made({"max_N": 50}, second)
    nearest, oldest, *rest = third.info()["recipe"].splitlines()
    assert nearest.startswith(f'# extends "mine", version "2", sha256 {second.digest}, ')
    assert oldest.endswith(f'"7", sha256 {first.digest}, built by transbound-tables 1.1.0')
    assert rest == dataclasses.replace(OLD, max_N=50).to_toml().splitlines()
    assert (third.name, third.version) == ("custom", "1")
    assert third.info()["software"]["numba"].startswith("0.1, ")


def test_an_ancestor_that_poses_as_the_published_table_is_named_so(made, altered):
    impostor = altered(made(OLD), name=reader.NAME, version=reader.VERSION)
    assert "not the published table" in made({}, impostor).info()["recipe"]
    assert "not the published table" not in Base("published").lineage()


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"software": '{"transbound-tables": "99.0"}'}, "built by transbound-tables '99.0'"),
        ({"software": "{}"}, "built by transbound-tables None"),
        ({"software": "[]"}, "provenance is unreadable"),
        ({"worst_slack": "{}"}, "provenance is unreadable"),
        ({"recipe": "by hand"}, "provenance is unreadable"),
        *(
            ({"recipe": dataclasses.replace(OLD, **keys).to_toml()}, "not hold what its recipe")
            for keys in (
                {"nodes_per_octave": 8},
                {"points": [(5, 70), (10, 300), (3, 900)]},
                {"divergences": ["kl"]},
            )
        ),
    ],
)
def test_a_table_whose_proofs_are_unknown_is_refused(made, altered, texts, message):
    with pytest.raises(ValueError, match=f"cannot extend <Table .*{message}"):
        Base(altered(made(OLD), **texts))


def test_a_point_that_the_new_divergence_cannot_reach_is_refused(made):
    old = made(Recipe(3, divergences=["dstar"], points=[(2, 10**13)]))
    with pytest.raises(ValueError, match=r"with the table that it extends: N of points\[0\]"):
        made({"divergences": ["kl"]}, old)


def test_the_shards_of_an_extension_serve_no_other_table(made, altered, tmp_path):
    old = made(OLD)
    recipe, out = dataclasses.replace(OLD, max_N=70), tmp_path / "new.h5"
    compute(Plan(recipe, None, Base(old)), out)
    for other in (None, made(dataclasses.replace(OLD, max_N=50))):
        with pytest.raises(ValueError, match="holds shards of another recipe"):
            build(recipe, out, extend=other, progress=False)
    assert build(recipe, out, extend=old, progress=False).digest == made(recipe).digest


def test_a_dry_run_prices_only_what_is_left(tmp_path, capsys):
    def left(*options):
        assert main(["build", "--dry-run", *map(str, options)]) == 0
        found = re.search(r"blocks: (.*)\ntime: +about (\S+) core", capsys.readouterr().out)
        return found[1], float(found[2])

    assert left("--extend=published") == ("0", 0)
    whole = left("--recipe", PUBLISHED_RECIPE)[1]
    assert 0 < left("--extend=published", "--max-N=1.1e9")[1] < whole / 10

    out, plan = tmp_path / "t.h5", Plan(Recipe(30, dense_N=8, divergences=["dstar"]), 0.002)
    options = "--max-N=30", "--dense-N=8", "--divergences=dstar", "--block-seconds=0.002"
    blocks, hours = left(*options, "--out", out)
    assert blocks == str(plan.count)
    compute(plan, out, blocks=plan.count // 2 + 1)
    damaged = next(folder_for(out).iterdir())
    damaged.write_bytes(b"")
    blocks, rest = left(*options, "--out", out)
    assert blocks == f"{plan.count - plan.count // 2} left of {plan.count}"
    assert rest == pytest.approx(hours / 2, rel=0.3)
    assert left(*options, "--out", out, "--restart")[1] == hours
    assert damaged.exists()


@pytest.mark.slow
def test_points_added_to_the_published_table_leave_its_answers(tmp_path):
    points, out = [(50_000, 14 * 10**6), (900, 3 * 10**10)], tmp_path / "mine.h5"
    table = build(Recipe(1, points=points), out, extend="published", workers=1, progress=False)
    random = np.random.default_rng(0)
    N = np.append(500, 10 ** random.uniform(0, 10, 10_000)).astype(np.int64)
    m = np.append(250, N[1:] ** random.uniform(size=10_000)).astype(np.int64)
    for divergence in ("dstar", "kl"):
        ours = tt.log_complexity(m, N, divergence=divergence, table=table)
        assert (ours == tt.log_complexity(m, N, divergence=divergence)).all()
        found = tt.lookup(*np.transpose(points), divergence=divergence, table=table)
        assert list(found.source) == ["exact", "exact"]
    assert reader.DIGEST in table.info()["recipe"]


@pytest.mark.parametrize(
    "options",
    [
        ["--recipe", PUBLISHED_RECIPE, "--max-N=20"],
        ["--recipe", PUBLISHED_RECIPE, "--points=1/2", "--dry-run"],
        ["--extend=published", "--points=1/2", "--name= Transbound", "--version=1.0.0"],
    ],
)
def test_the_published_name_on_another_recipe_is_refused_at_once(
    tmp_path, capsys, monkeypatch, options
):
    monkeypatch.setattr("transbound_generator._cli.build._silence_dask", lambda: None)
    assert main(["build", "--dense-N=20", *map(str, options), f"--out={tmp_path}/t.h5"]) == 1
    assert "choose another --name or --version" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_a_list_option_given_twice_keeps_both(capsys):
    twice = ["--points=1/50", "--points=2/50", "--divergences=kl", "--divergences=dstar"]
    assert main(["build", "--max-N=20", *twice, "--dry-run"]) == 0
    assert "dstar and kl for N <= 20, and 2 extra points" in capsys.readouterr().out


@pytest.mark.slow
def test_the_published_name_is_written_only_on_the_published_digest(tmp_path, altered):
    def last_bit(sheets):
        sheets["kl"].dense[1] += 2.0**-32

    same = build(PUBLISHED_RECIPE, tmp_path / "same.h5", extend="published", progress=False)
    assert (same.name, same.version, same.digest) == (reader.NAME, reader.VERSION, reader.DIGEST)
    rebuilt = altered(tt.Table.open(), last_bit)
    with pytest.raises(ValueError, match="differs from it, if only in last bits"):
        build(PUBLISHED_RECIPE, tmp_path / "other.h5", extend=rebuilt, progress=False)
    assert not (tmp_path / "other.h5").exists()


def test_finished_blocks_serve_under_another_name_and_version(tmp_path, monkeypatch):
    monkeypatch.setattr("transbound_generator._cli.build._silence_dask", lambda: None)
    monkeypatch.setattr("transbound_generator._run.local.local_cluster", pytest.fail)
    compute(Plan(Recipe(9)), out := tmp_path / "t.h5")
    assert main(["build", "--max-N=9", "--name=transbound", "--version=2.1", f"--out={out}"]) == 0
    assert (tt.Table.open(out).name, tt.Table.open(out).version) == ("transbound", "2.1")


@pytest.mark.slow
@pytest.mark.parametrize("fault", [None, "file", "value"])
def test_make_table_compares_with_what_is_committed(made, altered, tmp_path, fault):
    def last_bit(sheets):
        sheets["kl"].dense[1] += 2.0**-32 * (fault == "value")

    (tables := tmp_path / "tables").mkdir()
    shutil.copy(ROOT / "Makefile", tmp_path)
    (tables / "recipe.toml").write_text(OLD.to_toml())
    table = write_table(tables / "transbound.h5", altered(made(OLD), last_bit)._content)
    checksum = subprocess.check_output(["sha256sum", table.name], cwd=tables)
    (tables / "transbound.h5.sha256").write_bytes(checksum)
    if fault == "file":
        write_table(table, altered(made(OLD), name="other")._content)
    before = {path: path.read_bytes() for path in tables.iterdir()}
    make = ["make", "table", f"BIN={Path(sys.executable).parent}", "-o", ".venv/generator.stamp"]
    done = subprocess.run(make, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode != 0, "FAILED" in done.stdout) == (bool(fault), bool(fault))
    assert {path: path.read_bytes() for path in tables.iterdir()} == before
