test-programs: $(BUILD)/tests/example_profile

$(BUILD)/tests/example_profile: $(BUILD)/obj/tests/report/example_profile.o $(BUILD)/libjprof.a
	@mkdir -p $(@D)
	@$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
