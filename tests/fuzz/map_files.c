#include "map_files.h"

#include <fcntl.h>

#include "fuzz.h"

#define MAX_PIECES 6
#define REPEATED_SIZE (300 * KIB)

static char *path, *draft;
static struct process *self;

static void put_piece(const struct map_files_user *user, bool first, const uint8_t *piece,
		      size_t size)
{
	enum map_change change = MAP_APPEND + piece[0] % 4;
	VEC(uint8_t) bytes = { 0 };

	/* It is slow, so only that very letter asks for it. */
	if (change == MAP_REPEAT && piece[0] != MAP_REPEAT)
		change = MAP_APPEND;
	bool begins = first || change == MAP_REWRITE || change == MAP_REPLACE;
	const char *into = change == MAP_REPLACE ? draft : path;

	vec_reserve(&bytes, size);
	vec_append(&bytes, piece + 1, size - 1);
	if (user->prepare)
		user->prepare(bytes.items, bytes.count);
	while (change == MAP_REPEAT && size > 64 && bytes.count < REPEATED_SIZE)
		vec_append(&bytes, piece + 1, size - 1);
	if (begins)
		fuzz_put(into, O_TRUNC, user->header ?: "", user->header_size);
	fuzz_put(into, O_APPEND, bytes.items, bytes.count);
	require(into == path || rename(draft, path) == 0);
	vec_free(&bytes);
}

void map_files_run(const struct map_files_user *user, const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size;
	struct exports *exports = NULL;
	struct error err;

	if (!self) {
		path = fuzz_scratch_path("map");
		draft = fuzz_scratch_path("draft");
		require(process_open(getpid(), &self, &err) == 0);
	}
	for (int i = 0; i < MAX_PIECES && data < end; i++) {
		const uint8_t *mark =
			memmem(data + 1, end - data - 1, MAP_FILES_MARK, strlen(MAP_FILES_MARK));

		put_piece(user, i == 0, data, (mark ?: end) - data);
		data = mark ? mark + strlen(MAP_FILES_MARK) : end;
		if (!exports) {
			exports = exports_new(self);
			exports_use_file(exports, path, &err);
		}
		user->look(exports, self);
	}
	exports_free(exports);
}
