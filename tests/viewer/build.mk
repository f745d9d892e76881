test-programs: $(BUILD)/tests/write_profile

$(BUILD)/tests/write_profile: $(BUILD)/obj/tests/viewer/write_profile.o $(BUILD)/libjprof.a
	@mkdir -p $(@D)
	@$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
