# Carnegie Mellon's AN4: 42 minutes of spelled letters, numbers and commands.
SYSTEMS ?= mono $(addprefix mono_,mmi bmmi mce sentence mwe mpe mpfe smbr) tri tri_disc sat sat_disc final
FINAL = sat_disc
PREPARE = $(PYTHON) prepare.py $(CORPUS_ARGUMENT) $(DATA)
TWO_AT_ONCE = true
HELD_SHARE = 0.2
include ../rules.mk
include optimisers.mk
include loglinear.mk
