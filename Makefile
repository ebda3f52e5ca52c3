# Each target sets up .venv by itself. For a GPU, add its extra: make demo EXTRA=cuda13
PYTHON ?= python3
EXTRA ?=
BIN := .venv/bin
WITH_EXTRA := $(if $(EXTRA),+$(EXTRA))
comma := ,

.PHONY: demo docs test benchmark clean

demo: .venv/has-demo$(WITH_EXTRA)
	$(BIN)/glimt demo

test: .venv/has-test$(WITH_EXTRA)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --maxprocesses 8

docs: .venv/has-docs
	$(BIN)/mkdocs build

benchmark: .venv/has-test$(WITH_EXTRA)
	$(BIN)/python -m benchmarks

clean:
	rm -rf .venv glimt-demo site

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$(subst +,$(comma),$*)]'
	touch $@
