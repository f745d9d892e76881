# `make fuzz` runs each tests/fuzz/NAME_fuzz.c for FUZZ_SECONDS of CPU; FUZZ=NAME runs one.

TEST_PACKAGES += libclang-rt-dev
FUZZ_TARGETS := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 900

FUZZERS := $(FUZZ_TARGETS:%=$(BUILD)/tests/%_fuzz)
FUZZ_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %_fuzz.c,$(wildcard tests/fuzz/*.c)))
FUZZ_SANITIZERS := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
	-fno-omit-frame-pointer

.PHONY: fuzz fuzzers guided-fuzzers
fuzz:
	$(call prepare,libclang-rt-dev python3 openjdk-17-jdk-headless,guided-fuzzers)
	@$(RUN_PYTHON) -m fuzz.campaign --seconds $(FUZZ_SECONDS) $(FUZZ)

# Only clang can report the library's coverage to libFuzzer. The other builds judge its warnings.
guided-fuzzers:
	@$(MAKE) --no-print-directory fuzzers BUILD=build/fuzz CC=$(CLANG) CFLAGS='-O2 -g' WARNINGS=-w \
		SANITIZERS='$(FUZZ_SANITIZERS)'

# The tests link the library as it is, which saves a third build: their run is not guided by it.
test-programs: fuzzers
fuzzers: $(FUZZERS)

$(BUILD)/obj/tests/fuzz/fuzz.o: private ALL_CFLAGS += -fno-sanitize=all -fsanitize=fuzzer-no-link
$(BUILD)/obj/tests/fuzz/fuzz.o: private CC := $(CLANG)

$(FUZZERS): $(BUILD)/tests/%: $(BUILD)/obj/tests/fuzz/%.o $(FUZZ_SUPPORT) $(BUILD)/libjprof.a
	@mkdir -p $(@D)
	@$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS) \
		$(shell $(CLANG) -print-runtime-dir)/libclang_rt.fuzzer-$(ARCH).a -lstdc++
