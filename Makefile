# Each component adds its rules, libraries and Debian packages in a .mk file of its own.

VERSION := 0.1.0
MACHINE := $(shell uname -m)
ARCH := $(MACHINE)
ifneq ($(ARCH),$(MACHINE))
CROSS := $(ARCH)-linux-gnu-
BUILD ?= build/$(ARCH)
endif

# SANITIZE=1 builds the same targets with ASan and UBSan, in a folder of their own.
ifdef SANITIZE
BUILD ?= build/sanitize
CFLAGS ?= -O1 -g
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else
BUILD ?= build
CFLAGS ?= -O2 -g
endif

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wvla -Wstrict-prototypes -Wmissing-prototypes
ALL_CPPFLAGS = -D_GNU_SOURCE -DJPROF_VERSION='"$(VERSION)"' -Iuser -Iinclude -isystem $(BUILD)/gen $(CPPFLAGS)
# Every CPU then computes the same, with a char or a float.
ARITHMETIC := -fsigned-char -ffp-contract=off
ALL_CFLAGS = -std=gnu11 $(ARITHMETIC) -pthread -fPIC -fvisibility=hidden -fstack-protector-strong $(WARNINGS) $(SANITIZERS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Wl,--as-needed,-z,relro,-z,now $(SANITIZERS) $(LDFLAGS)

BUILD_PACKAGES := gcc libc6-dev libxxhash-dev uthash-dev libjansson-dev
TEST_PACKAGES :=
LIBS := -ljansson
# Headers that must be generated before any C file compiles.
GENERATED :=

USER_SOURCES := $(filter-out user/arch/%/host.c,$(wildcard user/*/*.c user/*/*/*.c)) \
	user/arch/$(ARCH)/host.c
CLI_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard user/cli/*.c))
LIB_OBJECTS := $(filter-out $(CLI_OBJECTS),$(patsubst %.c,$(BUILD)/obj/%.o,$(USER_SOURCES)))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean

include $(sort $(wildcard bpf/*.mk user/*/*.mk user/*/*/*.mk tools/*.mk tools/*/*.mk tests/*.mk tests/*/*.mk))

all: $(BUILD)/jprof

$(BUILD)/jprof: $(CLI_OBJECTS) $(BUILD)/libjprof.a
	@echo "  LD  $@"
	@$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/libjprof.a: $(LIB_OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c -o $@ $<

clean:
	rm -rf build

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
