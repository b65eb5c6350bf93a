# The rules that the speech recipes share. A recipe's Makefile sets these and includes this file:
#
#   SYSTEMS        the rows of its table. NAME is trained by `dtk train-NAME` from PARENT.NAME, and
#                  NAME_disc or NAME_CRITERION by `dtk train-disc` from NAME. The row `final` is the system
#                  FINAL, decoded with final.conf.
#   PERTURBED      the systems that train on speed-perturbed copies too
#   PREPARE        the command that writes $(DATA)/train, $(DATA)/test and $(DATA)/lexicon.txt
#   UNTESTED       systems to have rules for besides; without SYSTEMS, the recipe defines `all` itself
#   LM_OPTIONS     if the corpus brings no $(DATA)/lm.arpa, how to train one
#
# Options come from conf/NAME.conf in the recipe's folder, or else in the top one; for NAME_CRITERION, first
# from criteria.conf and CRITERION.conf. Iterations are chosen on a second set of systems under $(EXP)/tuning,
# which have not heard the held-out speakers.

include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

PARENT.tri ?= mono
PARENT.lda ?= tri
PARENT.sat ?= lda
HELD_SHARE ?= 0.1
LM_OPTIONS ?=

TUNING := $(EXP)/tuning
LANG_DIR := $(DATA)/lang
last_word = $(lastword $(subst _, ,$(1)))
is_disc = $(findstring _,$(1))
parent = $(if $(call is_disc,$(1)),$(patsubst %_$(call last_word,$(1)),%,$(1)),$(PARENT.$(1)))
lineage = $(if $(1),$(call lineage,$(call parent,$(1))) $(1))
criterion = $(if $(call is_disc,$(1)),$(filter-out disc,$(call last_word,$(1))))
configs = $(foreach name,$(if $(call criterion,$(1)),criteria $(call criterion,$(1))) $(1),$(call conf,$(name)))
command = $(if $(call is_disc,$(1)),train-disc $(addprefix --criterion=,$(call criterion,$(1))),train-$(1))
row = $(if $(filter final,$(1)),$(FINAL),$(1))

TESTED := $(foreach name,$(SYSTEMS),$(call row,$(name)))
TRAINED := $(sort $(foreach name,$(TESTED) $(UNTESTED),$(call lineage,$(name))))

.PHONY: all
.DEFAULT_GOAL := all
ifneq ($(SYSTEMS),)
all: $(SYSTEMS:%=$(EXP)/%/test/score.json)
	@$(if $(NOTICE),echo "$(NOTICE)")
	@echo "Word errors on the test set, at the LM weight and insertion penalty that are best there:"
	@$(DTK) tabulate $(EXP)/results.tsv $(foreach name,$(SYSTEMS),$(name)=$(EXP)/$(name)/test)
	@$(DTK) report $(EXP)
endif

$(DATA)/lexicon.txt: $(PREPARE_INPUTS) $(call setting,prepare,$(PREPARE)) | $(INSTALLED)
	$(PREPARE)

$(LANG_DIR)/words.txt: $(DATA)/lexicon.txt $(call conf,lang)
	$(DTK) prepare-lang $(call config_flags,$^) $< $(@D)
	@touch $@

$(DATA)/train/feats.scp $(DATA)/test/feats.scp: %/feats.scp: $(DATA)/lexicon.txt $(call conf,mfcc)
	$(DTK) make-features $(CLUSTER) $(call config_flags,$^) $*

# Make then notices edits to the data.
$(foreach part,train test,$(eval $(DATA)/$(part)/feats.scp: \
	$(wildcard $(addprefix $(DATA)/$(part)/,text wav.scp utt2spk segments))))

$(DATA)/fit/feats.scp: $(DATA)/train/feats.scp $(call setting,held-share,$(HELD_SHARE))
	$(DTK) hold-out --share=$(HELD_SHARE) $(DATA)/train $(DATA)/fit $(DATA)/held

