# `make guests` runs the tests that need a QEMU guest: those marked `guest` boot their own, and
# those marked `stress` share one. Debian's kernels are unpacked, never installed.

TEST_PACKAGES += busybox-static cpio
ifeq ($(MACHINE),x86_64)
TEST_PACKAGES += qemu-system-x86
else
NEED_X86_64 = \
	$(error `make $@` needs an x86-64 machine: its guests are x86-64, and run this machine's programs)
endif
KERNEL_PACKAGE_6.1 := linux-image-cloud-amd64
KERNEL_PACKAGE_6.1-rt := linux-image-rt-amd64
KERNEL_PACKAGE_6.12 := linux-image-6.12-cloud-amd64
# The cloud kernels cannot mount this machine's files.
KERNEL_PACKAGE_newest := linux-image-amd64 trixie-backports

.PHONY: guests guest-programs
# Whatever only guests need built or fetched is a prerequisite of this.
guest-programs: test-programs $(addprefix build/cache/vmlinuz-,6.1 6.1-rt 6.12 newest)

guests:
	$(NEED_X86_64)
	$(call prepare,$(TEST_PACKAGES),guest-programs)
	@$(RUN_PYTHON) -m pytest -n $(TEST_JOBS) --dist loadgroup -m "(guest or stress) and not thorough" \
		--junitxml=$(BUILD)/guests.xml $(TESTS)

# `make kernel-trial KERNEL=PATH` runs the end-to-end tests, or TESTS, and the soak on that kernel.
KERNEL ?= build/cache/vmlinuz-newest
TRIAL_TEST_MINUTES ?= 40
TRIAL_SOAK_MINUTES ?= 20

.PHONY: kernel-trial
kernel-trial:
	$(NEED_X86_64)
	$(call prepare,$(TEST_PACKAGES),test-programs $(KERNEL))
	@$(RUN_PYTHON) -m guest --test-minutes $(TRIAL_TEST_MINUTES) \
		--soak-minutes $(TRIAL_SOAK_MINUTES) $(if $(HOST_CLOCK),--host-clock) $(KERNEL) $(TESTS)

build/cache/vmlinuz-%:
	@tests/guest/fetch-kernel $@ $(KERNEL_PACKAGE_$*)
