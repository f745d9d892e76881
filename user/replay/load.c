#include <ctype.h>
#include <jansson.h>
#include <zlib.h>

#include "replay/fields.h"
#include "replay/file.h"
#include "replay/register_numbers.h"
#include "target/snapshot.h"

/* The deepest stack alone takes 32 MiB as text. */
#define MAX_TEXT_SIZE (64 * MIB)
/* A JSON value takes up to 200 bytes once parsed. */
#define MAX_VALUES MIB
#define ARCH_NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_"
#define MAX_ARCH_NAME 32

typedef VEC(uint8_t) byte_list;

static uint64_t number(const json_t *object, const char *name)
{
	return json_integer_value(json_object_get(object, name));
}

/* A field that the file lacks keeps the value that it has. */
static void read_numbers(const json_t *object, const struct replay_field *fields, void *structure)
{
	for (const struct replay_field *field = fields; field->name; field++) {
		const json_t *value = json_object_get(object, field->name);

		for (size_t i = 0; value && i < field->count; i++) {
			json_int_t element = json_integer_value(
				field->count == 1 ? value : json_array_get(value, i));

			element = field->is_bool ? element != 0 : element;
			memcpy((char *)structure + field->offset + i * field->size, &element,
			       field->size);
		}
	}
}

static bool read_hex(const json_t *object, const char *name, byte_list *out)
{
	const json_t *value = json_object_get(object, name);
	const char *text = json_string_value(value);

	out->count = 0;
	for (size_t i = 0; i + 1 < json_string_length(value); i += 2) {
		if (!isxdigit((unsigned char)text[i]) || !isxdigit((unsigned char)text[i + 1]))
			return false;
		vec_push(out, (uint8_t)strtoul((char[]){ text[i], text[i + 1], '\0' }, NULL, 16));
	}
	return text;
}

static bool read_segment(const json_t *object, byte_list storage[2], struct segment *out)
{
	if (!read_hex(object, "bytes", &storage[0]) || !read_hex(object, "holes", &storage[1]))
		return false;
	*out = (struct segment){ .address = number(object, "address"),
				 .bytes = storage[0].items,
				 .length = storage[0].count,
				 .holes = storage[1].count ? storage[1].items : NULL };
	return storage[1].count == segment_hole_count(out);
}

/*
 * The first release read a JavaThread's fields from any of the JVM's threads. One that deoptimizes
 * has its last Java frame on its stack.
 */
static void drop_foreign_fields(struct sample *sample)
{
	struct record_jvm *thread = &sample->jvm;

	if (thread->deoptimizing && thread->anchor_sp &&
	    thread->anchor_sp - sample->stack.address > RECORD_MAX_COPY)
		thread->anchor_sp = thread->anchor_pc = thread->anchor_fp = thread->deoptimizing =
			0;
}

static struct registers read_registers(const struct arch *arch, const json_t *sample)
{
	const json_t *values = json_object_get(sample, "registers");
	register_set known = number(sample, "known_registers");
	struct registers registers = { 0 };

	for (size_t reg = 0; reg < arch->register_count; reg++) {
		uint8_t dwarf = arch->registers[reg].dwarf;

		registers.value[reg] = json_integer_value(json_array_get(values, dwarf));
		registers.known |= known & REGISTER_BIT(dwarf) ? REGISTER_BIT(reg) : 0;
	}
	return registers;
}

