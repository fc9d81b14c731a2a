PYTHON ?= python3
EXTRAS ?= test,lint
BIN = .venv/bin

.PHONY: demo test lint

demo: .venv/product
	$(BIN)/tallybayes fit examples/watermelon.csv -o melon.tally
	$(BIN)/tallybayes explain melon.tally examples/watermelon.csv --row 1

test: .venv/test
	$(BIN)/python -m pytest

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check src tests benchmarks examples
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS)]"
	touch $@
