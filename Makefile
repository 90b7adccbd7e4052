PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
DEMO := $(BIN)/bothways run promptfoo:examples/demo/results.json --judge python:examples/demo/judges.py

.PHONY: demo test lint docs

# The first judge must pass, the second must be caught (exit 1), and labels must then settle its run.
# The store starts empty each time, since it would keep those labels.
demo: export BOTHWAYS_HOME = out/demo-store
demo: $(VENV)/installed
	rm -rf out/demo-store out/review.csv
	$(DEMO):checks_facts --out out/checks_facts
	$(DEMO):leans_on_position --out out/leans_on_position; test $$? -eq 1
	$(BIN)/bothways review --settle --export out/review.csv
	$(BIN)/python examples/demo/fill_sheet.py out/review.csv 40
	$(BIN)/bothways review --import out/review.csv --reviewer stand-in
	$(BIN)/bothways report --out out/settled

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
