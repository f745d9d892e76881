#include "target/memory_cache.h"

#include <string.h>

#include "base/alloc.h"
#include "base/table.h"

#define CACHE_PAGE (4 * KIB)

struct memory_cache {
	struct memory memory;
	struct memory *source;
	size_t max_pages;
	struct table pages; /* page number + 1 -> its bytes */
};

static const uint8_t *page_of(struct memory_cache *cache, uint64_t address)
{
	uint64_t number = address / CACHE_PAGE;
	const uint8_t *known = table_get(&cache->pages, number + 1);

	if (known)
		return known;
	cleanup(freep) uint8_t *page = xmalloc(CACHE_PAGE);
	if (!memory_read(cache->source, number * CACHE_PAGE, page, CACHE_PAGE))
		return NULL;
	if (cache->pages.count >= cache->max_pages)
		table_clear(&cache->pages, free);
	return table_insert(&cache->pages, number + 1)->pointer = take(page);
}

static size_t read_cached(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct memory_cache *cache = container_of(memory, struct memory_cache, memory);

	for (size_t done = 0; done < size;) {
		const uint8_t *page = page_of(cache, address + done);
		size_t offset = (address + done) % CACHE_PAGE;
		size_t part = MIN(size - done, CACHE_PAGE - offset);

		/* A source may hold only a part of a page. */
		if (!page)
			return done + memory_read_some(cache->source, address + done,
						       (uint8_t *)out + done, size - done);
		memcpy((uint8_t *)out + done, page + offset, part);
		done += part;
	}
	return size;
}

static void free_cache(struct memory *memory)
{
	struct memory_cache *cache = container_of(memory, struct memory_cache, memory);

	table_clear(&cache->pages, free);
	free(cache);
}

struct memory *memory_cache_new(struct memory *source, size_t max_pages)
{
	struct memory_cache *cache = xnew(struct memory_cache);

	cache->memory = (struct memory){ .read = read_cached, .free = free_cache };
	cache->source = source;
	cache->max_pages = max_pages;
	return &cache->memory;
}
