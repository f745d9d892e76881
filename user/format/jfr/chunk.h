/*
 * One chunk of a recording, which holds all that its events refer to. Values are decoded only when
 * they are asked for. Damage is sticky: whatever is read after it is empty.
 */
#pragma once

#include "format/jfr/metadata.h"
#include "format/jfr/text.h"

#define JFR_HEADER_SIZE 68

struct jfr_header {
	uint16_t major, minor;
	uint64_t size, pools_offset, metadata_offset;
	uint64_t start_unix_ns, duration_ns;
	uint64_t start_ticks, ticks_per_second;
	bool is_finished;
	bool is_readable; /* an unfinished chunk is too, as far as the JVM has flushed it */
};

struct jfr_chunk {
	struct jfr_header header;
	const uint8_t *bytes; /* borrowed; they begin with the header */
	struct jfr_metadata metadata;
	uint64_t work_left; /* in bytes decoded: small values may refer to large ones many times */
	bool is_damaged;
};

/* Where a field's value stands. All zeroes: the type has no such field. */
struct jfr_value {
	const struct jfr_field *field;
	uint32_t offset;
};

struct jfr_fields {
	struct jfr_value of[JFR_NAME_COUNT];
};

/* Also stands for one item of an array. */
struct jfr_cursor {
	const struct jfr_type *type;
	uint32_t offset; /* of the fields */
	uint32_t next; /* of the event that follows */
};

/* False unless @bytes begin with the magic. */
bool jfr_header_read(const uint8_t bytes[static JFR_HEADER_SIZE], struct jfr_header *out);

/* Reads the types, and finds the pools. The caller clears @chunk, also if it is damaged. */
void jfr_chunk_open(struct jfr_chunk *chunk, const struct jfr_header *header, const uint8_t *bytes);
void jfr_chunk_clear(struct jfr_chunk *chunk);

/* Moves @event, which starts as all zeroes, to the next one that has a declared type. */
bool jfr_next_event(struct jfr_chunk *chunk, struct jfr_cursor *event);
/* Finds the fields at @cursor, and moves it past them. */
void jfr_read_fields(struct jfr_chunk *chunk, struct jfr_cursor *cursor, struct jfr_fields *out);
/* Moves @cursor past an item of an array, and returns a hash of its bytes. */
uint64_t jfr_skip_item(struct jfr_chunk *chunk, struct jfr_cursor *cursor);

/* A number, a boolean, or the key of a pooled value; 0 for any other. */
uint64_t jfr_number(struct jfr_chunk *chunk, struct jfr_value value);
/* The fields of a pooled value. False, and none, if the pool lacks it. */
bool jfr_follow(struct jfr_chunk *chunk, struct jfr_value value, struct jfr_fields *out);
/* The length of an array of structs, and a cursor at its first. */
size_t jfr_items(struct jfr_chunk *chunk, struct jfr_value value, struct jfr_cursor *first);
/* A string, or the one that a pooled symbol or enumeration wraps. Returns @text. */
char *jfr_text(struct jfr_chunk *chunk, struct jfr_value value, char text[static JFR_TEXT_SIZE]);
/* The same for each value in the pool of the type called @type_name: whether one is @wanted. */
bool jfr_pool_has_text(struct jfr_chunk *chunk, const char *type_name, const char *wanted);
