# Your own recordings: make CORPUS=<a folder as align-corpus takes, or a Kaldi data folder> [LEXICON=<file>]
# It ends in $(EXP)/recogniser, for dtk transcribe.
SYSTEMS ?= mono tri sat sat_disc final
FINAL ?= $(lastword $(filter-out final,$(SYSTEMS)))
LM_OPTIONS ?= --order=2
$(if $(value CORPUS),,$(error say where the recordings are: make CORPUS=folder))
LEXICON_FILE = $(if $(value LEXICON),$(call quoted,$(call from_caller,$(value LEXICON))))
PREPARE = $(DTK) prepare-corpus $(CLUSTER) $(if $(LEXICON_FILE),--lexicon=$(LEXICON_FILE)) \
	$(CORPUS_ARGUMENT) $(DATA)/all && $(PYTHON) split.py $(DATA)
# A listing of the corpus, so that make notices a new or edited file.
PREPARE_INPUTS = $(call setting,corpus,$(shell ls -lLR --full-time $(CORPUS_ARGUMENT) $(LEXICON_FILE) | cksum))
include ../rules.mk

$(DATA)/train/feats.scp $(DATA)/test/feats.scp: $(DATA)/all/mfcc.conf
$(LANG_DIR)/words.txt: $(DATA)/all/lang.conf
$(DATA)/all/mfcc.conf $(DATA)/all/lang.conf: $(DATA)/lexicon.txt ;

all: $(EXP)/recogniser/recogniser.json
$(EXP)/recogniser/recogniser.json: $(EXP)/$(FINAL)/final.mdl $(TUNING)/$(FINAL)/held/score.json $(TEST_LM)
	$(DTK) make-recogniser --weights-from=$(word 2,$^) $(<D) $(TEST_LM) $(@D)
