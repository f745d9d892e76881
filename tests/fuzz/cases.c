#include "cases.h"

#include <glob.h>
#include <zlib.h>

#include "fuzz.h"
#include "hostile_memory.h"
#include "replay/file.h"

#define MAX_FRAMES_MEMORY (2 * MIB)
#define MAX_NAMES_CHECKED 64

static glob_t paths;
static struct replay_case **cases;

size_t cases_count(void)
{
	if (!cases) {
		/* Targets and corpora know a case by its index, so those of x86-64 stay first. */
		require(glob("tests/replay/jdk*.json.gz", 0, NULL, &paths) == 0);
		require(glob("tests/replay/[!j]*.json.gz", GLOB_APPEND, NULL, &paths) == 0);
		cases = xcalloc(paths.gl_pathc, sizeof(struct replay_case *));
	}
	return paths.gl_pathc;
}

struct replay_case *cases_get(size_t index)
{
	struct error err;

	require(index < cases_count());
	if (!cases[index]) {
		require(replay_load(paths.gl_pathv[index], &cases[index], &err) == 0);
		cases[index]->jvm->memory = cases[index]->memory;
	}
	return cases[index];
}

static size_t read_gzipped(void *buffer, size_t size, void *file)
{
	return (size_t)gzread(file, buffer, size);
}

json_t *cases_json(size_t index)
{
	require(index < cases_count());
	gzFile file = gzopen(paths.gl_pathv[index], "rbe");
	json_t *root = json_load_callback(read_gzipped, file, 0, NULL);

	gzclose(file);
	require(root);
	return root;
}

void cases_add_seeds(size_t edits)
{
	size_t size = 1 + edits * sizeof(struct edit);
	cleanup(freep) uint8_t *input = xmalloc(size);
	unsigned int seed = 1;

	for (size_t index = 0; index < cases_count(); index++) {
		input[0] = index;
		for (size_t i = 1; i < size; i++)
			input[i] = rand_r(&seed);
		fuzz_add_seed(input, 1 + sizeof(struct edit));
		fuzz_add_seed(input, size);
	}
}

void cases_trim(size_t index)
{
	struct replay_case *replay = cases_get(index);
	struct frames *old = replay->frames;

	if (frames_memory(old) < MAX_FRAMES_MEMORY)
		return;
	replay->frames = frames_new();
	table_for_each(slot, &replay->sites) {
		struct site *site = slot->pointer;

		for (uint32_t i = 0; i < site->frame_count; i++)
			site->frames[i] = frames_import(replay->frames, old, site->frames[i]);
	}
	vec_for_each(frame, &replay->stack)
		*frame = frames_import(replay->frames, old, *frame);
	frames_free(old);
}

void cases_walk(const struct replay_case *replay, struct replayer *replayer)
{
	size_t known = frames_count(replay->frames);
	struct walk walk = { 0 };
	bool marked = false;

	replayer_walk(replayer, &walk);
	require(walk.end < WALK_END_COUNT);
	vec_for_each(frame, &walk.frames) {
		require(*frame >= 1 && *frame <= frames_count(replay->frames));
		marked |= frames_get(replay->frames, *frame).kind == FRAME_INCOMPLETE;
	}
	require(marked == (walk.end != WALK_COMPLETE));
	for (size_t id = known + 1;
	     id <= MIN(frames_count(replay->frames), known + MAX_NAMES_CHECKED); id++)
		require_printable(replay->frames, id);
	vec_free(&walk.frames);
}
