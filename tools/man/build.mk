# The manual page. Its option lists come from the program's own --help.

BUILD_PACKAGES += scdoc
TEST_PACKAGES += man-db

all: $(BUILD)/jprof.1

$(BUILD)/jprof.1: tools/man/jprof.1.scd tools/man/expand tools/man/help.awk $(BUILD)/jprof
	@tools/man/expand $(EMULATE) $(BUILD)/jprof <$< >$@.scd
	@scdoc <$@.scd >$@

INSTALL_DATA += $(BUILD)/jprof.1:share/man/man1/jprof.1
