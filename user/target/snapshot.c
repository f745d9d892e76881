#include "target/snapshot.h"

#include "base/table.h"
#include "base/vec.h"

#define SNAPSHOT_PAGE (4 * KIB)
#define MAX_PAGES (64 * MIB / SNAPSHOT_PAGE)

struct page {
	uint8_t bytes[SNAPSHOT_PAGE];
	bool known[SNAPSHOT_PAGE];
};

struct snapshot {
	struct memory memory;
	struct memory *source;
	struct table pages; /* by page number + 1 */
};

static struct snapshot *snapshot_of(struct memory *memory)
{
	return container_of(memory, struct snapshot, memory);
}

bool snapshot_put(struct memory *memory, uint64_t address, const uint8_t *bytes, size_t size)
{
	struct table *pages = &snapshot_of(memory)->pages;

	for (size_t i = 0; i < size; i++, address++) {
		if (pages->count >= MAX_PAGES)
			return false;
		struct table_slot *slot = table_insert(pages, address / SNAPSHOT_PAGE + 1);
		struct page *page =
			slot->pointer ? slot->pointer : (slot->pointer = xnew(struct page));

		if (!page->known[address % SNAPSHOT_PAGE])
			page->bytes[address % SNAPSHOT_PAGE] = bytes[i];
		page->known[address % SNAPSHOT_PAGE] = true;
	}
	return true;
}

static size_t read_snapshot(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct snapshot *snapshot = snapshot_of(memory);

	if (snapshot->source)
		snapshot_put(memory, address, out,
			     memory_read_some(snapshot->source, address, out, size));
	for (size_t i = 0; i < size; i++, address++) {
		const struct page *page = table_get(&snapshot->pages, address / SNAPSHOT_PAGE + 1);

		if (!page || !page->known[address % SNAPSHOT_PAGE])
			return i;
		((uint8_t *)out)[i] = page->bytes[address % SNAPSHOT_PAGE];
	}
	return size;
}

static void free_snapshot(struct memory *memory)
{
	table_clear(&snapshot_of(memory)->pages, free);
	free(snapshot_of(memory));
}

struct memory *snapshot_new(struct memory *source)
{
	struct snapshot *snapshot = xnew(struct snapshot);

	snapshot->memory = (struct memory){ read_snapshot, free_snapshot };
	snapshot->source = source;
	return &snapshot->memory;
}

static int compare_keys(const void *a, const void *b)
{
	const struct table_slot *first = a, *second = b;

	return (first->key > second->key) - (first->key < second->key);
}

void snapshot_for_each(struct memory *memory,
		       void (*visit)(void *context, uint64_t address, const uint8_t *bytes,
				     size_t size),
		       void *context)
{
	VEC(struct table_slot) sorted = { 0 };

	table_for_each(slot, &snapshot_of(memory)->pages)
		vec_push(&sorted, *slot);
	if (sorted.count)
		qsort(sorted.items, sorted.count, sizeof(*sorted.items), compare_keys);
	vec_for_each(slot, &sorted) {
		const struct page *page = slot->pointer;

		for (size_t begin = 0, end; begin < SNAPSHOT_PAGE; begin = end + 1) {
			for (end = begin; end < SNAPSHOT_PAGE && page->known[end]; end++)
				;
			if (end > begin)
				visit(context, (slot->key - 1) * SNAPSHOT_PAGE + begin,
				      page->bytes + begin, end - begin);
		}
	}
	vec_free(&sorted);
}
