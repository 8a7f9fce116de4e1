PYTHON ?= python3
BIN := .venv/bin
# pip compiles what it installs, but not an editable checkout.
COMPILE := $(BIN)/python -m compileall -q cmlang

.PHONY: demo test lint bench

demo: .venv/.product
	@$(BIN)/cm run models/qs/plan.cm

test: .venv/.test
	$(BIN)/pytest -q -n auto

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.product .venv-fcmpy/.ready
	$(BIN)/pip install -q -e ".[bench]"
	$(COMPILE)
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	$(COMPILE)
	@touch $@

.venv/.test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[test]"
	$(COMPILE)
	@touch $@

.venv/.lint: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[test,lint]"
	@touch $@

# FCMpy needs old libraries, and so Python 3.11 and an environment of its own.
.venv-fcmpy/.ready:
	python3.11 -m venv .venv-fcmpy
	.venv-fcmpy/bin/pip install -q numpy==1.26.4 pandas==1.5.3 scipy scikit-fuzzy==0.5.0 networkx packaging tqdm openpyxl xlrd
	.venv-fcmpy/bin/pip install -q --no-deps fcmpy==0.0.21
	@touch $@
