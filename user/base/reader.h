/*
 * A checked reader of untrusted little-endian bytes. A read past the end yields zeroes and sets
 * @failed for good, so a parser checks once, before it uses what it has read.
 */
#pragma once

#include <string.h>

#include "base/macros.h"

struct reader {
	const uint8_t *bytes;
	size_t length;
	size_t offset;
	bool failed;
};

static inline struct reader reader_at(const void *bytes, size_t length, size_t offset)
{
	return (struct reader){ bytes, length, MIN(offset, length), offset > length };
}

static inline size_t reader_left(const struct reader *reader)
{
	return reader->failed ? 0 : reader->length - reader->offset;
}

/* The next @size bytes, borrowed; NULL if there are fewer. */
static inline const void *reader_bytes(struct reader *reader, size_t size)
{
	if (reader->failed || size > reader_left(reader)) {
		reader->failed = true;
		return NULL;
	}
	reader->offset += size;
	return reader->bytes + reader->offset - size;
}

/* An unsigned number of @size bytes, at most 8. */
static inline uint64_t reader_unsigned(struct reader *reader, size_t size)
{
	const void *bytes = reader_bytes(reader, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

/* A signed number of @size bytes, from 1 to 8. */
static inline int64_t reader_signed(struct reader *reader, size_t size)
{
	unsigned int unused_bits = 64 - 8 * size;

	return (int64_t)(reader_unsigned(reader, size) << unused_bits) >> unused_bits;
}
