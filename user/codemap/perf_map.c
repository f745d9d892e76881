#include "codemap/perf_map.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "base/text.h"

#define READ_SIZE (256 * KIB) /* also the longest line */
#define ENTRY_OVERHEAD (2 * sizeof(struct range))
/* The shortest lines take this many times their length in memory. */
#define BYTES_PER_BYTE_READ 16
#define DEFERRAL_NS (60 * NS_PER_SECOND)

/* A range's value is its @name. */
struct line {
	uint64_t sure_from;
	char name[];
};

struct perf_map {
	struct map_file *file;
	struct range_map ranges; /* of names */
	size_t bytes;
	uint64_t changes, skipped;
	uint64_t deferred_until; /* there was no room for it */
	uint64_t last_change; /* when we saw a line lose its place */

	uint64_t offset; /* of the first line that is not known to be whole */
	bool in_long_line;
	bool behind; /* lines that are not read yet may replace any of the others */
	struct stat seen; /* the file, at the last update */
	char tail[64]; /* the bytes before @offset, to tell an append from a rewrite */
	size_t tail_length;
};

static struct line *line_of(const struct range *range)
{
	return (struct line *)((char *)range->value - offsetof(struct line, name));
}

static void drop_name(void *context, const struct range *range)
{
	struct perf_map *map = context;

	map->bytes -= strlen(range->value) + ENTRY_OVERHEAD;
	map->changes++;
	map->last_change = monotonic_ns();
	free(line_of(range));
}

static const char *skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

/* Reads a number and the blanks after it; NULL if either is missing. Stricter than strtoull(). */
static const char *parse_hex(const char *text, uint64_t *out)
{
	const char *digits = text[0] == '0' && (text[1] | 0x20) == 'x' ? text + 2 : text;

	for (*out = 0, text = digits; isxdigit((uint8_t)*text) && !(*out >> 60); text++)
		*out = *out << 4 | (*text <= '9' ? *text - '0' : (*text | 0x20) - 'a' + 10);
	return text != digits && isblank((uint8_t)*text) ? skip_blanks(text) : NULL;
}

/* Returns false if the line is malformed. It may write a terminator at @line[@length]. */
static bool add_line(struct perf_map *map, char *line, size_t length)
{
	uint64_t begin, size;

	while (length && isspace((uint8_t)line[length - 1]))
		length--;
	line[length] = '\0';
	if (length == 0)
		return true;
	const char *name = text_starts_with(line, BYTE_ORDER_MARK) ? line + 3 : line;

	name = parse_hex(skip_blanks(name), &begin);
	name = name ? parse_hex(name, &size) : NULL;
	if (!name || !*name || begin + size < begin)
		return false;
	if (size == 0)
		return true;
	if (map->bytes > PERF_MAP_MAX_MEMORY)
		return false;
	size_t name_length = strnlen(name, PERF_MAP_MAX_NAME);
	struct line *copy = xcalloc(1, sizeof(*copy) + name_length + 1);

	memcpy(copy->name, name, name_length);
	map->bytes += name_length + ENTRY_OVERHEAD;
	range_map_insert(&map->ranges, (struct range){ begin, begin + size, copy->name }, drop_name,
			 map);
	/* A new line may lie where any dropped line did, even one that it does not replace. */
	copy->sure_from = map->last_change;
	return true;
}

/* Returns how many bytes it is done with. */
static size_t add_whole_lines(struct perf_map *map, char *text, size_t length)
{
	char *line = text;

	for (char *end; (end = memchr(line, '\n', text + length - line)); line = end + 1) {
		if (map->in_long_line || !add_line(map, line, end - line))
			map->skipped++;
		map->in_long_line = false;
	}
	if (line > text || length < READ_SIZE)
		return line - text;
	map->in_long_line = true;
	return length;
}

/* Returns false if the memory budget has no room for the new lines. */
static bool read_lines(struct perf_map *map, uint64_t size, bool take_last_line)
{
	cleanup(freep) char *text = xmalloc(READ_SIZE + 1);

	while (map->offset < size) {
		size_t length = map_file_read(map->file, map->offset, text, READ_SIZE);

		if (!memory_budget_may_grow(map->bytes, BYTES_PER_BYTE_READ * length))
			return false;
		size_t done = add_whole_lines(map, text, length);

		map->offset += done;
		if (done)
			continue;
		/* Should the line grow after all, it is read again and replaces itself. */
		if (take_last_line && !map->in_long_line)
			add_line(map, text, length);
		break;
	}
	map->tail_length = MIN(map->offset, sizeof(map->tail));
	map_file_read(map->file, map->offset - map->tail_length, map->tail, map->tail_length);
	return true;
}

static bool was_rewritten(const struct perf_map *map)
{
	char tail[sizeof(map->tail)];
	size_t length = map->tail_length;

	return map_file_read(map->file, map->offset - length, tail, length) != length ||
	       memcmp(tail, map->tail, length) != 0;
}

static void start_over(struct perf_map *map)
{
	range_map_clear(&map->ranges, drop_name, map);
	*map = (struct perf_map){ .file = map->file,
				  .changes = map->changes,
				  .last_change = map->last_change };
}

void perf_map_update(struct perf_map *map)
{
	struct map_file *successor = map_file_successor(map->file);

	if (successor) {
		map_file_free(map->file);
		map->file = successor;
		start_over(map);
	}
	struct stat now = map_file_status(map->file);
	bool same_size = now.st_size == map->seen.st_size;
	bool unchanged =
		same_size && !memcmp(&now.st_mtim, &map->seen.st_mtim, sizeof(now.st_mtim));

	uint64_t allowance = map_file_allowance(map->file);

	map->behind = !unchanged || map->offset < (uint64_t)now.st_size;
	if (!map->behind || !allowance || monotonic_ns() < map->deferred_until)
		return;
	if (!unchanged && (same_size || was_rewritten(map)))
		start_over(map);
	map->behind = map->offset + allowance < (uint64_t)now.st_size;
	/* A line with no end is being written, unless the file is at rest or new to us. */
	if (read_lines(map, MIN((uint64_t)now.st_size, map->offset + allowance),
		       unchanged || !map->seen.st_ino)) {
		map->seen = now;
		return;
	}
	/* A map that is read only in part is not used, so its memory is given back. */
	start_over(map);
	map->behind = true;
	map->deferred_until = monotonic_ns() + DEFERRAL_NS;
}

struct perf_map *perf_map_new(struct map_file *file)
{
	struct perf_map *map = xnew(struct perf_map);

	map->file = file;
	perf_map_update(map);
	return map;
}

void perf_map_free(struct perf_map *map)
{
	if (!map)
		return;
	start_over(map);
	map_file_free(map->file);
	free(map);
}

const struct range *perf_map_find(const struct perf_map *map, uint64_t address)
{
	return map->behind ? NULL : range_map_find(&map->ranges, address);
}

bool perf_map_line_holds_at(const struct range *line, uint64_t time)
{
	return time >= line_of(line)->sure_from;
}

bool perf_map_changed_after(const struct perf_map *map, uint64_t time)
{
	return map->last_change > time;
}

struct perf_map_counts perf_map_counts(const struct perf_map *map)
{
	return (struct perf_map_counts){ map->ranges.count, map->bytes, map->changes,
					 map->skipped };
}

const char *perf_map_path(const struct perf_map *map)
{
	return map->file->path;
}
