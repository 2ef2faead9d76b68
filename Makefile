PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock

.PHONY: install demo test lint bench chaos messages

install: .venv/installed

demo: install
	$(BIN)/carimbo demo $(ARGS)

test: .venv/installed-test
	$(BIN)/pytest --numprocesses auto --dist loadfile $(ARGS)

lint: .venv/installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

bench: .venv/installed-test
	.ci/with-postgres $(BIN)/python -m benchmarks $(ARGS)

chaos: .venv/installed-test
	.ci/with-postgres $(BIN)/python -m chaos $(ARGS)

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(PIP) --editable '.[$*]'
	touch $@

messages: .venv/installed-test  # prints the entries that translations/*.po still lack
	$(BIN)/python translations/catalogue.py
