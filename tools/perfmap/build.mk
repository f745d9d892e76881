# The perf-map writer, a JVMTI agent. jprof embeds a copy.
#
# One build loads into glibc and musl JVMs of any age: it names no C library and no symbol
# version, and takes the few functions that it needs from the process that loads it.

BUILD_PACKAGES += openjdk-17-jdk-headless
TEST_PACKAGES += linux-perf musl-tools nodejs

JDK_INCLUDE ?= $(patsubst %/jvmticmlr.h,%,$(firstword $(wildcard \
	$(JAVA_HOME)/include/jvmticmlr.h /usr/lib/jvm/*/include/jvmticmlr.h)))
ALL_CPPFLAGS += -isystem $(JDK_INCLUDE) -isystem $(JDK_INCLUDE)/linux

WRITER := $(BUILD)/libjprof-perfmap.so
WRITER_SOURCES := $(wildcard tools/perfmap/*.c)
WRITER_CFLAGS := -std=gnu11 $(ARITHMETIC) -O2 -fPIC -fvisibility=hidden -fstack-protector-strong \
	-U_FORTIFY_SOURCE $(WARNINGS)

all: $(WRITER)

$(WRITER): $(WRITER_SOURCES) $(wildcard tools/perfmap/*.h) include/jprof_journal.h
	@mkdir -p $(@D)
	@echo "  CC  $@"
	@$(CC) $(ALL_CPPFLAGS) $(WRITER_CFLAGS) -shared -nostdlib \
		-Wl,-z,relro,-z,now,-z,nodelete,-z,noexecstack -o $@ $(WRITER_SOURCES)

ALL_CPPFLAGS += -DWRITER_FILE='"$(WRITER)"'
$(BUILD)/obj/user/hotspot/control/writer_image.o: $(WRITER)
