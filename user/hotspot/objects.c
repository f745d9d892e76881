/* Mirrors HotSpot's oops/oop.inline.hpp, oops/compressedOops.hpp and oops/fieldInfo.hpp. */
#include "hotspot/objects.h"

#include "base/alloc.h"
#include "hotspot/flags.h"
#include "hotspot/zgc.h"
#include "profile/java_names.h"
#include "target/memory_cache.h"

#define MAX_BOOT_CLASSES 65536
#define MAX_CLASS_NAME 1024
#define MAX_FIELD_TABLE (64 * KIB)

enum field_flag {
	FIELD_INITIALIZED = 1,
	FIELD_INJECTED = 2,
	FIELD_GENERIC = 4,
	FIELD_CONTENDED = 16
};

static bool pool_symbol_is(struct jvm_reader *reader, uint64_t pool, uint32_t index,
			   const char *wanted)
{
	char name[64];

	return jvm_read_pool_symbol(reader, pool, index, name, sizeof(name)) &&
	       strcmp(name, wanted) == 0;
}

static bool own_symbol_is(struct jvm_reader *reader, uint32_t index, const char *wanted)
{
	uint64_t symbol = jvm_optional_word(reader, index * sizeof(uint64_t),
					    reader->jvm->layout.own_symbols);
	char name[64];

	return jvm_read_symbol(reader, symbol, name, sizeof(name)) && strcmp(name, wanted) == 0;
}

/* Up to JDK 20, each field is six 16-bit numbers. */
static uint32_t search_field_array(struct jvm_reader *reader, uint64_t pool, struct reader *table,
				   const char *wanted)
{
	const uint32_t internal = 0x400;

	while (reader_left(table) >= 12) {
		uint32_t access = reader_unsigned(table, 2), name = reader_unsigned(table, 2);

		reader_bytes(table, 4); /* its signature and initial value */
		uint32_t tagged_offset = reader_unsigned(table, 4);
		if (!(access & internal) && pool_symbol_is(reader, pool, name, wanted))
			return tagged_offset >> 2;
	}
	return 0;
}

static uint32_t search_field_stream(struct jvm_reader *reader, uint64_t pool, struct reader *stream,
				    const char *wanted)
{
	const struct jvm *jvm = reader->jvm;
	uint32_t count = jvm_read_number(jvm, stream);

	count += jvm_read_number(jvm, stream); /* the injected ones, which come last */
	for (uint32_t i = 0; i < count && !stream->failed; i++) {
		uint32_t name = jvm_read_number(jvm, stream);
		jvm_read_number(jvm, stream); /* its signature */
		uint32_t offset = jvm_read_number(jvm, stream);
		jvm_read_number(jvm, stream); /* its access flags */
		uint32_t flags = jvm_read_number(jvm, stream);
		int optional = __builtin_popcount(
			flags & (FIELD_INITIALIZED | FIELD_GENERIC | FIELD_CONTENDED));

		while (optional--)
			jvm_read_number(jvm, stream);
		if (flags & FIELD_INJECTED ? own_symbol_is(reader, name, wanted)
					   : pool_symbol_is(reader, pool, name, wanted))
			return offset;
	}
	return 0;
}

uint32_t objects_field_offset(struct jvm_reader *reader, uint64_t klass, const char *name)
{
	const struct layout *layout = &reader->jvm->layout;
	bool is_stream = layout_has(layout->class_field_stream);
	uint64_t array = jvm_optional_word(
		reader, klass, is_stream ? layout->class_field_stream : layout->class_fields);
	uint64_t pool = jvm_word(reader, klass, layout->class_pool);
	size_t size =
		jvm_field(reader, array, 0, sizeof(int32_t)) * (is_stream ? 1 : sizeof(uint16_t));

	if (size > MAX_FIELD_TABLE)
		return 0;
	cleanup(freep) uint8_t *copy = xmalloc(size);
	size = memory_read_some(&reader->memory, array + METADATA_ARRAY_DATA, copy, size);
	struct reader table = reader_at(copy, size, 0);
	return is_stream ? search_field_stream(reader, pool, &table, name)
			 : search_field_array(reader, pool, &table, name);
}

