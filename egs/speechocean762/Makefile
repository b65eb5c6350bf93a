# speechocean762: 2.9 hours of English sentences read by Mandarin-speaking children and adults.
SYSTEMS ?= mono tri tri_disc sat sat_disc final
FINAL = prons
PARENT.prons = sat_disc
PERTURBED = tri_disc sat sat_disc
PREPARE = $(PYTHON) prepare.py $(CORPUS_ARGUMENT) $(DATA)
LM_OPTIONS = --order=2 --interpolate=false
HELD_SHARE = 0.15
include ../rules.mk
