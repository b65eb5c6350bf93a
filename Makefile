.PHONY: demo install test lint bench
EXTRAS := dev
include egs/install.mk

demo:
	$(MAKE) -C egs/demo PWD="$(PWD)"

install: $(INSTALLED)

test: | $(INSTALLED)
	$(PYTHON) -m pytest -q

lint: | $(INSTALLED)
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m ruff check .
	$(PYTHON) -m mypy
	"$(VENV)/bin/lint-imports"

bench: | $(INSTALLED)
	$(PYTHON) -m bench
