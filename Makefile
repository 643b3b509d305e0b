PYTHON ?= python3
VENV ?= .venv
DEVICE ?= cuda
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: repro test lint pytest install params docs gpu

repro: install
	rankgan run --jobs 2

test: lint pytest

lint: install
	ruff check .
	ruff format --check .
	mypy
	lint-imports

# Three workers on two cores, since many tests wait for Slurm or for DVC's queue.
pytest: install
	pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

install: $(VENV)/.installed

# After changing a default in a settings class.
params: install
	python -m rankgan.project.defaults

# After changing a publication or a benchmark's record.
docs: install
	python -m docs.tables

$(VENV)/.installed: pyproject.toml constraints.txt
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# In the Python that is already there, which needs no DVC. Call it until the record is whole.
gpu:
	$(PYTHON) -m benchmarks.record --device $(DEVICE) --output benchmarks/results/$(DEVICE).json
