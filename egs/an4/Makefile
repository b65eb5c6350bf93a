# Carnegie Mellon's AN4: 42 minutes of spelled letters, numbers and commands.
SYSTEMS ?= mono mono_mmi tri tri_disc lda sat sat_disc
PREPARE = $(PYTHON) prepare.py $(CORPUS_ARGUMENT) $(DATA)
HELD_SHARE = 0.2
include ../rules.mk
include optimisers.mk
include loglinear.mk
