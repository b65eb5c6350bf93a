# Installs dtk for a Makefile that includes this file. Make targets depend on `| $(INSTALLED)`.
#
#   in:  EXTRAS (such as `plot learn`), VENV (default: .venv in the checkout), PYTHON3 (makes the venv)
#   out: INSTALLED, and DTK and PYTHON, both quoted for the shell

ROOT := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))/..
PYTHON3 ?= python3

# Like the recipes' other paths, a relative VENV counts from where make was called. Sub-makes inherit it.
ifdef VENV
override VENV := $(if $(filter /%,$(VENV)),,$(PWD)/)$(VENV)
$(if $(word 2,$(VENV)),$(error make cannot use a VENV with a space in its path: $(VENV)))
else
VENV := $(ROOT)/.venv
endif

PYTHON := "$(abspath $(VENV))/bin/python"
DTK := "$(abspath $(VENV))/bin/dtk"

install_comma := ,
install_extras := $(subst $() ,$(install_comma),$(sort $(EXTRAS)))
INSTALLED := $(VENV)/.dtk-installed$(addprefix -,$(install_extras))

install_goal := $(.DEFAULT_GOAL)
$(INSTALLED): $(ROOT)/pyproject.toml
	@echo "Installing dtk into $(abspath $(VENV))"
	@test -x $(PYTHON) && $(PYTHON) -c 'import pip' 2>/dev/null || $(PYTHON3) -m venv "$(VENV)"
	@$(PYTHON) -m pip install --quiet --disable-pip-version-check --no-compile \
		--editable "$(abspath $(ROOT))$(if $(install_extras),[$(install_extras)])"
	@touch "$@" "$(VENV)/.dtk-installed"
.DEFAULT_GOAL := $(install_goal)