uint64_t objects_find_newer_boot_classes(struct jvm_reader *reader, uint64_t known,
					 const char *const *names, size_t count, uint64_t *out)
{
	const struct layout *layout = &reader->jvm->layout;
	uint64_t thread_class = jvm_optional_word(reader, 0, layout->thread_class);
	uint64_t loader = jvm_optional_word(reader, thread_class, layout->class_loader_data);
	uint64_t latest = jvm_optional_word(reader, loader, layout->loader_data_classes),
		 klass = latest;
	cleanup(freep) bool *is_wanted = xcalloc(count, sizeof(bool));
	char found[128];

	for (size_t n = 0; n < count; n++)
		is_wanted[n] = !out[n];
	for (size_t i = 0; klass && klass != known && i < MAX_BOOT_CLASSES; i++) {
		size_t length = jvm_read_symbol(reader, jvm_word(reader, klass, layout->class_name),
						found, sizeof(found));

		/* The oldest wins: an agent that retransforms a class leaves a newer namesake. */
		for (size_t n = 0; length && n < count; n++) {
			if (is_wanted[n] && strcmp(found, names[n]) == 0)
				out[n] = klass;
		}
		klass = jvm_optional_word(reader, klass, layout->class_next);
	}
	return latest;
}

/* Thousands of classes and their names lie close together. */
void objects_find_boot_classes(struct jvm_reader *reader, const char *const *names, size_t count,
			       uint64_t *out)
{
	struct memory *pages = memory_cache_new(&reader->memory, 4 * KIB, 256);

	memset(out, 0, count * sizeof(*out));
	objects_find_newer_boot_classes(JVM_READER_THROUGH(reader->jvm, pages), 0, names, count,
					out);
	memory_free(pages);
}

enum {
	COMPRESSED_OOPS,
	COMPRESSED_CLASSES,
	COMPACT_HEADERS,
	USE_SHENANDOAH,
	USE_ZGC,
	GENERATIONAL_ZGC,
	FLAG_COUNT
};

static void read_zgc_layout(struct jvm *jvm, struct jvm_reader *reader, uint64_t generational_flag)
{
	const struct layout *layout = &jvm->layout;
	struct object_layout *objects = &jvm->objects;

	/* The flag exists only while both kinds of ZGC do. */
	objects->shifted_by_color = generational_flag
					    ? flag_is_on(&reader->memory, generational_flag)
					    : layout_has(layout->zgc_bad_colors);
	if (objects->shifted_by_color)
		objects->bad_colors =
			jvm_optional_word(reader, jvm_optional_word(reader, 0, layout->zgc_globals),
					  layout->zgc_bad_colors);
	else
		objects->bad_colors = jvm_optional_word(
			reader, jvm_optional_word(reader, 0, layout->old_zgc_globals),
			layout->old_zgc_bad_colors);
	zgc_find_forwarding(jvm, reader);
}

static void read_class_layout(struct jvm *jvm, struct jvm_reader *reader,
			      const uint64_t flags[FLAG_COUNT])
{
	struct object_layout *objects = &jvm->objects;
	bool compact = flag_is_on(&reader->memory, flags[COMPACT_HEADERS]);
	bool compressed = !flags[COMPRESSED_CLASSES] ||
			  flag_is_on(&reader->memory, flags[COMPRESSED_CLASSES]);

	objects->class_field = compact ? 0 : OBJECT_CLASS;
	objects->class_size = compressed && !compact ? 4 : 8;
	objects->class_drop = compact ? COMPACT_HEADER_CLASS_SHIFT : 0;
	if (compressed) {
		objects->class_base = jvm_optional_word(reader, 0, jvm->layout.class_base);
		objects->class_shift =
			jvm_optional_field(reader, 0, jvm->layout.class_shift, sizeof(int32_t)) &
			31;
	}
}

