# Each target sets up .venv first, if need be.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := $(shell find engine stream tools -type d -not -name __pycache__)

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/keepsight demo

# The tests start many processes, which share the cores and should not each compile their imports.
test: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 3 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# A strict editable install links file by file, which mypy can follow. It is renewed when a file is added.
.venv/installed: pyproject.toml $(SOURCES)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[test,lint]' --config-settings editable_mode=strict
	touch $@
