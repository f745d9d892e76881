# `make bench` runs every module of benchmarks/; `make bench ONLY="a b"` runs those.

BENCH_PACKAGES += maven

.PHONY: bench
bench:
	$(call prepare,$(TEST_PACKAGES) $(BENCH_PACKAGES),test-programs)
	@$(RUN_PYTHON) -m bench $(ONLY)
