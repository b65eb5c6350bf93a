# A small synthetic corpus, which needs no download.
SYSTEMS ?= mono mono_mmi tri tri_disc
SPEAKERS ?= 36
NOTICE = This corpus is synthetic: formant-synthesised words in noise. Its figures say nothing about real speech.
PREPARE = $(PYTHON) prepare.py --speakers=$(SPEAKERS) $(EXP)/corpus $(DATA)
LM_OPTIONS = --order=1
HELD_SHARE = 0.2
include ../rules.mk
