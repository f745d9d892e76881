# Each BPF object is compiled once, and embedded in the binary through a skeleton header.

BUILD_PACKAGES += clang bpftool libbpf-dev linux-libc-dev libelf-dev zlib1g-dev
LIBS += -lbpf -lelf -lz
BPF_OBJECTS := $(patsubst bpf/%.c,$(BUILD)/gen/%.o,$(wildcard bpf/*.bpf.c))
GENERATED += $(BPF_OBJECTS:.bpf.o=.skel.h)

CLANG ?= clang
BPFTOOL ?= $(firstword $(wildcard /usr/sbin/bpftool) bpftool)
BPF_INCLUDES = -Iinclude -Ivmlinux -Ivmlinux/$(ARCH) -Ibpf/$(ARCH) \
	-idirafter $(SYSROOT)/usr/include/$(ARCH)-linux-gnu
BPF_CFLAGS = -target bpf -mcpu=v2 -O2 -g -std=gnu11 -Wall -Wextra -Werror $(BPF_INCLUDES) \
	-fdebug-prefix-map=$(CURDIR)=.

$(BPF_OBJECTS): $(BUILD)/gen/%.o: bpf/%.c $(wildcard bpf/*.h bpf/*/*.h vmlinux/*.h vmlinux/*/*.h) \
		$(wildcard include/*.h)
	@mkdir -p $(@D)
	@echo "  BPF $<"
	@$(CLANG) $(BPF_CFLAGS) -c -o $@.full $<
	@$(BPFTOOL) gen object $@ $@.full

$(BUILD)/gen/%.skel.h: $(BUILD)/gen/%.bpf.o
	@$(BPFTOOL) gen skeleton $< name $*_bpf > $@
