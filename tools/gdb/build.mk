# The GDB plug-in: a Python script, and the walker as a library that the script finds beside it.

TEST_PACKAGES += gdb

GDB_PLUGIN := $(BUILD)/jprof-gdb.py $(BUILD)/libjprof-gdb.so

all: $(GDB_PLUGIN)

$(BUILD)/jprof-gdb.py: tools/gdb/jprof_gdb.py
	@install -D -m 644 $< $@

# GDB has its own libiberty, which ours must neither replace nor be replaced by.
$(BUILD)/libjprof-gdb.so: $(BUILD)/obj/tools/gdb/session.o $(BUILD)/libjprof.a
	@echo "  LD  $@"
	@$(CC) -shared $(ALL_LDFLAGS) -Wl,--exclude-libs,ALL -o $@ $^ $(LIBS)

INSTALL_DATA += $(foreach file,$(GDB_PLUGIN),$(file):lib/jprof/$(notdir $(file)))
