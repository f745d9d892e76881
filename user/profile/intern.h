/*
 * Sets that number their members densely, from 1. The index holds only those numbers, so a member
 * costs 5 to 11 bytes beyond itself: a profile has millions. All zeroes is empty.
 */
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/table.h"
#include "base/vec.h"

struct id_index {
	uint32_t *slots; /* 0: free */
	size_t capacity; /* a power of two */
};

/* Records of one size, identified by their leading bytes. */
struct record_set {
	VEC(uint8_t) bytes;
	size_t count;
	size_t sealed; /* the first so many are not in the index, and are never found */
	struct id_index index;
};

struct record_shape {
	size_t size;
	size_t key_size;
};

static inline void *record_set_get(const struct record_set *set, struct record_shape shape,
				   uint32_t id)
{
	return set->bytes.items + (id - 1) * shape.size;
}

static inline size_t id_index_home(const struct id_index *index, const void *key, size_t size)
{
	return XXH3_64bits_withSeed(key, size, table_seed) & (index->capacity - 1);
}

static inline bool id_index_is_full(const struct id_index *index, size_t count)
{
	return 4 * (count + 1) > 3 * index->capacity;
}

void record_set_grow_index(struct record_set *set, struct record_shape shape);

/* The slot of the index that has the record which starts with @key, or where it would go. */
static inline __attribute__((always_inline)) uint32_t *
record_set_slot(const struct record_set *set, struct record_shape shape, const void *key)
{
	uint32_t *slots = set->index.slots;
	size_t i = id_index_home(&set->index, key, shape.key_size);

	while (slots[i] && memcmp(record_set_get(set, shape, slots[i]), key, shape.key_size) != 0)
		i = (i + 1) & (set->index.capacity - 1);
	return &slots[i];
}

/* The id of the record that starts with @key, or 0. */
static inline uint32_t record_set_find(const struct record_set *set, struct record_shape shape,
				       const void *key)
{
	return set->index.capacity ? *record_set_slot(set, shape, key) : 0;
}

/* The same, but it adds a new one, which is zero after its key. Records move. */
static inline __attribute__((always_inline)) uint32_t
record_set_intern(struct record_set *set, struct record_shape shape, const void *key)
{
	if (id_index_is_full(&set->index, set->count - set->sealed))
		record_set_grow_index(set, shape);

	uint32_t *slot = record_set_slot(set, shape, key);

	if (*slot)
		return *slot;
	vec_reserve(&set->bytes, set->bytes.count + shape.size);
	uint8_t *record = set->bytes.items + set->bytes.count;
	memcpy(record, key, shape.key_size);
	memset(record + shape.key_size, 0, shape.size - shape.key_size);
	set->bytes.count += shape.size;
	return *slot = ++set->count;
}

/* Sets how many records are sealed. The next record_set_intern() indexes the others. */
void record_set_seal(struct record_set *set, size_t count);

/* Starts to fetch what interning each of these @count records will read. */
static inline __attribute__((always_inline)) void record_set_prefetch(const struct record_set *set,
								      struct record_shape shape,
								      const void *records,
								      size_t count)
{
	const uint32_t *slots = set->index.slots;
	const uint8_t *first = records, *end = first + (slots ? count : 0) * shape.size;
	size_t last = set->index.capacity - 1;

	for (const uint8_t *key = first; key < end; key += shape.size)
		__builtin_prefetch(&slots[id_index_home(&set->index, key, shape.key_size)]);
	for (const uint8_t *key = first; key < end; key += shape.size) {
		size_t home = id_index_home(&set->index, key, shape.key_size);

		for (size_t i = 0; i < 4 && slots[(home + i) & last]; i++)
			__builtin_prefetch(record_set_get(set, shape, slots[(home + i) & last]));
	}
}

size_t record_set_memory(const struct record_set *set);
void record_set_clear(struct record_set *set);

/* Byte strings that never move. Each is aligned to 4 bytes and followed by a NUL. */
struct blob_set {
	VEC(uint32_t *) blobs; /* a size, then the bytes */
	VEC(uint32_t *) chunks;
	uint32_t *unused;
	size_t unused_words;
	size_t chunk_bytes;
	struct id_index index;
};

uint32_t blob_set_intern(struct blob_set *set, const void *bytes, size_t size);

static inline const void *blob_set_get(const struct blob_set *set, uint32_t id)
{
	return set->blobs.items[id - 1] + 1;
}

static inline size_t blob_set_size(const struct blob_set *set, uint32_t id)
{
	return set->blobs.items[id - 1][0];
}

size_t blob_set_memory(const struct blob_set *set);
void blob_set_clear(struct blob_set *set);
