# Each target sets up .venv by itself. For a GPU, add its extra: make demo EXTRA=cuda13
PYTHON ?= python3
EXTRA ?=
BIN := .venv/bin
WITH_EXTRA := $(if $(EXTRA),+$(EXTRA))
comma := ,

.PHONY: demo docs test test-windows test-arm test-installs benchmark clean

demo: .venv/has-demo$(WITH_EXTRA)
	$(BIN)/glimt demo

test: .venv/has-test$(WITH_EXTRA)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --maxprocesses 8

# Under Wine and under qemu. docs/install.md lists what they need.
test-windows test-arm: test-%: .venv/has-test
	$(BIN)/python -m tests.platforms.compare $*

test-installs: .venv/has-test
	$(BIN)/python -m tests.platforms.compare wheel --python $(PYTHON)
	$(BIN)/python -m tests.platforms.compare git --python $(PYTHON)

docs: .venv/has-docs
	$(BIN)/mkdocs build

benchmark: .venv/has-test$(WITH_EXTRA)
	$(BIN)/python -m benchmarks

clean:
	rm -rf .venv build glimt-demo site

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# A folder for GLIMT_TEST_COLMAP3. This pycolmap has wheels up to Python 3.12.
.venv/colmap3: | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --target $@ pycolmap==3.11.1

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$(subst +,$(comma),$*)]'
	touch $@