/* Old JDKs align elements to a word after a wide class pointer. The class byte[] tells. */
static uint32_t wide_array_data(struct jvm_reader *reader)
{
	uint64_t klass;

	objects_find_boot_classes(reader, (const char *[]){ "[B" }, 1, &klass);
	return jvm_optional_field(reader, klass + LAYOUT_HELPER_HEADER_BYTE,
				  reader->jvm->layout.class_layout_helper, 1)
		       ?: 24;
}

void objects_read_layout(struct jvm *jvm, struct jvm_reader *reader)
{
	static const char *const names[FLAG_COUNT] = {
		[COMPRESSED_OOPS] = "UseCompressedOops",
		[COMPRESSED_CLASSES] = "UseCompressedClassPointers",
		[COMPACT_HEADERS] = "UseCompactObjectHeaders",
		[USE_SHENANDOAH] = "UseShenandoahGC",
		[USE_ZGC] = "UseZGC",
		[GENERATIONAL_ZGC] = "ZGenerational",
	};
	const struct layout *layout = &jvm->layout;
	struct object_layout *objects = &jvm->objects;
	uint64_t flags[FLAG_COUNT];

	flags_find(&reader->memory, layout, names, FLAG_COUNT, flags);
	*objects = (struct object_layout){ .oop_size = 8, .array_length = 12, .array_data = 16 };
	objects->heap = jvm_optional_word(reader, 0, layout->universe_heap);
	if (flag_is_on(&reader->memory, flags[COMPRESSED_OOPS])) {
		objects->oop_size = 4;
		objects->oop_base = jvm_optional_word(reader, 0, layout->oop_base);
		objects->oop_shift =
			jvm_optional_field(reader, 0, layout->oop_shift, sizeof(int32_t)) & 31;
	}
	objects->forwards_in_marks = flag_is_on(&reader->memory, flags[USE_SHENANDOAH]);
	if (flag_is_on(&reader->memory, flags[USE_ZGC]))
		read_zgc_layout(jvm, reader, flags[GENERATIONAL_ZGC]);
	if (flag_is_on(&reader->memory, flags[COMPACT_HEADERS])) {
		objects->array_length = 8;
		objects->array_data = 12;
	} else if (flags[COMPRESSED_CLASSES] &&
		   !flag_is_on(&reader->memory, flags[COMPRESSED_CLASSES])) {
		objects->array_length = 16;
		objects->array_data = wide_array_data(reader);
	}

	read_class_layout(jvm, reader, flags);

	uint64_t thread_class = jvm_optional_word(reader, 0, layout->thread_class);
	uint64_t string_class = jvm_optional_word(reader, 0, layout->string_class);
	objects->string_value = objects_field_offset(reader, string_class, "value");
	objects->string_coder = objects_field_offset(reader, string_class, "coder");
	objects->thread_name = objects_field_offset(reader, thread_class, "name");
	objects->thread_park_blocker = objects_field_offset(reader, thread_class, "parkBlocker");
}

static uint64_t without_color(const struct jvm *jvm, uint64_t reference)
{
	return jvm->objects.shifted_by_color ? jvm->arch->zgc_address(reference) : reference;
}

uint64_t objects_read_reference(struct jvm_reader *reader, uint64_t object, uint32_t field)
{
	const struct object_layout *objects = &reader->jvm->objects;
	uint64_t reference =
		object && field ? jvm_field(reader, object, field, objects->oop_size) : 0;

	return reference ? objects->oop_base +
				   (without_color(reader->jvm, reference) << objects->oop_shift)
			 : 0;
}

uint64_t objects_read_handle(struct jvm_reader *reader, uint64_t address)
{
	uint64_t reference = jvm_word(reader, address, 0);

	if (reference && layout_has(reader->jvm->layout.oop_handle))
		reference = jvm_word(reader, reference, 0);
	return without_color(reader->jvm, reference);
}

