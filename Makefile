PYTHON ?= python3
BIN := .venv/bin

.PHONY: install test demo

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt torch
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

demo: install
	$(BIN)/entails audit examples/captions.csv --all
	$(BIN)/entails audit examples/captions.csv --all -o build/audit.html
	@echo "Open build/audit.html in a browser."
