/* Perf maps: their lines, and a walk through the code that they name. */
#include <inttypes.h>

#include "base/clock.h"
#include "cases.h"
#include "codemap/named_source.h"
#include "fuzz.h"
#include "map_files.h"
#include "profile/view.h"

#define CASE 1
#define SMALL_ADDRESSES 256

void fuzz_set_up(void)
{
	cases_get(CASE);
}

static void check_line(const struct perf_map *map, uint64_t address)
{
	const struct range *line = perf_map_find(map, address);

	if (!line)
		return;
	require(line->begin <= address && address < line->end);
	require(strlen(line->value) >= 1 && strlen(line->value) <= PERF_MAP_MAX_NAME);
	require(perf_map_find(map, line->begin) == line &&
		perf_map_find(map, line->end - 1) == line);
}

static void look(struct exports *exports, struct process *self)
{
	struct replay_case *replay = cases_get(CASE);
	struct perf_map *map = exports_perf_map(exports, monotonic_ns());

	if (!map)
		return;
	for (uint64_t address = 0; address < SMALL_ADDRESSES; address += 15)
		check_line(map, address);
	struct perf_map_counts counts = perf_map_counts(map);
	require((counts.entries == 0) == (counts.bytes == 0) &&
		counts.bytes <= PERF_MAP_MAX_MEMORY);

	if (!perf_map_find(map, replay->sample->registers.value[REGISTER_PC]))
		return;
	cleanup(replayer_freep) struct replayer *replayer = replayer_new(
		replay, replay->memory, named_source_new(self, NULL, exports, replay->frames));
	cases_walk(replay, replayer);
}

void fuzz_run(const uint8_t *data, size_t size)
{
	map_files_run(&(struct map_files_user){ .look = look }, data, size);
	cases_trim(CASE);
}

void fuzz_make_seeds(void)
{
	uint64_t pc = cases_get(CASE)->sample->registers.value[REGISTER_PC];

	for (enum map_change change = MAP_APPEND; change <= MAP_REPEAT; change++) {
		const struct replay_case *replay = cases_get(change - MAP_APPEND);
		char name[FRAME_NAME_SIZE];

		frame_name(replay->frames, replay->stack.items[0],
			   &(struct view_options){ .sig = true }, name);
		cleanup(freep) char *seed = xasprintf(
			"%c10 20 stub\n0x%" PRIx64 " 0x40 %s\r\n40 8 half of a l" MAP_FILES_MARK
			"%c18 30 LazyCompile:*caf\xc3\xa9 app.js:3\n\n80 0 empty\n%" PRIx64 " 1 %s",
			MAP_APPEND, pc - 0x20, name, change, pc, name);
		fuzz_add_seed(seed, strlen(seed));
	}
}
