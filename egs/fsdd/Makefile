# The Free Spoken Digit Dataset: 3,000 digits by six speakers, each of whom is the test set in turn.
#
#   make            the table of SYSTEMS, summed over the folds
#   make hmmlearn   the comparison with hmmlearn's GMMHMM
#
# A system is a family, or a family and a criterion. Each fold chooses its options on its own training speakers;
# see choose.py. Training is in memory, on one core.

SYSTEMS ?= $(foreach family,diag full discrete,$(family) $(family)_mmi $(family)_mce)
SPEAKERS ?= george jackson lucas nicolas theo yweweler
.DEFAULT_GOAL := all
include ../common.mk

CHOICES := $(EXP)/choices

.DELETE_ON_ERROR:
.PHONY: all hmmlearn
all: $(SYSTEMS:%=$(EXP)/%/hyp.txt)
	@$(DTK) tabulate $(EXP)/results.tsv $(foreach name,$(SYSTEMS),$(name)=$(EXP)/$(name))

hmmlearn: $(CHOICES)/diag.done
	@$(PYTHON) -c 'import hmmlearn' 2>/dev/null || $(PYTHON) -m pip install --quiet hmmlearn
	$(PYTHON) $(ROOT)/bench/hmmlearn_fsdd.py scp:$(DATA)/deltas.scp $(DATA) $(CHOICES) $(SPEAKERS)

$(DATA)/feats.scp: $(call setting,corpus,$(CORPUS_ARGUMENT)) | $(INSTALLED)
	$(PYTHON) prepare.py $(CORPUS_ARGUMENT) $(DATA)
	$(DTK) make-features $(CLUSTER) --sample-frequency=8000 $(DATA)

$(DATA)/deltas.scp: $(DATA)/feats.scp
	$(DTK) prepare-feats --utt2spk=$(DATA)/utt2spk scp:$< ark,scp:$(@:.scp=.ark),$@

$(CHOICES)/%.done: $(DATA)/deltas.scp choose.py
	$(PYTHON) choose.py $* scp:$< $(DATA) $(@D)
	@touch $@

# Keys start with their speaker. This splits the table $(2) into $(3).train and $(3).test, for the speaker $(1).
split = mkdir -p $(dir $(3)) && grep '^$(1)-' $(2) > $(3).test && grep -v '^$(1)-' $(2) > $(3).train

define fold
$(DATA)/$(1)/labels.train: $(DATA)/feats.scp
	@$$(call split,$(1),$(DATA)/text,$$(basename $$@))

$(DATA)/$(1)/diag.train $(DATA)/$(1)/full.train: $(DATA)/deltas.scp
	@$$(call split,$(1),$$<,$$(basename $$@))

$(DATA)/$(1)/discrete.train: $(DATA)/$(1)/diag.train
	$(DTK) train-codebook scp:$$< $$(@D)/codebook.mat
	$(DTK) quantise-feats $$(@D)/codebook.mat scp:$(DATA)/deltas.scp ark,scp:$$(@D)/discrete.ark,$$(@D)/discrete.scp
	@$$(call split,$(1),$$(@D)/discrete.scp,$$(basename $$@))
endef

# The speaker, the system, its family, and the folder that it starts from.
define system
$(EXP)/$(2)/$(1)/classes.json: $(DATA)/$(1)/$(3).train $(DATA)/$(1)/labels.train $(CHOICES)/$(3).done \
		$(4:%=%/classes.json)
	$(DTK) train-classifier --config=$(CHOICES)/$(1)/$(2).conf $(4:%=--init=%) \
		scp:$$< $(DATA)/$(1)/labels.train $$(@D)

$(EXP)/$(2)/$(1)/hyp.txt: $(EXP)/$(2)/$(1)/classes.json
	$(DTK) classify --labels=$(DATA)/text $$(@D) scp:$(DATA)/$(1)/$(3).test $$(@D)
endef

$(foreach speaker,$(SPEAKERS),$(eval $(call fold,$(speaker))) \
	$(foreach family,diag full discrete, \
		$(eval $(call system,$(speaker),$(family),$(family))) \
		$(foreach criterion,mmi mce, \
			$(eval $(call system,$(speaker),$(family)_$(criterion),$(family),$(EXP)/$(family)/$(speaker))))))

$(SYSTEMS:%=$(EXP)/%/hyp.txt): $(EXP)/%/hyp.txt: $(foreach speaker,$(SPEAKERS),$(EXP)/%/$(speaker)/hyp.txt) \
		$(call setting,speakers,$(SPEAKERS))
	@cat $(SPEAKERS:%=$(@D)/%/ref.txt) > $(@D)/ref.txt
	@cat $(SPEAKERS:%=$(@D)/%/hyp.txt) > $@
