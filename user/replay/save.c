#include <jansson.h>

#include "format/destination.h"
#include "format/gzip.h"
#include "replay/fields.h"
#include "replay/file.h"
#include "replay/register_numbers.h"
#include "target/snapshot.h"

static json_t *numbers(const void *structure, const struct replay_field *fields)
{
	json_t *object = json_object();

	for (const struct replay_field *field = fields; field->name; field++) {
		struct reader reader = reader_at(
			structure, field->offset + field->size * field->count, field->offset);
		json_t *list = json_array();

		while (reader_left(&reader))
			json_array_append_new(list, json_integer((json_int_t)reader_unsigned(
							    &reader, field->size)));
		json_object_set(object, field->name,
				field->count == 1 ? json_array_get(list, 0) : list);
		json_decref(list);
	}
	return object;
}

static json_t *hex(const uint8_t *bytes, size_t size)
{
	cleanup(freep) char *text = xmalloc(2 * size);

	for (size_t i = 0; i < 2 * size; i++)
		text[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
	return json_stringn_nocheck(text, 2 * size);
}

static void add_bytes(void *list, uint64_t address, const uint8_t *bytes, size_t size)
{
	json_array_append_new(list, json_pack("{sI so}", "address", (json_int_t)address, "bytes",
					      hex(bytes, size)));
}

static json_t *segments(const struct segment *first, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++) {
		add_bytes(list, first[i].address, first[i].bytes, first[i].length);
		json_object_set_new(json_array_get(list, i), "holes",
				    hex(first[i].holes, segment_hole_count(&first[i])));
	}
	return list;
}

static json_t *frame_list(const struct frames *frames, const frame_id *ids, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++) {
		struct frame frame = frames_get(frames, ids[i]);
		json_t *object = numbers(&frame, frame_fields);
		string_id library = frame.binary ? frames_binary(frames, frame.binary).path : 0;

		json_object_update_new(object,
				       json_pack("{ss ss ss}", "class",
						 frames_string(frames, frame.class_name), "name",
						 frames_string(frames, frame.name), "library",
						 frames_string(frames, library)));
		json_array_append_new(list, object);
	}
	return list;
}

static json_t *native_sites(const struct replay_case *replay)
{
	json_t *list = json_array();

	table_for_each(slot, &replay->sites) {
		const struct site *site = slot->pointer;
		struct site saved = *site;

		rule_numbers_to_file(&replay->arch, &saved.rule);
		json_t *object = numbers(&saved, site_fields);

		json_object_update_new(
			object,
			json_pack("{sI sb so}", "pc", (json_int_t)(slot->key >> 2), "at_return",
				  (int)(slot->key & 1), "frames",
				  frame_list(replay->frames, site->frames, site->frame_count)));
		json_array_append_new(list, object);
	}
	return list;
}

static json_t *jvm_facts(const struct replay_case *replay)
{
	const struct jvm *jvm = replay->jvm;
	json_t *object = numbers(jvm, jvm_fields), *heaps = json_array(), *symbols = json_object();
	const char *release =
		frames_string(replay->frames, frames_intern_string(replay->frames, jvm->release));

	for (size_t i = 0; i < jvm->heap_count; i++)
		json_array_append_new(heaps, numbers(&jvm->heaps[i], heap_fields));
	vec_for_each(symbol, &replay->symbols)
		json_object_set_new(symbols, symbol->name,
				    json_integer((json_int_t)symbol->address));
	json_object_update_new(object, json_pack("{ss so so so}", "release", release, "layout",
						 numbers(&jvm->layout, layout_fields), "heaps",
						 heaps, "symbols", symbols));
	return object;
}

static json_t *sample_facts(const struct arch *arch, const struct sample *sample)
{
	json_t *object = numbers(sample, sample_fields), *values = json_array();
	register_set known = 0;

	for (size_t number = 0; number < arch->register_count; number++) {
		uint8_t reg = arch_register_of_dwarf(arch, number);

		json_array_append_new(values,
				      json_integer((json_int_t)sample->registers.value[reg]));
		known |= register_is_known(&sample->registers, reg) ? REGISTER_BIT(number) : 0;
	}
	json_object_update_new(object, json_pack("{so sI}", "registers", values, "known_registers",
						 (json_int_t)known));
	return object;
}

static json_t *document(const struct replay_case *replay)
{
	const struct sample *sample = replay->sample;
	const struct segment stacks[] = { sample->stack, sample->rest };
	json_t *memory = json_array(), *code = json_array();

	snapshot_for_each(replay->memory, add_bytes, memory);
	table_for_each(slot, &replay->code)
		json_array_append_new(code, json_integer((json_int_t)slot->key - 1));
	return json_pack("{si ss sI so so so so so* so so so}", "jprof_replay",
			 REPLAY_FORMAT_VERSION, "arch", replay->arch.name, "signature_bits",
			 (json_int_t)replay->arch.signature_bits, "stack",
			 frame_list(replay->frames, replay->stack.items, replay->stack.count),
			 "sample", sample_facts(&replay->arch, sample), "stack_copy",
			 segments(stacks, sample->rest.length ? 2 : 1), "chunks",
			 segments(sample->chunks, sample->chunk_count), "jvm",
			 replay->jvm ? jvm_facts(replay) : NULL, "native_sites",
			 native_sites(replay), "native_code", code, "memory", memory);
}

static int write_gzipped(FILE *out, void *text, struct error *err)
{
	struct gzip_writer *writer = gzip_writer_new(out);

	(void)err;
	gzip_writer_add(writer, text, strlen(text));
	gzip_writer_finish(writer);
	return 0;
}

int replay_save(const struct replay_case *replay, const char *path, struct error *err)
{
	cleanup(json_decrefp) json_t *root = document(replay);
	cleanup(freep) char *text = json_dumps(root, JSON_COMPACT);

	return text ? destination_write_private(path, write_gzipped, text, err)
		    : error_set(err, -ENOMEM, "cannot encode %s", path);
}
