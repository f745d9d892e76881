/* Many small allocations that are freed together. All zeroes is empty. */
#pragma once

#include "base/vec.h"

#define ARENA_CHUNK (64 * KIB)

struct arena {
	VEC(char *) chunks;
	char *next;
	size_t left;
};

/* Aligned for pointers and 64-bit numbers, and not zeroed. */
static inline void *arena_alloc(struct arena *arena, size_t size)
{
	size = roundup(size, sizeof(uint64_t));
	if (size > arena->left || !arena->next) {
		arena->left = MAX(size, ARENA_CHUNK);
		arena->next = xmalloc(arena->left);
		vec_push(&arena->chunks, arena->next);
	}
	arena->left -= size;
	arena->next += size;
	return arena->next - size;
}

static inline void arena_free(struct arena *arena)
{
	vec_for_each(chunk, &arena->chunks)
		free(*chunk);
	free(arena->chunks.items);
	*arena = (struct arena){ 0 };
}
