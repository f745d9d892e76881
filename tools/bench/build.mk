# `make bench` runs every module of benchmarks/; `make bench ONLY="a b"` runs those.

.PHONY: bench
bench: all
	@$(RUN_PYTHON) -m bench $(ONLY)
