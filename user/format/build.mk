BUILD_PACKAGES += libprotobuf-c-dev protobuf-c-compiler zlib1g-dev
TEST_PACKAGES += golang-go libdevel-nytprof-perl
LIBS += -lprotobuf-c -lz -lm

# Each NAME.proto under user/ becomes <NAME.pb-c.h> and an object of the library.
PROTO_FILES := $(wildcard user/*/*.proto user/*/*/*.proto)
PROTOS := $(basename $(notdir $(PROTO_FILES)))
GENERATED += $(PROTOS:%=$(BUILD)/gen/%.pb-c.h)
LIB_OBJECTS += $(PROTOS:%=$(BUILD)/obj/gen/%.pb-c.o)
vpath %.proto $(sort $(dir $(PROTO_FILES)))
.SECONDARY: $(PROTOS:%=$(BUILD)/gen/%.pb-c.c)

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: %.proto
	@mkdir -p $(@D)
	@echo "  GEN $<"
	@protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/obj/gen/%.pb-c.o: $(BUILD)/gen/%.pb-c.c | $(SYSROOT_STAMP)
	@mkdir -p $(@D)
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<
