/* A store's roll-up, from reading it to every query, every output and the next roll-up. */
#include <fcntl.h>

#include "base/clock.h"
#include "cases.h"
#include "fuzz.h"
#include "profiles.h"
#include "store/checksum.h"
#include "store/folder.h"
#include "store/reader.h"
#include "store/scan.h"

#define WINDOWS 2
#define WINDOW_MS 3000

static const struct rollup_file rollup_file = { 1, 8, 8 };
static char *rollup_path;
static int folder;

/* In place of the library's, which would turn nearly every mutation away. */
uint64_t store_checksum(const void *bytes __attribute__((unused)),
			size_t size __attribute__((unused)))
{
	return 0;
}

static struct window_file window_file(uint64_t number)
{
	return (struct window_file){ number, number * WINDOW_MS };
}

/* The windows' files hold one byte, so whatever a query finds comes from the roll-up. */
void fuzz_set_up(void)
{
	cleanup(freep) char *path = fuzz_scratch_path("store");
	char name[ROLLUP_NAME_SIZE];
	struct error err;

	folder = store_folder_claim(path, &err);
	for (uint64_t number = 1; number <= WINDOWS; number++) {
		window_file_name(window_file(number), name);
		require(store_folder_write(folder, name, "x", 1) == 0);
	}
	rollup_file_name(rollup_file, name);
	rollup_path = xasprintf("%s/%s", path, name);
}

/* Returns the number of windows that it gave. */
static size_t query(uint64_t choice)
{
	const char *match = choice & 16 ? "trace_id=02000000000000000000000000000000" : "thread=m*";
	const struct store_query query = {
		.since_unix_ms = choice & 1 ? WINDOW_MS + 1000 : 0,
		.until_unix_ms = (WINDOWS + 1) * WINDOW_MS,
		.matches = &match,
		.match_count = choice >> 1 & 1,
		.max_bytes = choice & 4 ? 8 * KIB : 0,
		.may_thin = true,
	};
	cleanup(store_result_clear) struct store_result usage = { 0 };
	cleanup(store_result_clear) struct store_result result = { 0 };
	struct error err = { 0 };

	if (store_read_usage(folder, &query, choice & 8 ? 500 : 0, &usage, &err) < 0)
		require(err.message[0]);
	if (store_read(folder, &query, &result, &err) < 0) {
		require(err.message[0]);
		return 0;
	}
	profiles_use(result.profile, choice >> 8);
	return result.windows_read;
}

/* As the daemon does, when it joins several into one. */
static void roll_up_again(void)
{
	cleanup(scan_finish) struct scan scan = { .folder = folder,
						  .needs_stacks = true,
						  .needs_filters = true };
	cleanup(rollup_writer_freep) struct rollup_writer *writer = rollup_writer_new();
	cleanup(rollup_freep) struct rollup *rollup = NULL;
	struct window_contents window;
	struct error err;

	if (rollup_open(folder, rollup_file, &rollup) == 0)
		rollup_check(rollup, folder);
	vec_push(&scan.rollups, rollup_file);
	for (uint64_t number = 1; number <= WINDOWS; number++) {
		if (scan_window(&scan, window_file(number), &window, &err) == 0)
			rollup_writer_add(writer, &window);
	}
	free(rollup_writer_encode(writer).items);
}

void fuzz_run(const uint8_t *data, size_t size)
{
	fuzz_put(rollup_path, O_TRUNC, data, size);
	query(profiles_choice(data, size));
	roll_up_again();
}

void fuzz_make_seeds(void)
{
	for (size_t first = 0; first < cases_count(); first += 5) {
		cleanup(rollup_writer_freep) struct rollup_writer *writer = rollup_writer_new();

		for (uint64_t number = 1; number <= WINDOWS; number++) {
			cleanup(profile_freep) struct profile *profile =
				profiles_example(first + number);
			struct window_contents window = { .file = window_file(number),
							  .stamp.size = 1,
							  .header = profile,
							  .dictionary = profile };

			profile_info(profile)->start_unix_ns = number * WINDOW_MS * NS_PER_MS;
			history_add(profile_need_history(profile), (struct moment){ 0 },
				    &(struct span_ids){ .trace = { number } });
			window.entries = profile_entries(profile, &window.count);
			rollup_writer_add(writer, &window);
		}
		byte_list bytes = rollup_writer_encode(writer);

		fuzz_put(rollup_path, O_TRUNC, bytes.items, bytes.count);
		require(query(0) == WINDOWS);
		fuzz_add_seed(bytes.items, bytes.count);
		vec_free(&bytes);
	}
}
