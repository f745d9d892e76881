test-programs: $(BUILD)/tests/compare_sources

$(BUILD)/tests/compare_sources: $(BUILD)/obj/tests/codemap/compare_sources.o $(BUILD)/libjprof.a
	@mkdir -p $(@D)
	@$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
