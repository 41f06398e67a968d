PYTHON ?= python3
BIN := .venv/bin

.PHONY: types

# mypy cannot follow the mapping from folders to subpackages, so it reads a copy in package form.
types:
	@tree=$$(mktemp -d) && trap 'rm -rf $$tree' EXIT && \
	cp -r app $$tree/rbfhil && cp -r model hdl sim boards $$tree/rbfhil && cd $$tree && \
	$(CURDIR)/$(BIN)/mypy --config-file $(CURDIR)/pyproject.toml --cache-dir $(CURDIR)/.mypy_cache rbfhil
