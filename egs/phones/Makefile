# Phone classification by context-independent three-state HMMs, and by the discriminative models built on them.
#
#   make            the table of SYSTEMS on speechocean762, or on TIMIT if CORPUS is a copy of it
#   make tuning     the same without the test set: held-out training speakers take its place
#   make hmmlearn   hmm10 beside hmmlearn's models of the same size, on the classes in PEER_CLASSES
#
# The rows' options are in conf/.
# All but UNCOPIED also train on copies of the audio at 0.9 and 1.1 times the speed.

ROWS := $(or $(SYSTEMS),hmm10 hmm20 hmm10_mmi hmm20_mmi caug10 caug10_mmi hcrf10 hcrf20 svm10 memm)
UNCOPIED := svm10 memm
override SYSTEMS :=
UNTESTED := tri
EXTRAS := learn
TWO_AT_ONCE := yes
HELD_SHARE = 0.2
PREPARE = $(PYTHON) $(if $(TIMIT),timit.py,../speechocean762/prepare.py) $(CORPUS_ARGUMENT) $(DATA)
TIMIT = $(if $(value CORPUS),$(shell find -L $(CORPUS_ARGUMENT) -maxdepth 3 -ipath '*/train/dr[1-8]' 2>/dev/null))
include ../rules.mk

PHONES := $(EXP)/phones
PEER_CLASSES ?= $(if $(TIMIT),aa ae ah ao aw ay eh er ey ih iy ow oy uh uw,AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW)
.DELETE_ON_ERROR:
.PHONY: tuning hmmlearn

notice = $(if $(TIMIT),Phones are scored as 39 classes.,The segments and their classes are model-labelled.)
table = $(DTK) tabulate $(1)/results.tsv $(foreach row,$(ROWS),$(row)=$(1)/$(row)/scored)

all: $(ROWS:%=$(EXP)/%/scored/hyp.txt)
	@echo "Classification errors on the test speakers. $(notice)"
	@$(call table,$(EXP))

tuning: $(ROWS:%=$(TUNING)/%/scored/hyp.txt)
	@echo "Classification errors on held-out training speakers. $(notice)"
	@$(call table,$(TUNING))

hmmlearn: $(EXP)/hmm10/features.json $(PHONES)/test.labels
	@$(PYTHON) -c 'import hmmlearn' 2>/dev/null || $(PYTHON) -m pip install --quiet hmmlearn
	$(PYTHON) $(ROOT)/bench/hmmlearn_phones.py $(<D) $(PHONES) $(PEER_CLASSES)

$(DATA)/held/feats.scp: $(DATA)/fit/feats.scp ;

$(DATA)/%_speeds/feats.scp: $(DATA)/%/feats.scp
	$(DTK) perturb-data $(<D) $(@D)
	$(DTK) make-features $(CLUSTER) $(call config_flags,$(call conf,mfcc)) $(@D)

$(PHONES)/%.feats: $(DATA)/%/feats.scp
	@mkdir -p $(@D)
	$(DTK) prepare-feats --utt2spk=$(<D)/utt2spk scp:$< ark:$@

ifeq ($(TIMIT),)
$(PHONES)/train.ctm $(PHONES)/test.ctm: $(PHONES)/%.ctm: $(PHONES)/%.feats $(EXP)/tri/final.mdl
	$(DTK) compile-train-graphs $(LANG_DIR) $(EXP)/tri/tree $(EXP)/tri/final.mdl $(DATA)/$*/text ark:$(@:.ctm=.graphs)
	$(DTK) align $(EXP)/tri/final.mdl ark:$(@:.ctm=.graphs) ark:$< ark:$(@:.ctm=.ali)
	$(DTK) ali-to-phones --ctm-output --lang=$(LANG_DIR) $(EXP)/tri/final.mdl ark:$(@:.ctm=.ali) $@
CUT_OPTIONS := --lang=$(LANG_DIR)
else
$(PHONES)/train.ctm $(PHONES)/test.ctm: $(PHONES)/%.ctm: $(PHONES)/%.feats
	cp $(DATA)/$*/phones.ctm $@
FOLDING := $(DATA)/folding.txt
endif

$(PHONES)/fit.ctm $(PHONES)/held.ctm: $(PHONES)/train.ctm
	cp $< $@

$(PHONES)/%_speeds.labels: $(PHONES)/%_speeds.feats $(PHONES)/%.ctm
	$(PYTHON) cut.py $(CUT_OPTIONS) --copies=$(DATA)/$*_speeds ark:$^ ark:$(@:.labels=.ark) $@

$(PHONES)/%.labels: $(PHONES)/%.feats $(PHONES)/%.ctm
	$(PYTHON) cut.py $(CUT_OPTIONS) ark:$^ ark:$(@:.labels=.ark) $@

# $(1): the folder; $(2), $(3): the parts to train and test on; $(4): the row; $(5): its conf; $(6): its parent;
# $(7): its command; $(8): set if that names the parent itself
define classifier
$(1)/$(4)/features.json: $(PHONES)/$(2)$(if $(filter $(4),$(UNCOPIED)),,_speeds).labels conf/$(5).conf \
		$(if $(6),$(1)/$(6)/features.json)
	$$(DTK) $(7) --config=conf/$(5).conf ark:$$(<:.labels=.ark) $$< $(if $(8),,$(6:%=$(1)/%)) $$(@D)
	@touch $$@

$(1)/$(4)/scored/hyp.txt: $(1)/$(4)/features.json $(PHONES)/$(3).labels
	$$(DTK) classify --labels=$(PHONES)/$(3).labels $$(<D) ark:$(PHONES)/$(3).ark $$(<D)/decisions
	$$(PYTHON) fold.py $$(<D)/decisions $$(@D) $(FOLDING)
endef

define classifiers
$(foreach size,10 20,
$(call classifier,$(1),$(2),$(3),hmm$(size),hmm,,train-classifier --num-components=$(size))
$(call classifier,$(1),$(2),$(3),hmm$(size)_mmi,hmm_mmi,hmm$(size),train-classifier --init=$(1)/hmm$(size),init)
$(call classifier,$(1),$(2),$(3),hcrf$(size),hcrf,hmm$(size),train-hcrf-classifier))
$(call classifier,$(1),$(2),$(3),caug10,caug,hmm10,train-augmented --num-threads=$(NJ))
$(call classifier,$(1),$(2),$(3),caug10_mmi,caug,hmm10_mmi,train-augmented --num-threads=$(NJ))
$(call classifier,$(1),$(2),$(3),svm10,svm,hmm10,train-augmented --num-threads=$(NJ))
$(call classifier,$(1),$(2),$(3),memm,memm,hmm10,train-memm-classifier)
endef

$(eval $(call classifiers,$(EXP),train,test))
$(eval $(call classifiers,$(TUNING),fit,held))
