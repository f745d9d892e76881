#include "format/jfr/chunk.h"

#include "format/jfr/numbers.h"
#include "profile/intern.h"

#define EVENT_METADATA 0
#define EVENT_POOLS 1
#define STATE_FINISHED 0
#define STATE_UPDATING 255
#define MAX_NESTING 16
/* Real recordings need under 20. */
#define WORK_PER_BYTE 128
#define MAX_POOLED (16 * MIB)

bool jfr_header_read(const uint8_t bytes[static JFR_HEADER_SIZE], struct jfr_header *out)
{
	struct reader reader = reader_at(bytes, JFR_HEADER_SIZE, 4);

	out->major = jfr_big_endian(&reader, 2);
	out->minor = jfr_big_endian(&reader, 2);
	out->size = jfr_big_endian(&reader, 8);
	out->pools_offset = jfr_big_endian(&reader, 8);
	out->metadata_offset = jfr_big_endian(&reader, 8);
	out->start_unix_ns = jfr_big_endian(&reader, 8);
	out->duration_ns = jfr_big_endian(&reader, 8);
	out->start_ticks = jfr_big_endian(&reader, 8);
	out->ticks_per_second = jfr_big_endian(&reader, 8);

	uint8_t state = jfr_big_endian(&reader, 1);

	out->is_readable = out->pools_offset && out->metadata_offset && state != STATE_UPDATING;
	out->is_finished = out->is_readable && state == STATE_FINISHED;
	return memcmp(bytes, "FLR", 4) == 0;
}

static struct reader begin(const struct jfr_chunk *chunk, size_t offset)
{
	struct reader reader = reader_at(chunk->bytes, chunk->header.size, offset);

	reader.failed |= chunk->is_damaged;
	return reader;
}

/* Charges what @reader has read since @offset. False if the chunk is damaged. */
static bool end(struct jfr_chunk *chunk, const struct reader *reader, size_t offset)
{
	uint64_t work = reader->offset - offset;

	chunk->is_damaged |= reader->failed || work > chunk->work_left;
	chunk->work_left -= MIN(work, chunk->work_left);
	return !chunk->is_damaged;
}

