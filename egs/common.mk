# What every recipe takes: CORPUS, EXP, NJ and CMD=local|slurm. Relative paths count from where make was called.

include $(dir $(lastword $(MAKEFILE_LIST)))install.mk

# Commands finish their outputs whole.
.SECONDARY:
.SUFFIXES:

from_caller = $(if $(filter /%,$(firstword $(1))),,$(PWD)/)$(1)
quoted = '$(subst ','\'',$(1))'

# The default is relative, so that the checkout's path may hold spaces.
override EXP := $(if $(EXP),$(call from_caller,$(EXP)),exp)
$(if $(word 2,$(EXP)),$(error make cannot use an EXP with a space in its path: $(EXP)))
DATA := $(EXP)/data
CORPUS_ARGUMENT := $(if $(value CORPUS),$(call quoted,$(call from_caller,$(value CORPUS))),--download downloads/corpus)

NJ ?= 0
CMD ?= local
# Each command uses all the cores. A recipe whose commands cannot keep them busy sets TWO_AT_ONCE.
SIDE_BY_SIDE := $(and $(TWO_AT_ONCE),$(filter 0-local-,$(NJ)-$(CMD)-$(filter-out all,$(MAKECMDGOALS))))
ifeq ($(SIDE_BY_SIDE),)
.NOTPARALLEL:
else
MAKEFLAGS += -j2
endif
conf = $(firstword $(wildcard conf/$(1).conf $(ROOT)/conf/$(1).conf))
config_flags = $(addprefix --config=,$(filter %.conf,$(1)))
CLUSTER := --cmd=$(CMD) --nj=$(NJ) $(if $(filter slurm,$(CMD)),--slurm-config=$(call conf,slurm))

# A file whose date changes when the value $(2) does, for targets to depend on.
setting = $(shell mkdir -p $(EXP)/.settings; file=$(EXP)/.settings/$(1); value=$(call quoted,$(2)); \
	[ -e $$file ] && [ "$$(cat $$file)" = "$$value" ] || printf '%s' "$$value" > $$file; echo $$file)
