PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-slow test-lowest test-newest lint

demo: .venv/with-traitnet
	$(BIN)/traitnet demo

test: .venv/with-test
	$(BIN)/pytest -n auto

test-slow: .venv/with-test
	$(BIN)/pytest -m slow

test-lowest test-newest: .venv/with-versions
	PYTHON=$(PYTHON) .ci/other-versions $(@:test-%=%) -n auto

lint: .venv/with-test .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/import-circles

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-traitnet: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	touch $@
