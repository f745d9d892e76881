/*
 * A perf map or a journal that changes while it is read. An input is a list of pieces with
 * MAP_FILES_MARK between them. A piece's first byte says how the rest gets into the file.
 */
#pragma once

#include "codemap/exports.h"

#define MAP_FILES_MARK "\xfe\xfe"

enum map_change {
	MAP_APPEND = '0',
	MAP_REWRITE,
	MAP_REPLACE,
	MAP_REPEAT, /* appended many times, for lines and lists that no input could hold */
};

struct map_files_user {
	/* Optional: may change a piece before it is written. */
	void (*prepare)(uint8_t *bytes, size_t size);
	/* Optional: comes before each piece that begins a file. */
	const void *header;
	size_t header_size;
	/* Called after each piece. @exports belongs to this very process. */
	void (*look)(struct exports *exports, struct process *self);
};

void map_files_run(const struct map_files_user *user, const uint8_t *data, size_t size);
