PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint mutate benchmarks table docs pictures frameworks

demo: .venv/generator.stamp
	mkdir -p build
	$(BIN)/transbound-gen build --max-N 2000 --out build/demo.h5 --overwrite
	$(BIN)/transbound lookup --m 172 --N 1728 --table build/demo.h5
	$(BIN)/python examples/paper_table.py

test: .venv/dev.stamp
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m "not slow"

test-slow: .venv/dev.stamp
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m slow

mutate: .venv/dev.stamp
	$(BIN)/python tests/mutations/run.py --jobs 2 $(ONLY)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/dev.stamp
	$(BIN)/python -m benchmarks $(ONLY)

docs: .venv/dev.stamp
	$(BIN)/mkdocs build --strict --site-dir build/site

pictures: .venv/dev.stamp
	$(BIN)/python docs/images/redraw.py

# Tests of the adapters skip without these.
frameworks: .venv/dev.stamp
	$(BIN)/python -m pip install --quiet --disable-pip-version-check torch==2.13.0 jax

# Rebuilds the published table beside the committed one, and fails unless the two are the same.
table: .venv/generator.stamp
	cd tables && sha256sum --check transbound.h5.sha256
	$(BIN)/transbound-gen build --recipe tables/recipe.toml --out build/transbound.h5 --overwrite
	$(BIN)/transbound-gen verify build/transbound.h5 --against tables/transbound.h5 --tolerance 0

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