static void skip_field(struct reader *reader, const struct jfr_field *field, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it. */
static void skip_value(struct reader *reader, const struct jfr_type *type, int depth)
{
	static const uint8_t sizes[] = { [JFR_BYTE] = 1, [JFR_FLOAT] = 4, [JFR_DOUBLE] = 8 };
	uint64_t key;

	if (type->varint_count) {
		jfr_skip_varints(reader, type->varint_count);
	} else if (type->shape == JFR_VARINT) {
		jfr_varint(reader);
	} else if (type->shape == JFR_STRING) {
		jfr_read_text(reader, NULL, &key);
	} else if (type->shape != JFR_STRUCT) {
		reader_bytes(reader, sizes[type->shape]);
	} else {
		/* Structs that take no bytes could be nested to take any time. */
		reader->failed |= depth > MAX_NESTING || (depth && !type->fields.count);
		for (size_t i = 0; i < type->fields.count && !reader->failed; i++)
			skip_field(reader, &type->fields.items[i], depth + 1);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it. */
static void skip_field(struct reader *reader, const struct jfr_field *field, int depth)
{
	for (size_t left = field->is_array ? jfr_count(reader) : 1; left && !reader->failed;
	     left--) {
		if (field->is_pooled)
			jfr_varint(reader);
		else
			skip_value(reader, field->type, depth);
	}
}

/* Returns a reader of just the event at @offset, which stands after its size and its type. */
static struct reader open_event(const struct jfr_chunk *chunk, size_t offset, uint64_t *type_id)
{
	struct reader reader = begin(chunk, offset);
	uint64_t size = jfr_varint(&reader);

	*type_id = jfr_varint(&reader);
	reader.failed |= size < reader.offset - offset || size > reader.length - offset;
	if (!reader.failed)
		reader.length = offset + size;
	return reader;
}

static void read_pools(struct jfr_chunk *chunk, struct reader *reader, size_t *pooled)
{
	/* The event's time, its duration, the way to another such event, and its flags. */
	for (int i = 0; i < 3; i++)
		jfr_varint(reader);
	reader_bytes(reader, 1);
	for (size_t pools = jfr_count(reader); pools && !reader->failed; pools--) {
		struct jfr_type *type = table_get(&chunk->metadata.types, jfr_varint(reader));

		reader->failed |= !type;
		for (size_t left = jfr_count(reader); type && left && !reader->failed; left--) {
			struct table_slot *slot = table_insert(&type->pool, jfr_varint(reader));

			/* Of two values with one key, the JDK's reader keeps the first. */
			if (!slot->value) {
				slot->value = reader->offset;
				reader->failed |= ++*pooled > MAX_POOLED;
			}
			skip_value(reader, type, 0);
		}
	}
}

void jfr_chunk_open(struct jfr_chunk *chunk, const struct jfr_header *header, const uint8_t *bytes)
{
	*chunk = (struct jfr_chunk){ .header = *header,
				     .bytes = bytes,
				     .work_left = header->size * WORK_PER_BYTE };

	uint64_t type_id;
	struct reader reader = open_event(chunk, header->metadata_offset, &type_id);
	size_t pooled = 0;

	reader.failed |= type_id != EVENT_METADATA;
	jfr_metadata_read(&chunk->metadata, &reader);
	for (size_t offset = JFR_HEADER_SIZE; offset < header->size && !reader.failed;
	     offset = reader.length) {
		reader = open_event(chunk, offset, &type_id);
		if (type_id == EVENT_POOLS)
			read_pools(chunk, &reader, &pooled);
	}
	chunk->is_damaged = reader.failed;
}

void jfr_chunk_clear(struct jfr_chunk *chunk)
{
	jfr_metadata_clear(&chunk->metadata);
}

bool jfr_next_event(struct jfr_chunk *chunk, struct jfr_cursor *event)
{
	event->next = event->next ?: JFR_HEADER_SIZE;
	while (event->next < chunk->header.size && !chunk->is_damaged) {
		uint64_t type_id;
		const struct reader reader = open_event(chunk, event->next, &type_id);

		event->type = table_get(&chunk->metadata.types, type_id);
		event->offset = reader.offset;
		event->next = reader.length;
		if (event->type && type_id > EVENT_POOLS)
			return true;
	}
	return false;
}

void jfr_read_fields(struct jfr_chunk *chunk, struct jfr_cursor *cursor, struct jfr_fields *out)
{
	struct reader reader = begin(chunk, cursor->offset);

	memset(out, 0, sizeof(*out));
	reader.length = cursor->next ?: reader.length;
	vec_for_each(field, &cursor->type->fields) {
		if (reader.failed)
			break;
		out->of[field->name] = (struct jfr_value){ field, reader.offset };
		skip_field(&reader, field, 1);
	}
	end(chunk, &reader, cursor->offset);
	cursor->offset = reader.offset;
}

uint64_t jfr_skip_item(struct jfr_chunk *chunk, struct jfr_cursor *cursor)
{
	struct reader reader = begin(chunk, cursor->offset);
	size_t start = reader.offset;

	skip_value(&reader, cursor->type, 0);
	end(chunk, &reader, start);
	cursor->offset = reader.offset;
	return XXH3_64bits_withSeed(chunk->bytes + start, reader.offset - start,
				    table_seed ^ (uintptr_t)cursor->type);
}

uint64_t jfr_number(struct jfr_chunk *chunk, struct jfr_value value)
{
	struct reader reader = begin(chunk, value.offset);

	if (!value.field || value.field->is_array)
		return 0;
	if (value.field->is_pooled || value.field->type->shape == JFR_VARINT)
		return jfr_varint(&reader);
	return value.field->type->shape == JFR_BYTE ? reader_unsigned(&reader, 1) : 0;
}

/* 0 if there is no such value. */
static uint32_t pooled_offset(const struct jfr_type *type, uint64_t key)
{
	const struct table_slot *slot = table_find(&type->pool, key);

	return slot ? slot->value : 0;
}

/* Where the value itself stands, be it in the field or in the pool. */
static uint32_t value_offset(struct jfr_chunk *chunk, struct jfr_value value)
{
	if (!value.field || value.field->is_array)
		return 0;
	return value.field->is_pooled ? pooled_offset(value.field->type, jfr_number(chunk, value))
				      : value.offset;
}

bool jfr_follow(struct jfr_chunk *chunk, struct jfr_value value, struct jfr_fields *out)
{
	uint32_t offset = value_offset(chunk, value);

	if (offset)
		jfr_read_fields(chunk, &(struct jfr_cursor){ value.field->type, offset, 0 }, out);
	else
		memset(out, 0, sizeof(*out));
	return offset;
}

size_t jfr_items(struct jfr_chunk *chunk, struct jfr_value value, struct jfr_cursor *first)
{
	if (!value.field || !value.field->is_array || value.field->is_pooled)
		return 0;

	struct reader reader = begin(chunk, value.offset);
	size_t count = jfr_count(&reader);

	*first = (struct jfr_cursor){ value.field->type, reader.offset, 0 };
	return count;
}

/* A text may stand behind a wrapper, the wrapper's field, and a key into the pool of strings. */
static char *text_at(struct jfr_chunk *chunk, const struct jfr_type *type, uint32_t offset,
		     char text[static JFR_TEXT_SIZE])
{
	text[0] = '\0';
	for (int step = 0; offset && step < 4; step++) {
		if (type->shape == JFR_STRING) {
			struct reader reader = begin(chunk, offset);
			uint64_t key = 0;
			bool is_here = jfr_read_text(&reader, text, &key);

			if (!end(chunk, &reader, offset) || is_here)
				break;
			offset = pooled_offset(type, key);
		} else if (type->fields.count == 1) {
			const struct jfr_field *field = type->fields.items;

			offset = value_offset(chunk, (struct jfr_value){ field, offset });
			type = field->type;
		}
	}
	return text;
}

char *jfr_text(struct jfr_chunk *chunk, struct jfr_value value, char text[static JFR_TEXT_SIZE])
{
	uint32_t offset = value_offset(chunk, value);

	return text_at(chunk, offset ? value.field->type : NULL, offset, text);
}

bool jfr_pool_has_text(struct jfr_chunk *chunk, const char *type_name, const char *wanted)
{
	char text[JFR_TEXT_SIZE];

	table_for_each(declared, &chunk->metadata.types) {
		const struct jfr_type *type = declared->pointer;

		if (strcmp(type->name, type_name) != 0)
			continue;
		table_for_each(slot, &type->pool) {
			if (strcmp(text_at(chunk, type, slot->value, text), wanted) == 0)
				return true;
		}
	}
	return false;
}