static bool read_sample(const json_t *root, struct replay_case *replay)
{
	const json_t *stacks = json_object_get(root, "stack_copy");
	const json_t *chunk_list = json_object_get(root, "chunks");
	struct segment chunks[RECORD_MAX_CHUNKS];
	byte_list storage[RECORD_MAX_CHUNKS + 2][2] = { 0 };
	struct sample sample = { .chunks = chunks,
				 .chunk_count =
					 MIN(json_array_size(chunk_list), RECORD_MAX_CHUNKS) };
	bool good = read_segment(json_array_get(stacks, 0), storage[0], &sample.stack) &&
		    (json_array_size(stacks) < 2 ||
		     read_segment(json_array_get(stacks, 1), storage[1], &sample.rest));
	size_t size;

	read_numbers(json_object_get(root, "sample"), sample_fields, &sample);
	sample.registers = read_registers(&replay->arch, json_object_get(root, "sample"));
	drop_foreign_fields(&sample);
	for (size_t i = 0; good && i < sample.chunk_count; i++)
		good = read_segment(json_array_get(chunk_list, i), storage[i + 2], &chunks[i]);
	if (good)
		replay->sample = sample_copy(&sample, &size);
	for (size_t i = 0; i < ARRAY_SIZE(storage); i++) {
		vec_free(&storage[i][0]);
		vec_free(&storage[i][1]);
	}
	return good;
}

static bool read_memory(const json_t *runs, struct memory *snapshot)
{
	byte_list bytes = { 0 };
	bool good = true;

	for (size_t i = 0; good && i < json_array_size(runs); i++) {
		const json_t *run = json_array_get(runs, i);

		good = read_hex(run, "bytes", &bytes) &&
		       snapshot_put(snapshot, number(run, "address"), bytes.items, bytes.count);
	}
	vec_free(&bytes);
	return good;
}

static string_id read_string(struct frames *frames, const json_t *object, const char *name)
{
	const char *text = json_string_value(json_object_get(object, name));

	return text ? frames_intern_string(frames, text) : 0;
}

/* Only a walk ends in a mark, so the frames of a native site have none. */
static frame_id read_frame(struct frames *frames, const json_t *object, bool may_be_mark)
{
	const struct binary library = { .path = read_string(frames, object, "library") };
	struct frame frame = { .class_name = read_string(frames, object, "class"),
			       .name = read_string(frames, object, "name") };

	read_numbers(object, frame_fields, &frame);
	if (frame.kind >= FRAME_KIND_COUNT || (frame.kind == FRAME_INCOMPLETE && !may_be_mark))
		frame.kind = FRAME_OTHER;
	frame.binary = library.path ? frames_intern_binary(frames, &library) : 0;
	return frames_intern(frames, &frame);
}

static void read_native_site(const json_t *object, struct replay_case *replay)
{
	const json_t *frames = json_object_get(object, "frames");
	size_t count = MIN(json_array_size(frames), SITE_MAX_FRAMES);
	struct site *site = xcalloc(1, sizeof(*site) + count * sizeof(*site->frames));
	uint64_t key = replay_site_key(number(object, "pc"),
				       json_is_true(json_object_get(object, "at_return")));
	struct table_slot *slot = table_insert(&replay->sites, key);

	read_numbers(object, site_fields, site);
	rule_numbers_from_file(&replay->arch, &site->rule);
	for (; site->frame_count < count; site->frame_count++)
		site->frames[site->frame_count] = read_frame(
			replay->frames, json_array_get(frames, site->frame_count), false);
	free(slot->pointer);
	slot->pointer = site;
}

/* The first release saved no widths. A case holds only what it read, so read it as it did. */
static void assume_first_widths(const json_t *saved, struct layout *layout)
{
	const json_t *kind = json_object_get(saved, "blob_kind");

	layout->blob_header_size_width = layout->blob_frame_complete_width =
		kind && layout_has(json_integer_value(kind)) ? sizeof(int16_t) : sizeof(int32_t);
}

