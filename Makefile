PYTHON ?= python3
FUZZ_SECONDS ?= 600
BIN := .venv/bin
IS_NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	"tron-env needs Python 3.11 or later, not %d.%d; name one, as in: make PYTHON=python3.11" % sys.version_info[:2])'

.PHONY: run test lint docs wheel fuzz soak bench

run: .venv/train  ## Learn from a teacher and from play, climb the ladder, and write runs/distil/report.html
	$(BIN)/tron train distil --resume --set workers=auto

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev
	$(BIN)/mkdocs build --strict --quiet

wheel: .venv/dev
	PYTHON=$(PYTHON) .ci/wheel

fuzz: .venv/dev
	FUZZ_SECONDS=$(FUZZ_SECONDS) $(BIN)/pytest -n 2 -rP tests/fuzz

soak: .venv/dev
	$(BIN)/python -m benchmarks.soak

bench: .venv/dev .venv/bench
	$(BIN)/python -m benchmarks $(BENCH)

# One marker for each extra that has been installed. A .venv whose Python is too old is replaced.
.venv/%: pyproject.toml constraints.txt
	@$(BIN)/python $(IS_NEW_ENOUGH) 2>/dev/null || { $(PYTHON) $(IS_NEW_ENOUGH) && $(PYTHON) -m venv --clear .venv; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]" --editable examples/pile-game
	touch $@
