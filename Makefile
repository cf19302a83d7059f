PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test lint bench conformance chaos

install: .venv/.installed

.venv/.installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

.venv/.installed-dev: requirements-dev.txt .venv/.installed
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@

run: install
	$(BIN)/treadle serve --demo

test: .venv/.installed-dev
	$(BIN)/pytest -n 2 $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/treadle makemigrations --check --dry-run

bench: install
	$(BIN)/python -m benchmarks $(ARGS)