uint64_t objects_class(struct jvm_reader *reader, uint64_t object)
{
	const struct object_layout *objects = &reader->jvm->objects;
	uint64_t bits =
		object ? jvm_field(reader, object, objects->class_field, objects->class_size) >>
				 objects->class_drop
		       : 0;

	return bits ? objects->class_base + (bits << objects->class_shift) : 0;
}

bool objects_class_name(struct jvm_reader *reader, uint64_t klass, char *out, size_t size)
{
	char name[MAX_CLASS_NAME];

	return klass &&
	       jvm_read_symbol(reader, jvm_word(reader, klass, reader->jvm->layout.class_name),
			       name, sizeof(name)) &&
	       java_class_name(name, out, size);
}

static uint64_t follow(struct jvm_reader *reader, uint64_t reference, bool is_narrow,
		       bool *is_stale)
{
	const struct object_layout *objects = &reader->jvm->objects;

	if (!reference)
		return 0;
	if (objects->bad_colors) {
		*is_stale |= (reference & jvm_word(reader, objects->bad_colors, 0)) != 0;
		return zgc_follow(reader, reference);
	}
	return objects_newest_copy(reader,
				   is_narrow ? objects->oop_base + (reference << objects->oop_shift)
					     : reference);
}

uint64_t objects_newest_copy(struct jvm_reader *reader, uint64_t object)
{
	uint64_t mark = object ? jvm_word(reader, object, 0) : 0;

	/* A full collection first sets those bits alone. */
	return (mark & MARK_MOVED) == MARK_MOVED && mark != MARK_MOVED ? mark - MARK_MOVED : object;
}

uint64_t objects_follow_field(struct jvm_reader *reader, uint64_t object, uint32_t field,
			      bool *is_stale)
{
	uint32_t size = reader->jvm->objects.oop_size;

	return follow(reader, object && field ? jvm_field(reader, object, field, size) : 0,
		      size == 4, is_stale);
}

uint64_t objects_follow_handle(struct jvm_reader *reader, uint64_t address, bool *is_stale)
{
	uint64_t reference = jvm_word(reader, address, 0);

	if (reference && layout_has(reader->jvm->layout.oop_handle))
		reference = jvm_word(reader, reference, 0);
	return follow(reader, reference, false, is_stale);
}

uint64_t objects_follow_root(struct jvm_reader *reader, uint64_t address)
{
	return follow(reader, address ? jvm_word(reader, address, 0) : 0, false, &(bool){ false });
}

uint64_t objects_follow(struct jvm_reader *reader, uint64_t reference)
{
	return follow(reader, reference, reader->jvm->objects.oop_size == 4, &(bool){ false });
}

uint64_t objects_field(struct jvm_reader *reader, uint64_t object, uint32_t field)
{
	return objects_follow_field(reader, object, field, &(bool){ false });
}

uint64_t objects_statics(struct jvm_reader *reader, uint64_t klass)
{
	int64_t mirror = reader->jvm->layout.class_mirror;

	return klass && layout_has(mirror)
		       ? objects_follow_handle(reader, klass + mirror, &(bool){ false })
		       : 0;
}

uint64_t objects_collecting_flag(struct jvm_reader *reader)
{
	const struct layout *layout = &reader->jvm->layout;

	return layout_has(layout->heap_is_collecting)
		       ? jvm_word(reader, 0, layout->universe_heap) + layout->heap_is_collecting
		       : 0;
}

struct heap_state objects_heap_state(struct jvm_reader *reader)
{
	const struct layout *layout = &reader->jvm->layout;
	uint64_t heap = reader->jvm->objects.heap ?: jvm_word(reader, 0, layout->universe_heap);
	struct heap_state state;

	state.collections = jvm_field(reader, heap, layout->total_collections, sizeof(uint32_t));
	state.is_collecting = jvm_optional_field(reader, heap, layout->heap_is_collecting, 1);
	return state;
}
