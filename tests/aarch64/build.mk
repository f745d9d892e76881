# `make guests` has a short run of the build for aarch64, and `make test-aarch64` all of it.

TEST_PACKAGES += qemu-system-arm qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
ARM_PARTS := build/cache/aarch64
ARM_SHORT_PARTS := $(addprefix $(ARM_PARTS)/,root new-libc kernel-4k jdk-17 jdk-25)
ARM_OTHER_PARTS := $(addprefix $(ARM_PARTS)/,tools kernel-16k jdk-8 jdk-11 jdk-21)
MAKE_FOR_ARM = $(MAKE) --no-print-directory ARCH=aarch64 BUILD=build/aarch64

test-programs: $(BUILD)/tests/name_addresses

$(BUILD)/tests/name_addresses: $(BUILD)/obj/tests/aarch64/name_addresses.o $(BUILD)/libjprof.a
	@mkdir -p $(@D)
	@$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

.PHONY: aarch64-static aarch64-programs test-aarch64
guest-programs: aarch64-static $(ARM_SHORT_PARTS)

aarch64-static:
	+@$(MAKE_FOR_ARM) static

aarch64-programs: all aarch64-static $(ARM_SHORT_PARTS) $(ARM_OTHER_PARTS)
	+@$(MAKE_FOR_ARM) deb $(addprefix build/aarch64/tests/,arch_test single_step learn_jvm \
		print_positions inlining_oracle find_threads)

test-aarch64:
	$(call prepare,$(TEST_PACKAGES),aarch64-programs)
	@$(RUN_PYTHON) -m pytest $(or $(TESTS),tests/aarch64)

$(ARM_SHORT_PARTS) $(ARM_OTHER_PARTS):
	@tests/aarch64/fetch $@
