TEST_PACKAGES += g++ clang musl-tools debuginfod libc6-dbg xz-utils golang-go dwz curl iproute2

ELF_TEST_TOOLS := $(BUILD)/tests/single_step $(BUILD)/tests/mutate_elf

test-programs: $(ELF_TEST_TOOLS)

$(ELF_TEST_TOOLS): $(BUILD)/tests/%: $(BUILD)/obj/tests/native/%.o $(BUILD)/libjprof.a
	@mkdir -p $(@D)
	@$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
