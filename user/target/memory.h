/*
 * The memory reader. Everything learnt about a target goes through it, so a live process, a core
 * file, GDB and a recorded case share all the code above. A failed read is routine, and silent.
 */
#pragma once

#include "base/macros.h"

/* Each source embeds this in a structure of its own. */
struct memory {
	/* Returns how many bytes from @address on it could read, at most @size. */
	size_t (*read)(struct memory *memory, uint64_t address, void *out, size_t size);
	void (*free)(struct memory *memory);
};

static inline size_t memory_read_some(struct memory *memory, uint64_t address, void *out,
				      size_t size)
{
	return memory->read(memory, address, out, size);
}

must_check static inline bool memory_read(struct memory *memory, uint64_t address, void *out,
					  size_t size)
{
	return memory->read(memory, address, out, size) == size;
}

/* Reads an unsigned number of @size bytes, at most 8. Leaves *@out alone on failure. */
must_check static inline bool memory_read_unsigned(struct memory *memory, uint64_t address,
						   size_t size, uint64_t *out)
{
	uint64_t value = 0;

	if (!memory_read(memory, address, &value, size))
		return false;
	*out = value;
	return true;
}

must_check static inline bool memory_read_word(struct memory *memory, uint64_t address,
					       uint64_t *out)
{
	return memory_read_unsigned(memory, address, sizeof(*out), out);
}

/* Reads a C string, cut to fit @size with its terminator. */
must_check static inline bool memory_read_string(struct memory *memory, uint64_t address, char *out,
						 size_t size)
{
	size_t length = memory_read_some(memory, address, out, size - 1);

	out[length] = '\0';
	return length > 0;
}

/* Accepts NULL. */
static inline void memory_free(struct memory *memory)
{
	if (memory)
		memory->free(memory);
}
