"""Recipes, and the blocks that they are cut into."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import ROOT
from transbound_generator import Recipe
from transbound_generator._store.blocks import Plan
from transbound_tables.query import format as _format

PUBLISHED = ROOT / "tables" / "recipe.toml"
labels = st.text(min_size=1, max_size=30).filter(lambda text: text.strip() and text.isprintable())


@given(name=labels, max_N=st.integers(1, 10**11), tolerance=st.floats(1e-6, 0.05))
@pytest.mark.slow
def test_the_embedded_text_gives_the_same_recipe(name, max_N, tolerance):
    recipe = Recipe(max_N, name=f'"\\{name}', tolerance=tolerance, points=[(3, 10**12)])
    assert Recipe.from_toml(recipe.to_toml()) == recipe


def test_equal_recipes_have_one_text():
    written = "max_N = 1e3\ndivergences = ['kl', 'dstar']\npoints = [[9, 20], [3, 30], [9, 20.0]]"
    recipe = Recipe(np.int32(1000), points=np.array([[3, 30], [9, 20]]))
    assert Recipe.from_toml(written).to_toml() == recipe.to_toml()
    assert recipe.points == ((9, 20), (3, 30))
    assert dataclasses.replace(recipe, max_N=500).max_N == 500


def test_defaults():
    assert (Recipe(2000).name, Recipe(2000).dense_N, Recipe(7).dense_N) == ("custom", 200, 7)


def test_the_largest_recipe_fits_in_a_table():
    points = [(10**15 - k, 10**15) for k in range(_format.MOST_POINTS)]
    text = Recipe(10**11, divergences=["dstar"], points=points).to_toml()
    assert len(text.encode()) <= _format.LONGEST_TEXT
    with pytest.raises(ValueError, match="at most 100,000 pairs"):
        Recipe(10, divergences=["dstar"], points=[*points, (1, 1)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_n = 5", "unknown key 'max_n'; did you mean max_N?"),
        ("max_N = 5\n[slurm]", "unknown key 'slurm'; the keys are name, version, max_N"),
        ("name = 'x'", "the key max_N is missing"),
        ("max_N = ", "not valid TOML"),
        ("max_N = 0", "max_N must be a whole number from 1 to 100,000,000,000; got 0"),
        ("max_N = 1e12", "max_N must be"),
        ("max_N = 2.5", "got 2.5"),
        ("max_N = nan", "got nan"),
        ("max_N = true", "got True"),
        ("max_N = '5'", "got '5'"),
        ("max_N = 5\ndense_N = 6", "dense_N must be a whole number from 1 to 5; got 6"),
        ("max_N = 5\nversion = 1.0", "version must be one line of text, in quotes; got 1.0"),
        ('max_N = 5\nname = "a\\nb"', "name must be one line of text"),
        ("max_N = 5\nnodes_per_octave = 10", "nodes_per_octave must be one of"),
        ("max_N = 5\ntolerance = 0", "tolerance must be a number of nats from 1e-06 to 0.05"),
        ("max_N = 5\ndivergences = 'kl'", "divergences must be a list"),
        ("max_N = 5\ndivergences = []", "divergences must be a list"),
        ("max_N = 5\ndivergences = ['chi2']", "got ['chi2']"),
        ("max_N = 5\npoints = [1, 2]", "points[0] must be a pair [m, N]; got 1"),
        ("max_N = 5\npoints = [[1, 2], [4, 3]]", "m of points[1] must be a whole number from 1 to"),
        ("max_N = 5\npoints = [[1, 2e12]]", "N of points[0] must be"),
    ],
)
def test_a_wrong_key_or_value_is_named(tmp_path, text, message):
    path = tmp_path / "recipe.toml"
    path.write_text(text)
    with pytest.raises(ValueError, match=r"recipe\.toml: ") as caught:
        Recipe.load(path)
    assert message in str(caught.value)


@pytest.mark.parametrize("block_seconds", [None, 0.01])
@pytest.mark.parametrize(
    "recipe",
    [Recipe(1), Recipe(201), Recipe(10**4, points=[(m, 10**9) for m in range(1, 10**6, 999)])],
    ids=["one value", "one N of cells", "points"],
)
def test_blocks_cover_everything_once(recipe, block_seconds):
    plan = Plan(recipe, block_seconds)
    assert plan.count == len({block.name for block in plan})
    for divergence in recipe.divergences:
        needed = {
            "cells": recipe.grid.used_cells(divergence),
            "dense": np.ones((recipe.dense_N, 1), bool),
            "points": np.ones((len(recipe.points), 1), bool),
        }
        for part, marks in needed.items():
            covered = np.zeros(marks.shape, int)
            for block in plan:
                if (block.divergence, block.part) == (divergence, part):
                    covered[np.ix_(block.rows, block.columns)] += 1
            assert (covered[marks] == 1).all()


def test_the_published_blocks_are_balanced_by_cost_and_not_by_area():
    plan = Plan(Recipe.load(PUBLISHED))
    seconds = np.array([block.seconds for block in plan])
    areas = [len(block.rows) * len(block.columns) for block in plan if block.part == "cells"]
    assert plan.count > 2000
    assert seconds.max() < 2 * seconds.mean()
    assert max(areas) > 100 * min(areas)
