/* Growable bytes. Inside a JVM running out of memory must not be fatal, so it only sets a flag. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

/* All zeroes is empty. */
struct buffer {
	char *bytes;
	size_t length, capacity;
	bool failed; /* something was left out */
};

/* Adds @size bytes for the caller to fill in; NULL if it cannot. */
static inline void *buffer_extend(struct buffer *buffer, size_t size)
{
	if (buffer->failed)
		return NULL;
	if (!buffer->bytes || size > buffer->capacity - buffer->length) {
		size_t capacity = 2 * (buffer->length + size) + 256;
		char *bytes = realloc(buffer->bytes, capacity);

		buffer->failed = !bytes;
		if (!bytes)
			return NULL;
		buffer->bytes = bytes;
		buffer->capacity = capacity;
	}
	buffer->length += size;
	return buffer->bytes + buffer->length - size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	void *room = size ? buffer_extend(buffer, size) : NULL;

	if (room)
		memcpy(room, bytes, size);
}

static inline void buffer_free(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}
