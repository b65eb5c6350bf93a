# Gales's example of generative kernels: AAAA and BBBB against AABB and BBAA. It needs no corpus.
.DEFAULT_GOAL := all
include ../common.mk

.PHONY: all
all: | $(INSTALLED)
	@$(PYTHON) toy.py $(EXP)
