#include "target/mapping_list.h"

#include <sys/sysmacros.h>

#include "base/memory_budget.h"
#include "base/text.h"

#define DELETED_SUFFIX " (deleted)"
/* Four times the kernel's default for vm.max_map_count. */
#define MAX_MAPS_LINES 262144
/* A list may take so much even when memory is short. An ordinary process needs less. */
#define ASSURED_BYTES (32 * KIB)

/* All lists share one memory budget, since a process can multiply its list by forking. */
static _Atomic size_t bytes_of_all;

static size_t bytes_of(const struct mapping *mapping)
{
	return sizeof(*mapping) + strlen(mapping->path);
}

static void remove_at(struct mapping_list *list, size_t index)
{
	struct mapping *gone = &list->all.items[index];

	list->text_bytes -= strlen(gone->path);
	bytes_of_all -= bytes_of(gone);
	free((char *)gone->path);
	memmove(gone, gone + 1, (--list->all.count - index) * sizeof(*gone));
}

static void insert_at(struct mapping_list *list, size_t index, struct mapping mapping)
{
	if (list->all.count >= MAPPING_LIST_MAX || list->text_bytes > MAPPING_LIST_MAX_TEXT)
		return;
	size_t held = list->all.count * sizeof(mapping) + list->text_bytes;

	if (held > ASSURED_BYTES && !memory_budget_may_grow(bytes_of_all, bytes_of(&mapping)))
		return;
	bytes_of_all += bytes_of(&mapping);
	mapping.path = xstrdup(mapping.path);
	list->text_bytes += strlen(mapping.path);
	vec_reserve(&list->all, list->all.count + 1);

	struct mapping *slot = &list->all.items[index];

	memmove(slot + 1, slot, (list->all.count++ - index) * sizeof(*slot));
	*slot = mapping;
}

void mapping_list_clear(struct mapping_list *list)
{
	while (list->all.count)
		remove_at(list, list->all.count - 1);
	vec_free(&list->all);
}

static size_t first_ending_after(const struct mapping_list *list, uint64_t address)
{
	return count_leading(i, list->all.count, list->all.items[i].end <= address);
}

const struct mapping *mapping_list_find(const struct mapping_list *list, uint64_t address)
{
	size_t index = first_ending_after(list, address);

	if (index == list->all.count || list->all.items[index].start > address)
		return NULL;
	return &list->all.items[index];
}

/* Whether the two would agree on every address that they share. */
static bool same_contents(const struct mapping *a, const struct mapping *b)
{
	if (strcmp(a->path, b->path) || a->inode != b->inode || a->device != b->device)
		return false;
	return a->path[0] != '/' || a->start - a->offset == b->start - b->offset;
}

bool mapping_list_covers(const struct mapping_list *list, const struct mapping *mapping)
{
	for (uint64_t address = mapping->start; address < mapping->end;) {
		const struct mapping *found = mapping_list_find(list, address);

		if (!found || !same_contents(found, mapping))
			return false;
		address = found->end;
	}
	return true;
}

bool mapping_list_would_replace(const struct mapping_list *list, const struct mapping *mapping)
{
	for (size_t i = first_ending_after(list, mapping->start);
	     i < list->all.count && list->all.items[i].start < mapping->end; i++) {
		const struct mapping *old = &list->all.items[i];

		if ((old->inode || mapping->inode) && !same_contents(old, mapping))
			return true;
	}
	return false;
}

static void cut_front(struct mapping *mapping, uint64_t start)
{
	mapping->offset += start - mapping->start;
	mapping->start = start;
}

static bool replace_range(struct mapping_list *list, const struct mapping *added)
{
	size_t index = first_ending_after(list, added->start);
	bool changed = false;

	while (index < list->all.count && list->all.items[index].start < added->end) {
		struct mapping *old = &list->all.items[index];

		changed |= !same_contents(old, added);
		if (old->start < added->start) {
			struct mapping tail = *old;

			old->end = added->start;
			index++;
			if (tail.end > added->end) {
				cut_front(&tail, added->end);
				insert_at(list, index, tail);
			}
		} else if (old->end > added->end) {
			cut_front(old, added->end);
		} else {
			remove_at(list, index);
		}
	}
	insert_at(list, index, *added);
	return changed;
}

