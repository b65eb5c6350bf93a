# The Free Spoken Digit Dataset: 3,000 digits by six speakers, each of whom is the test set in turn.
#
#   make            the table of SYSTEMS, summed over the folds
#   make hmmlearn   the comparison with hmmlearn's GMMHMM
#
# A system is a family, or a family and a criterion. Each fold chooses its options on its own training speakers;
# see choose.py.

SYSTEMS ?= $(foreach family,diag full discrete,$(family) $(family)_mmi $(family)_mce)
SPEAKERS ?= george jackson lucas nicolas theo yweweler
TWO_AT_ONCE := yes
.DEFAULT_GOAL := all
include ../common.mk

CHOICES := $(EXP)/choices

.DELETE_ON_ERROR:
.PHONY: all hmmlearn
all: $(SYSTEMS:%=$(EXP)/%/hyp.txt)
	@$(DTK) tabulate $(EXP)/results.tsv $(foreach name,$(SYSTEMS),$(name)=$(EXP)/$(name))

hmmlearn: $(SPEAKERS:%=$(DATA)/%/diag.train)
	@$(PYTHON) -c 'import hmmlearn' 2>/dev/null || $(PYTHON) -m pip install --quiet hmmlearn
	$(PYTHON) $(ROOT)/bench/hmmlearn_fsdd.py $(HMMLEARN_OPTIONS) $(DATA) $(CHOICES) $(SPEAKERS)

$(DATA)/feats.scp: $(call setting,corpus,$(CORPUS_ARGUMENT)) | $(INSTALLED)
	$(PYTHON) prepare.py $(CORPUS_ARGUMENT) $(DATA)
	$(DTK) make-features $(CLUSTER) --sample-frequency=8000 $(DATA)

$(CHOICES)/%.done: $(DATA)/feats.scp choose.py
	$(PYTHON) choose.py $* $(DATA) $(@D)
	@touch $@

# Keys start with their speaker. This splits the table $(2) into $(3).train and $(3).test, for the speaker $(1).
split = grep '^$(1)-' $(2) > $(3).test && grep -v '^$(1)-' $(2) > $(3).train

# The speaker, the family, and the name of its real-valued features.
define features
$(DATA)/$(1)/$(3).train: $(CHOICES)/$(2).done $(DATA)/$(1)/labels.train
	$(DTK) prepare-feats --config=$(CHOICES)/$(1)/$(2).feats.conf --utt2spk=$(DATA)/utt2spk \
		scp:$(DATA)/feats.scp ark,scp:$$(@:.train=.ark),$$(@:.train=.scp)
	@$$(call split,$(1),$$(@:.train=.scp),$$(basename $$@))
endef

define fold
$(DATA)/$(1)/labels.train: $(DATA)/feats.scp
	@mkdir -p $$(@D) && $$(call split,$(1),$(DATA)/text,$$(basename $$@))

$(call features,$(1),diag,diag)
$(call features,$(1),full,full)
$(call features,$(1),discrete,unquantised)

$(DATA)/$(1)/discrete.train: $(DATA)/$(1)/unquantised.train
	$(DTK) train-codebook --config=$(CHOICES)/$(1)/codebook.conf scp:$$< $$(@D)/codebook.mat
	$(DTK) quantise-feats $$(@D)/codebook.mat scp:$$(<:.train=.scp) ark,scp:$$(@:.train=.ark),$$(@:.train=.scp)
	@$$(call split,$(1),$$(@:.train=.scp),$$(basename $$@))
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
