/*
 * A snapshot of a process, changed as a hostile one could: any byte, at any time. An input is a
 * list of edits, each of which names its place by a read that the unchanged snapshot served.
 */
#pragma once

#include "base/reader.h"
#include "base/vec.h"
#include "target/memory.h"

struct edit {
	uint8_t part; /* the target says what it means */
	uint8_t how;
	uint8_t delay; /* in reads: memory also changes between two looks at it */
	uint8_t width; /* 1 << it bytes */
	uint16_t place, offset;
	uint64_t value;
};

struct hostile_memory;

/* Copies @snapshot. Reads are noted as places for edits, until the first undo. */
struct hostile_memory *hostile_memory_new(struct memory *snapshot);
struct memory *hostile_memory_reader(struct hostile_memory *hostile);
size_t hostile_memory_places(const struct hostile_memory *hostile);

void hostile_memory_edit(struct hostile_memory *hostile, const struct edit *edit);
/* Edits @size bytes that are no part of the memory, such as registers. */
void hostile_memory_edit_bytes(struct hostile_memory *hostile, const struct edit *edit, void *bytes,
			       size_t size);
/* From now on every address can be read: what the snapshot lacks is one word, repeated. */
void hostile_memory_fill(struct hostile_memory *hostile, const struct edit *edit);
/* Applies all the edits of @input. One in 24 is a fill. */
void hostile_memory_apply(struct hostile_memory *hostile, struct reader *input);
/* Takes all that back. */
void hostile_memory_undo(struct hostile_memory *hostile);

static inline bool edit_read(struct reader *input, struct edit *out)
{
	const void *bytes = reader_bytes(input, sizeof(*out));

	return bytes && memcpy(out, bytes, sizeof(*out));
}
