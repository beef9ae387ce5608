PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
TORCH := torch==2.13.0

.PHONY: demo test lint generate

demo: $(VENV)/.base
	$(BIN)/onert-core demo

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: $(VENV)/.base
	$(BIN)/python scripts/generate.py

# On Linux a plain `torch` is a CUDA build of several GB, so the CPU build is asked for by name.
$(VENV)/.torch:
	$(PYTHON) -m venv $(VENV)
ifeq ($(shell uname -s),Linux)
	$(PIP) "$(TORCH)+cpu" 2>/dev/null || \
		$(PIP) "$(TORCH)+cpu" --index-url https://download.pytorch.org/whl/cpu
else
	$(PIP) "$(TORCH)"
endif
	touch $@

$(VENV)/.base: $(VENV)/.torch pyproject.toml
	$(PIP) --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.torch pyproject.toml
	$(PIP) --editable ".[dev]"
	touch $@ $(VENV)/.base