static void read_jvm(const json_t *object, struct replay_case *replay)
{
	const json_t *heaps = json_object_get(object, "heaps");
	struct jvm *jvm = replay->jvm = xnew(struct jvm);
	const char *name;
	json_t *address;

	jvm->arch = &replay->arch;
	for (const struct replay_field *field = layout_fields; field->name; field++)
		memcpy((char *)&jvm->layout + field->offset, &(int64_t){ LAYOUT_ABSENT },
		       field->size);
	assume_first_widths(json_object_get(object, "layout"), &jvm->layout);
	read_numbers(json_object_get(object, "layout"), layout_fields, &jvm->layout);
	/* The first release saved no traits. Of its JDKs, only 8 has a single code heap. */
	jvm->traits = traits_of_version(layout_has(jvm->layout.single_code_heap) ? 8 : 0);
	read_numbers(object, jvm_fields, jvm);
	for (; jvm->heap_count < MIN(json_array_size(heaps), JVM_MAX_CODE_HEAPS); jvm->heap_count++)
		read_numbers(json_array_get(heaps, jvm->heap_count), heap_fields,
			     &jvm->heaps[jvm->heap_count]);
	json_object_foreach(json_object_get(object, "symbols"), name, address)
		vec_push(&replay->symbols,
			 (struct replay_symbol){ xstrdup(name), json_integer_value(address) });
}

static bool read_case(const json_t *root, struct replay_case *replay)
{
	const json_t *jvm = json_object_get(root, "jvm"), *item;
	size_t i;

	json_array_foreach(json_object_get(root, "stack"), i, item)
		vec_push(&replay->stack, read_frame(replay->frames, item, true));
	json_array_foreach(json_object_get(root, "native_sites"), i, item)
		read_native_site(item, replay);
	json_array_foreach(json_object_get(root, "native_code"), i, item)
	{
		if (json_integer_value(item) >= 0)
			table_insert(&replay->code, (uint64_t)json_integer_value(item) + 1);
	}
	if (jvm)
		read_jvm(jvm, replay);
	return read_sample(root, replay) &&
	       read_memory(json_object_get(root, "memory"), replay->memory) &&
	       replay_case_is_sane(replay);
}

struct text_source {
	gzFile file;
	size_t values; /* or more: strings are not told apart */
};

static size_t read_gzipped(void *buffer, size_t size, void *context)
{
	struct text_source *source = context;
	const char *text = buffer;

	if ((size_t)gztell(source->file) > MAX_TEXT_SIZE || source->values > MAX_VALUES)
		return (size_t)-1;
	int length = gzread(source->file, buffer, size);

	for (int i = 0; i < length; i++)
		source->values += text[i] == ',' || text[i] == '[' || text[i] == '{';
	return (size_t)length;
}

int replay_load(const char *path, struct replay_case **out, struct error *err)
{
	gzFile file = gzopen(path, "rbe");

	if (!file)
		return error_set(err, -errno, "cannot open %s: %m", path);
	cleanup(json_decrefp) json_t *root =
		json_load_callback(read_gzipped, &(struct text_source){ .file = file }, 0, NULL);
	gzclose(file);

	uint64_t version = number(root, "jprof_replay");
	if (!version)
		return error_set(err, -EINVAL,
				 "%s is not a whole replay case of at most %lu MiB and 2^20 "
				 "values; make one with "
				 "--save-incomplete",
				 path, MAX_TEXT_SIZE / MIB);
	if (version > REPLAY_FORMAT_VERSION)
		return error_set(err, -ENOTSUP,
				 "%s is in a later format; use the jprof that saved it", path);
	const char *name = json_string_value(json_object_get(root, "arch")) ?: "";
	const struct arch *arch = version == 1 ? arch_of_first_release() : arch_by_name(name);

	if (!arch)
		return error_set(
			err, -ENOTSUP,
			"%s is of the architecture '%.*s', which this jprof does not know; "
			"use the jprof that saved it",
			path, (int)MIN(strspn(name, ARCH_NAME_LETTERS), MAX_ARCH_NAME), name);
	const struct arch machine = arch_with_signature_mask(arch, number(root, "signature_bits"));
	cleanup(replay_case_freep) struct replay_case *replay = replay_case_new(&machine);

	if (!read_case(root, replay))
		return error_set(err, -EINVAL, "%s is corrupt; save the sample again", path);
	*out = take(replay);
	return 0;
}
