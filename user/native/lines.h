/* Source lines and inlined functions from DWARF. */
#pragma once

#include <gelf.h>

#include "base/macros.h"

/* Holds copies of what it needs, and caches: one thread at a time may use it. */
struct lines;

/* The strings are borrowed, and may be NULL. */
struct source_place {
	const char *function; /* its linker name, where DWARF gives one */
	const char *file;
	uint32_t line;
};

/* @shared is dwz's supplementary file, or NULL. Returns NULL if @elf has no DWARF. */
struct lines *lines_load(Elf *elf, Elf *shared);
void lines_free(struct lines *lines); /* accepts NULL */

/*
 * Fills in the functions that hold the link-time @address, from the innermost inlined one to the
 * real one, and returns their number. Accepts NULL.
 */
size_t lines_find(struct lines *lines, uint64_t address, struct source_place *out, size_t capacity);

size_t lines_memory(const struct lines *lines); /* accepts NULL */
