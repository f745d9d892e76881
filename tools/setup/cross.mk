# `make ARCH=NAME` builds for another CPU than the machine's, in build/NAME. It takes Debian's cross
# compiler, and unpacks that CPU's libraries in build/cache.

DEBIAN_NAME_x86_64 := amd64
DEBIAN_NAME_aarch64 := arm64
DEBIAN_ARCH := $(or $(DEBIAN_NAME_$(ARCH)),$(error jprof does not run on $(ARCH)))

ifdef CROSS
CC := $(CROSS)gcc
AR := $(CROSS)ar
SYSROOT := build/cache/$(ARCH)/sysroot
SYSROOT_PACKAGES = $(sort $(filter %-dev,$(BUILD_PACKAGES)) libcmocka-dev)
ALL_CPPFLAGS += --sysroot=$(SYSROOT)
# The compiler would look among its own libraries first.
ALL_LDFLAGS += --sysroot=$(SYSROOT) $(foreach folder,lib usr/lib, \
	-L$(SYSROOT)/$(folder)/$(ARCH)-linux-gnu -Wl,-rpath-link,$(SYSROOT)/$(folder)/$(ARCH)-linux-gnu)
SYSROOT_STAMP := $(SYSROOT)/packages
GENERATED += $(SYSROOT_STAMP)
# Runs a program of this build.
EMULATE := qemu-$(ARCH) -L $(SYSROOT)

# It is looked at in every run, and changes only with the list.
.PHONY: check-sysroot
$(SYSROOT_STAMP): check-sysroot
	@tools/setup/install-packages $(sort $(BUILD_PACKAGES)) gcc-$(subst _,-,$(ARCH))-linux-gnu qemu-user
	@[ "$$(cat $@ 2>/dev/null)" = "$(SYSROOT_PACKAGES)" ] || { rm -rf $(SYSROOT) && \
		tools/setup/unpack-packages $(SYSROOT) "$$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" \
			$(DEBIAN_ARCH) $(SYSROOT_PACKAGES) && echo "$(SYSROOT_PACKAGES)" >$@; }

$(BPF_OBJECTS) $(WRITER): | $(SYSROOT_STAMP)
endif
