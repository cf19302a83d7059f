PYTHON ?= python3
BIN := .venv/bin
FUZZ_SECONDS ?= 60

.PHONY: install run test lint bench conformance chaos fuzz

install: .venv/.installed

.venv/.installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

.venv/.installed-%: requirements-%.txt .venv/.installed
	$(BIN)/pip install --quiet -r $<
	touch $@

run: install
	$(BIN)/treadle serve --demo $(ARGS)

# Four workers even on two cores, since the tests that run servers spend much of their time waiting.
test: .venv/.installed-dev
	$(BIN)/pytest -n 4 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/treadle makemigrations --check --dry-run

bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

conformance: install
	$(BIN)/python -m benchmarks.conformance $(ARGS)

chaos: install
	$(BIN)/python -m benchmarks.chaos $(ARGS)

fuzz: .venv/.installed-fuzz
	for target in expression constraint resource host_pattern array moment batch_script \
			duration workload_log slurm_conf scontrol sinfo sacct; do \
		$(BIN)/python -m tests.fuzz $$target -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
			-print_funcs=0 -print_final_stats=1 $(ARGS) || exit; \
	done