bool mapping_list_add(struct mapping_list *list, const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return false;

	bool anonymous = !mapping->path || !strcmp(mapping->path, "//anon");
	cleanup(freep) char *path = xstrdup(anonymous ? "" : mapping->path);
	struct mapping added = *mapping;

	if (text_ends_with(path, DELETED_SUFFIX)) {
		path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
		added.deleted = true;
	}
	added.path = path;
	return replace_range(list, &added);
}

enum mapping_use {
	MAPPED_DATA,
	MAPPED_CODE,
	MAPPED_GAP, /* private, with no access: what a loader leaves between two segments */
};

/* "7f0c1a228000-7f0c1a37d000 r-xp 00026000 fe:00 1234     /usr/lib/libc.so.6" */
static bool parse_line(char *line, struct mapping *out, enum mapping_use *use)
{
	char *next = strchr(line, ' ');

	if (!next || strnlen(next, 6) < 6)
		return false;
	*use = text_starts_with(next, " ---p") ? MAPPED_GAP : MAPPED_DATA;
	if (next[3] == 'x')
		*use = MAPPED_CODE;
	out->offset = strtoull(next + 6, &next, 16);

	unsigned int major = strtoul(next, &next, 16);
	unsigned int minor = *next ? strtoul(next + 1, &next, 16) : 0;

	out->device = makedev(major, minor);
	out->inode = strtoull(next, &next, 10);
	next[strcspn(next, "\n")] = '\0';
	out->path = next + strspn(next, " ");
	out->start = strtoull(line, &next, 16);
	out->end = strtoull(next + 1, NULL, 16);
	return true;
}

bool mapping_is_anonymous(const struct mapping *mapping)
{
	const char *path = mapping->path ?: "";

	return !*path || !strcmp(path, "//anon") || text_starts_with(path, "[anon:") ||
	       text_starts_with(path, "/anon_hugepage");
}

/* The lines before the present one, as far as they can tell of moved code. */
struct neighbours {
	struct mapping file; /* the last mapping of a file; its path is in @file_line */
	char *file_line;
	bool file_is_code;
	uint64_t start, end; /* of the anonymous code since, all in one piece */
};

static bool agree(const struct mapping *a, const struct mapping *b)
{
	return a->inode == b->inode && a->device == b->device &&
	       a->start - a->offset == b->start - b->offset;
}

/*
 * To get huge pages, some programs move a library's code to anonymous memory at the same address.
 * The loader keeps all of a library's range for it, so anonymous code in that range is such a copy.
 * Segments can be shifted against each other, so only code, two neighbours, or the size of a
 * copy of the file's start, give its offset.
 */
static void add_moved_code(struct mapping_list *list, const struct neighbours *before,
			   const struct mapping *next, enum mapping_use next_use)
{
	const struct mapping *last = &before->file;
	bool follows = last->end == before->start && last->inode == next->inode &&
		       last->device == next->device && last->offset < next->offset;
	bool by_last = follows && (before->file_is_code || agree(last, next));
	uint64_t size = before->end - before->start;
	/* A file can start with its code, and then nothing of it is left before the copy. */
	bool by_next = before->end == next->start &&
		       (follows ? next_use == MAPPED_CODE && next->offset >= size
				: next_use != MAPPED_DATA && next->offset == size);
	struct mapping copy = by_last ? *last : *next;

	if (before->start == before->end || (!by_last && !by_next))
		return;
	copy.offset += before->start - copy.start;
	copy.start = before->start;
	copy.end = before->end;
	copy.is_copy = true;
	mapping_list_add(list, &copy);
}

void mapping_list_read(struct mapping_list *list, FILE *maps)
{
	cleanup(freep) char *line = NULL;
	struct neighbours before = { 0 };
	size_t capacity = 0;

	for (size_t n = 0; n < MAX_MAPS_LINES && getline(&line, &capacity, maps) > 0; n++) {
		struct mapping mapping = { 0 };
		enum mapping_use use;

		if (!parse_line(line, &mapping, &use))
			continue;
		const bool is_code = use == MAPPED_CODE;

		if (is_code)
			mapping_list_add(list, &mapping);
		if (is_code && mapping_is_anonymous(&mapping)) {
			before.start = before.end == mapping.start ? before.start : mapping.start;
			before.end = mapping.end;
		} else if (mapping.inode) {
			add_moved_code(list, &before, &mapping, use);
			free(before.file_line);
			before = (struct neighbours){ mapping, take(line), is_code, 0, 0 };
			capacity = 0;
		}
	}
	free(before.file_line);
}
