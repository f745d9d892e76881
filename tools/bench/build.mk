# `make bench` runs every module of benchmarks/; `make bench ONLY="a b"` runs those.

BENCH_PACKAGES += maven time

.PHONY: bench
bench:
	$(call prepare,$(TEST_PACKAGES) $(BENCH_PACKAGES),test-programs $(BUILD)/walk_speed)
	@$(RUN_PYTHON) -m bench $(ONLY)

$(BUILD)/walk_speed: $(BUILD)/obj/tools/bench/walk_speed.o $(BUILD)/libjprof.a
	@$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