# Speed-perturbed copies, for the systems in PERTURBED.
$(DATA)/train_sp/feats.scp: $(DATA)/train/feats.scp $(call conf,perturb)
	$(DTK) perturb-data $(call config_flags,$^) $(DATA)/train $(@D)
	$(DTK) make-features $(CLUSTER) $(call config_flags,$(call conf,mfcc)) $(@D)

$(DATA)/fit_sp/feats.scp: $(DATA)/train_sp/feats.scp $(DATA)/fit/feats.scp
	$(DTK) hold-out --share=$(HELD_SHARE) $(<D) $(@D) $(DATA)/held_sp

ifdef LM_OPTIONS
TEST_LM := $(DATA)/train.arpa
HELD_LM := $(DATA)/fit.arpa
$(TEST_LM) $(HELD_LM): $(DATA)/%.arpa: $(DATA)/%/feats.scp $(call setting,lm,$(LM_OPTIONS))
	$(DTK) train-lm $(LM_OPTIONS) --lexicon=$(DATA)/lexicon.txt $(DATA)/$*/text $@
else
TEST_LM := $(DATA)/lm.arpa
HELD_LM := $(TEST_LM)
$(TEST_LM): $(DATA)/lexicon.txt ;
endif

# $(1): the system; $(2): the folder it goes in; $(3): its data; $(4), $(5): train-disc's options and inputs
define train
$(2)/$(1)/final.mdl: $(DATA)/$(3)$(if $(filter $(1),$(PERTURBED)),_sp)/feats.scp \
		$(if $(call parent,$(1)),$(2)/$(call parent,$(1))/final.mdl,$(LANG_DIR)/words.txt) \
		$(call configs,$(1)) $(if $(call is_disc,$(1)),$(5))
	$$(DTK) $(call command,$(1)) $$(CLUSTER) $$(call config_flags,$$^) $(if $(call is_disc,$(1)),$(4)) \
		$(if $(call criterion,$(1)),--cache=$(2)/.cache/$(call parent,$(1))) \
		$$(<D) $$(patsubst %/,%,$$(dir $$(word 2,$$^))) $$(@D)
endef

$(foreach name,$(TRAINED), \
	$(eval $(call train,$(name),$(TUNING),fit,--held-out=$(DATA)/held --held-out-lm=$(HELD_LM),$(HELD_LM))) \
	$(eval $(call train,$(name),$(EXP),train,--iteration-from=$(TUNING)/$(name),$(TUNING)/$(name)/final.mdl)))

# The rows that are named after a criterion share a cache, so they take turns.
ifneq ($(SIDE_BY_SIDE),)
CACHED := $(foreach name,$(TESTED),$(if $(call criterion,$(name)),$(name)))
$(foreach folder,$(TUNING) $(EXP),$(eval earlier :=)$(foreach name,$(CACHED), \
	$(eval $(folder)/$(name)/final.mdl: | $(earlier))$(eval earlier := $(folder)/$(name)/final.mdl)))
endif

$(TUNING)/%/held/score.json: $(TUNING)/%/final.mdl $(HELD_LM) $(call conf,decode)
	$(DTK) evaluate $(CLUSTER) $(call config_flags,$^) $(<D) $(HELD_LM) $(DATA)/held $(@D)

$(EXP)/%/test/score.json: $(EXP)/%/final.mdl $(TEST_LM) $(DATA)/test/feats.scp $(call conf,decode)
	$(DTK) evaluate $(CLUSTER) $(call config_flags,$^) $(<D) $(TEST_LM) $(DATA)/test $(@D)

$(EXP)/final/test/score.json: $(EXP)/$(FINAL)/final.mdl $(TEST_LM) $(DATA)/test/feats.scp $(call conf,decode) $(call conf,final)
	$(DTK) evaluate $(CLUSTER) $(call config_flags,$^) $(<D) $(TEST_LM) $(DATA)/test $(@D)
