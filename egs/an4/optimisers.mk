# `make optimisers` draws how fast each optimiser raises the MMI objective of the system `mono`.
.PHONY: optimisers
optimisers: $(EXP)/mono/final.mdl
	$(PYTHON) optimisers.py $(CLUSTER) $(DATA)/train $(<D) $(EXP)/optimisers
	@echo "The chart is $(EXP)/optimisers/optimisers.svg"
