PYTHON ?= python3
VENV ?= .venv

.PHONY: demo test lint benchmark

demo: $(VENV)/.installed
	$(VENV)/bin/brabo demo

test: $(VENV)/.installed-dev
	$(VENV)/bin/pytest -n auto --maxprocesses 4

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

benchmark:
	$(PYTHON) -m venv $(VENV)/peers
	$(VENV)/peers/bin/pip install --quiet -r benchmarks/requirements.txt .
	$(VENV)/peers/bin/python benchmarks/compare.py

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit("Brabo needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed
