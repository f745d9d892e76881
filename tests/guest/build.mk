# Debian's kernels for the QEMU tests. They are unpacked, never installed.

TEST_PACKAGES += qemu-system-x86 busybox-static cpio
KERNEL_PACKAGE_6.1 := linux-image-cloud-amd64
KERNEL_PACKAGE_6.12 := linux-image-6.12-cloud-amd64
KERNEL_PACKAGE_recent := linux-image-cloud-amd64 trixie-backports

test-programs: build/cache/vmlinuz-6.1 build/cache/vmlinuz-6.12 build/cache/vmlinuz-recent

build/cache/vmlinuz-%:
	@tests/guest/fetch-kernel $@ $(KERNEL_PACKAGE_$*)
