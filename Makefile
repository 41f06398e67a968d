PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto --dist worksteal
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test test-slow test-thorough lint types bench system-tools

demo: .venv/with-nothing
	$(BIN)/rbfhil paper

test: .venv/with-test system-tools
	$(PYTEST) -m "not slow and not thorough"

# .tools goes last on the PATH, since conda-forge puts its own Python and make there too.
test-slow: MARKS = slow and not thorough
test-thorough: MARKS = thorough
test-slow test-thorough: .venv/with-test,ice40,gowin system-tools .tools/bin/verilator .tools/bin/yosys
	PATH="$$PATH:$(CURDIR)/.tools/bin" $(PYTEST) -m "$(MARKS)"

lint: types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy and import-linter cannot follow the mapping from folders to subpackages, so they read a copy
# in package form.
types: .venv/with-lint,test
	@tree=$$(mktemp -d) && trap 'rm -rf $$tree' EXIT && \
	cp -r app $$tree/rbfhil && cp -r model hdl sim boards $$tree/rbfhil && cd $$tree && \
	$(CURDIR)/$(BIN)/mypy --config-file $(CURDIR)/pyproject.toml \
		--cache-dir $(CURDIR)/.mypy_cache rbfhil && \
	$(CURDIR)/$(BIN)/lint-imports $(CURDIR)/pyproject.toml --no-cache

bench: .venv/with-bench system-tools .tools/bin/verilator
	PATH="$$PATH:$(CURDIR)/.tools/bin" $(BIN)/python bench/speed.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Each of these files records that rbfhil is installed with the extras in its name.
# Byte-compiling would be half of pip's time, mostly for modules that are never imported.
# Only a Python that may not keep its own byte code needs it done ahead, and then on every core.
.venv/with-%: pyproject.toml | $(BIN)/python
	PYTHONWARNINGS=ignore $(BIN)/pip install --quiet --no-compile --editable ".$(if $(filter nothing,$*),,[$*])"
	$(if $(PYTHONDONTWRITEBYTECODE),-@$(BIN)/python -m compileall -qq -j0 -x "/(tests|pip)/" .venv/lib)
	@touch $@

system-tools:
	@command -v iverilog >/dev/null && command -v c++ >/dev/null || { \
	echo "The tests need Icarus Verilog and a C++ compiler. Installing them from the system's packages."; \
	if command -v apt-get >/dev/null; then \
		$(SUDO) apt-get update && $(SUDO) apt-get install -y iverilog g++; \
	elif command -v dnf >/dev/null; then $(SUDO) dnf install -y iverilog gcc-c++; \
	elif command -v brew >/dev/null; then brew install icarus-verilog; \
	else echo "No apt-get, dnf or brew was found. Install them yourself."; exit 1; fi; }

# Installs the package $(1) from conda-forge, and makes .tools if it is not there yet.
define from-conda-forge
	@echo "Installing $(@F) from conda-forge into .tools."
	conda=$$(command -v micromamba || command -v mamba || command -v conda) || \
		{ echo "This needs micromamba, mamba or conda."; exit 1; }; \
	if [ -d .tools/conda-meta ]; then verb=install; else verb=create; fi; \
	$$conda $$verb --yes --quiet --prefix $(CURDIR)/.tools --channel conda-forge "$(1)"
endef

.tools/bin/verilator:
	$(call from-conda-forge,verilator>=5.036)

# The proofs need its ABC. It waits for Verilator, since two installs cannot share a prefix at once.
.tools/bin/yosys: | .tools/bin/verilator
	$(call from-conda-forge,yosys>=0.69)
