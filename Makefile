PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
TORCH := torch==2.13.0
OLDEST := $(VENV)/oldest
OLDEST_TESTS := tests/cli/test_help.py tests/cli/test_feeding.py tests/cli/test_diff_command.py \
	tests/config tests/inputs tests/litert_api tests/runtime/test_threads.py

.PHONY: demo test test-oldest lint generate

demo: $(VENV)/.base
	$(BIN)/onert-core demo

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

# Checks the lower bounds in pyproject.toml. This second venv has no torch, so it is small.
test-oldest: $(VENV)/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(OLDEST)
	$(BIN)/uv pip install --quiet --python $(OLDEST) --resolution lowest-direct --editable ".[dev]"
	$(OLDEST)/bin/onert-core demo > /dev/null
	$(OLDEST)/bin/python -c "from onert_core.campaign import submit, workers"
	$(OLDEST)/bin/pytest --quiet $(OLDEST_TESTS)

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
