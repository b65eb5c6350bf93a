# `make loglinear` compares an HCRF, an MEMM, the MEMM combined with the HMM, and C-Aug rescoring with the system
# `mono`. The corpus's own grammar gives every word the same probability, so the rows mono* have no language
# model; the rows bigram* have one of the training text. All is first done without the held-out speakers, who
# choose the HCRF's iteration and each row's LM weight and insertion penalty.

LOGLINEAR := $(EXP)/loglinear
MEMM_WEIGHT ?= 0.75

MONO.fit := $(TUNING)/mono
MONO.train := $(EXP)/mono
HCRF_CHOICE.fit := --held-out=$(DATA)/held --held-out-lm=$(HELD_LM)
HCRF_CHOICE.train := --iteration-from=$(LOGLINEAR)/fit/hcrf
# An MEMM's scores are log posteriors, which span less than log-likelihoods.
SEARCH.memm := --acoustic-scale=0.3 --lm-weights=1,1.5,2,2.5,3,4,5,6,8
SEARCH.combined := --acoustic-scale=0.2 --lm-weights=2,3,4,5,6,7,8,10,12

LOGLINEAR_MODELS := hmm hcrf memm combined caug
loglinear_row = $(1)$(patsubst _hmm,,_$(2))
LOGLINEAR_ROWS := $(foreach lm,mono bigram,$(foreach model,$(LOGLINEAR_MODELS),$(call loglinear_row,$(lm),$(model))))

.PHONY: loglinear
loglinear: $(LOGLINEAR_ROWS:%=$(LOGLINEAR)/test/%/score.json)
	@echo "Word errors on the test set, at the LM weight and insertion penalty that are best on held-out speakers:"
	@$(DTK) tabulate $(LOGLINEAR)/results.tsv $(foreach row,$(LOGLINEAR_ROWS),$(row)=$(LOGLINEAR)/test/$(row))

# $(1): the training data
define loglinear_models
$(LOGLINEAR)/$(1)/hcrf/final.mdl: $(MONO.$(1))/final.mdl
	$$(DTK) train-hcrf $$(CLUSTER) $(HCRF_CHOICE.$(1)) $(DATA)/$(1) $$(<D) $$(@D)

$(LOGLINEAR)/$(1)/memm/final.mdl: $(MONO.$(1))/final.mdl
	$$(DTK) train-memm $$(CLUSTER) $(DATA)/$(1) $$(<D) $$(@D)

$(LOGLINEAR)/$(1)/caug/final.caug: $(MONO.$(1))/final.mdl
	$$(DTK) train-rescorer $$(CLUSTER) $(DATA)/$(1) $$(<D) $$(@D)

$(LOGLINEAR)/$(1)/combined/final.mdl: $(MONO.$(1))/final.mdl $(LOGLINEAR)/$(1)/memm/final.mdl \
		$(call setting,memm-weight,$(MEMM_WEIGHT))
	mkdir -p $$(@D) && cp -R $$(<D)/lang $$(<D)/tree $$(<D)/features.json $$(@D)
	$$(DTK) combine-models --weight=$(MEMM_WEIGHT) $$< $$(word 2,$$^) $$@

$(LOGLINEAR)/$(1)/bigram.arpa: $(DATA)/$(1)/feats.scp $(LANG_DIR)/words.txt
	mkdir -p $$(@D)
	$$(DTK) train-lm --order=2 --lang=$(LANG_DIR) $(DATA)/$(1)/text $$@
endef

$(foreach data,fit train,$(eval $(call loglinear_models,$(data))))
$(LOGLINEAR)/train/hcrf/final.mdl: $(LOGLINEAR)/fit/hcrf/final.mdl

# $(1): the language model; $(2): the acoustic one; $(3): its training data; $(4): the data to decode;
# $(5): the held-out score.json, if that is to give the weights
define loglinear_score
$(LOGLINEAR)/$(4)/$(call loglinear_row,$(1),$(2))/score.json: \
		$(if $(filter hmm caug,$(2)),$(MONO.$(3)),$(LOGLINEAR)/$(3)/$(2))/final.mdl \
		$(if $(filter mono,$(1)),$(TEST_LM),$(LOGLINEAR)/$(3)/bigram.arpa) \
		$(if $(filter caug,$(2)),$(LOGLINEAR)/$(3)/caug/final.caug) $(5) $(if $(5),$(DATA)/test/feats.scp)
	$$(DTK) evaluate $$(CLUSTER) $(SEARCH.$(2)) $(addprefix --weights-from=,$(5)) \
		$$(addprefix --rescorer=,$$(filter %.caug,$$^)) $$(<D) $$(word 2,$$^) $(DATA)/$(4) $$(@D)
endef

$(foreach lm,mono bigram,$(foreach model,$(LOGLINEAR_MODELS), \
	$(eval $(call loglinear_score,$(lm),$(model),fit,held)) \
	$(eval $(call loglinear_score,$(lm),$(model),train,test,$(LOGLINEAR)/held/$(call loglinear_row,$(lm),$(model))/score.json))))
