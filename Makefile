PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-brian lint docs benchmark

demo: .venv/.core
	$(BIN)/triloop run acdc-learn

test: .venv/.test
	$(BIN)/pytest -n auto -m "not slow"

test-slow: .venv/.test
	$(BIN)/pytest -n auto -m slow

test-brian: .venv/.test
	$(BIN)/python tests/brian_suite.py

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports

docs: .venv/.docs
	$(BIN)/mkdocs build

benchmark: .venv/.benchmark
	$(BIN)/python benchmarks/ratios.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ .venv/.core
