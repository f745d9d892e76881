TEST_PACKAGES += g++ clang musl-tools debuginfod libc6-dbg xz-utils golang-go dwz

test-programs: $(BUILD)/tests/single_step

$(BUILD)/tests/single_step: $(BUILD)/obj/tests/native/single_step.o $(BUILD)/libjprof.a
	@mkdir -p $(@D)
	@$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
