BUILD_PACKAGES += libprotobuf-c-dev protobuf-c-compiler zlib1g-dev
TEST_PACKAGES += golang-go libdevel-nytprof-perl
LIBS += -lprotobuf-c -lz -lm

# Each user/*/NAME.proto becomes <NAME.pb-c.h> and an object of the library.
PROTOS := $(basename $(notdir $(wildcard user/*/*.proto)))
GENERATED += $(PROTOS:%=$(BUILD)/gen/%.pb-c.h)
LIB_OBJECTS += $(PROTOS:%=$(BUILD)/obj/gen/%.pb-c.o)
vpath %.proto $(sort $(dir $(wildcard user/*/*.proto)))
.SECONDARY: $(PROTOS:%=$(BUILD)/gen/%.pb-c.c)

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: %.proto
	@mkdir -p $(@D)
	@echo "  GEN $<"
	@protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/obj/gen/%.pb-c.o: $(BUILD)/gen/%.pb-c.c
	@mkdir -p $(@D)
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<
