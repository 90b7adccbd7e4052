PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
DEMO := $(BIN)/bothways run promptfoo:examples/demo/results.json --judge python:examples/demo/judges.py

.PHONY: demo test lint docs

# The first judge must be caught (exit 1), and the second must pass.
demo: $(VENV)/installed
	$(DEMO):leans_on_position --out out/leans_on_position; test $$? -eq 1
	$(DEMO):checks_facts --out out/checks_facts

test: $(VENV)/installed-dev
	$(BIN)/python tests/promptfoo/install.py
	$(BIN)/python tests/langfuse/install.py
	$(BIN)/pytest -n auto --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed
	$(BIN)/python docs/generate.py
	$(BIN)/python -m bothways.report.schema > docs/bias_report.schema.json

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@ $(VENV)/installed
