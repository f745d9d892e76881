/* The roll-ups keep to the bounds of the store and of the daemon. */
#include "store_fixture.h"

#include <stdatomic.h>
#include <sys/statvfs.h>

#include "base/thread.h"
#include "store/folder.h"
#include "store/rollup_format.h"

#define AMPLE (1024 * MIB)

static size_t memory_used;
static uint64_t disk_bytes; /* 0: the real disk */
static uint64_t rested_ns, worked_ns;
static atomic_bool has_worked_enough;

static uint64_t size_on_disk(const char *name)
{
	struct stat status;

	assert_int_equal(fstatat(fixture.folder, name, &status, 0), 0);
	return roundup(status.st_size, STORE_BLOCK_SIZE);
}

static uint64_t bytes_of_store(void)
{
	cleanup(listing_free) struct listing listing = list_store();
	char name[ROLLUP_NAME_SIZE];
	uint64_t bytes = 0;

	vec_for_each(file, &listing.windows) {
		window_file_name(*file, name);
		bytes += size_on_disk(name);
	}
	vec_for_each(file, &listing.rollups) {
		rollup_file_name(*file, name);
		bytes += size_on_disk(name);
	}
	return bytes;
}

WRAP(size_t, memory_budget_used, void)
{
	return memory_used;
}

WRAP(int, fsync, int fd __attribute__((unused)))
{
	return 0;
}

WRAP(int, fstatvfs, int fd, struct statvfs *disk)
{
	int rc = real_fstatvfs(fd, disk);

	if (disk_bytes)
		disk->f_bavail = (disk_bytes - bytes_of_store()) / disk->f_frsize;
	return rc;
}

WRAP(int, store_folder_write, int folder, const char *name, const void *bytes, size_t size)
{
	if (disk_bytes && bytes_of_store() + size > disk_bytes)
		return -ENOSPC;
	return real_store_folder_write(folder, name, bytes, size);
}

/* Adds up the rests that the indexer asks for, without taking them. */
WRAP(bool, thread_wait_until, pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline)
{
	uint64_t now = monotonic_ns();

	if (has_worked_enough)
		return real_thread_wait_until(condition, lock, deadline);
	rested_ns += deadline - MIN(now, deadline);
	/* The last work, with any stall of the machine in it, is paid for only by the next rest. */
	if (worked_ns > 60 * NS_PER_MS)
		has_worked_enough = true;
	else
		worked_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return false;
}

static void add_windows(size_t count, size_t samples)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t number = store_stats(fixture.store).last_number + 1;

		add_window(&(struct made_window){ number, FIRST_SECOND + number * WINDOW_SECONDS,
						  samples, 1000, false });
	}
}

static void check_bounds(uint64_t max_bytes)
{
	cleanup(listing_free) struct listing listing = list_store();
	const struct store_stats stats = store_stats(fixture.store);
	uint64_t first = listing.windows.items[0].number;

	assert_in_range(stats.bytes + stats.rollup_bytes, 0, max_bytes);
	assert_int_equal(stats.bytes + stats.rollup_bytes, bytes_of_store());
	assert_in_range(stats.rollup_bytes, 0, max_bytes / 4);
	assert_int_equal(stats.rollups, listing.rollups.count);
	assert_int_equal(listing.windows.count, stats.last_number - first + 1);
	vec_for_each(rollup, &listing.rollups)
		assert_true(rollup->first >= first);
}

static bool has_span(uint64_t span)
{
	cleanup(listing_free) struct listing listing = list_store();

	vec_for_each(rollup, &listing.rollups) {
		if (rollup->span == span)
			return true;
	}
	return false;
}

static void a_turning_store_keeps_its_size_and_stays_rolled_up(unused_state)
{
	const uint64_t blocks = 900;
	bool had_largest = false;

	start_daemon(blocks * STORE_BLOCK_SIZE, INT64_MAX, AMPLE);
	for (int round = 1; round <= 180; round++) {
		add_windows(7, 2);
		indexer_catch_up(fixture.indexer);
		add_windows(1, 2);
		indexer_catch_up(fixture.indexer);
		if (round % 12)
			continue;
		check_bounds(blocks * STORE_BLOCK_SIZE);
		had_largest |= has_span(512);
		assert_in_range(count_decoded(), 0, 15);
	}
	assert_true(had_largest && !has_span(512));
	assert_in_range(store_stats(fixture.store).windows, blocks * 9 / 10, blocks);
}

/* Stacks that never repeat make the roll-ups too large for their share. */
static void a_full_store_gives_at_most_a_quarter_to_rollups(unused_state)
{
	const uint64_t max_bytes = 2 * MIB;

	start_daemon(max_bytes, INT64_MAX, AMPLE);
	while (!store_stats(fixture.store).evicted_by_size)
		add_windows(1, 150);
	uint64_t window_bytes = bytes_of_store() / store_stats(fixture.store).windows;

	for (int i = 0; i < 40; i++) {
		indexer_catch_up(fixture.indexer);
		check_bounds(max_bytes);
		add_windows(1, 150);
		check_bounds(max_bytes);
		assert_true(store_stats(fixture.store).bytes + 2 * window_bytes >
			    max_bytes / 4 * 3);
	}
	assert_true(store_stats(fixture.store).rollup_bytes > max_bytes / 8);

	start_daemon(max_bytes / 4, INT64_MAX, AMPLE);
	add_windows(1, 150);
	check_bounds(max_bytes / 4);
}

static void no_rollup_outlives_the_age_of_its_windows(unused_state)
{
	start_daemon(AMPLE, INT64_MAX, AMPLE);
	add_windows(40, 2);
	indexer_catch_up(fixture.indexer);
	assert_int_equal(store_stats(fixture.store).rollups, 5);

	start_daemon(AMPLE, 0, AMPLE);
	add_windows(1, 2);
	check_bounds(STORE_BLOCK_SIZE);
}

static void on_a_full_disk_every_rollup_goes_before_any_window(unused_state)
{
	start_daemon(AMPLE, INT64_MAX, AMPLE);
	add_windows(40, 2);
	indexer_catch_up(fixture.indexer);
	disk_bytes = bytes_of_store();
	for (uint64_t left = 5; left-- > 0;) {
		add_windows(1, 2);
		indexer_catch_up(fixture.indexer);
		assert_int_equal(store_stats(fixture.store).rollups, left);
		assert_int_equal(store_stats(fixture.store).evicted_by_disk, 0);
	}
	disk_bytes = 0;
	indexer_catch_up(fixture.indexer);
	assert_int_equal(store_stats(fixture.store).rollups, 5);
	assert_int_equal(store_stats(fixture.store).written, 45);
}

static void rollups_of_another_version_are_ignored_and_made_again(unused_state)
{
	start_daemon(AMPLE, INT64_MAX, AMPLE);
	add_windows(16, 2);
	indexer_catch_up(fixture.indexer);
	assert_int_equal(count_decoded(), 0);

	cleanup(closep) int fd = openat(fixture.folder, "rollup-0000000009-0000000016-8", O_WRONLY);

	assert_int_equal(pwrite(fd, "0\n", 2, strlen(ROLLUP_MAGIC) - 2), 2);
	assert_int_equal(count_decoded(), 8);
	start_daemon(AMPLE, INT64_MAX, AMPLE);
	indexer_catch_up(fixture.indexer);
	assert_int_equal(count_decoded(), 0);
}

static void a_running_daemon_replaces_deleted_rollups(unused_state)
{
	start_daemon(AMPLE, INT64_MAX, AMPLE);
	add_windows(40, 2);
	indexer_catch_up(fixture.indexer);

	cleanup(listing_free) struct listing listing = list_store();
	char name[ROLLUP_NAME_SIZE];

	vec_for_each(file, &listing.rollups) {
		rollup_file_name(*file, name);
		assert_int_equal(unlinkat(fixture.folder, name, 0), 0);
	}
	add_windows(8, 2);
	indexer_catch_up(fixture.indexer);
	assert_int_equal(count_decoded(), 0);
	check_bounds(AMPLE);
}

static void it_works_in_pieces_that_fit_and_only_while_memory_is_free(unused_state)
{
	const size_t bound = 2 * MIB;

	start_daemon(AMPLE, INT64_MAX, bound);
	add_windows(8, 100);
	add_windows(1, 3000);
	add_windows(7, 100);
	memory_used = bound / 4 * 3;
	indexer_catch_up(fixture.indexer);
	assert_int_equal(store_stats(fixture.store).rollups, 0);

	memory_used = 0;
	indexer_catch_up(fixture.indexer);
	assert_true(store_stats(fixture.store).rollups > 2);
	assert_int_equal(count_decoded(), 1);
}

static void it_rests_enough_to_keep_a_quarter_of_the_cpu_bound(unused_state)
{
	start_daemon(AMPLE, INT64_MAX, AMPLE);
	add_windows(64, 100);
	indexer_start(fixture.indexer, 0, 4.0 / 10000);
	while (!has_worked_enough)
		usleep(1000);
	stop_daemon();
	assert_true(rested_ns > worked_ns * 10000 / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(a_turning_store_keeps_its_size_and_stays_rolled_up),
		store_test(a_full_store_gives_at_most_a_quarter_to_rollups),
		store_test(no_rollup_outlives_the_age_of_its_windows),
		store_test(on_a_full_disk_every_rollup_goes_before_any_window),
		store_test(rollups_of_another_version_are_ignored_and_made_again),
		store_test(a_running_daemon_replaces_deleted_rollups),
		store_test(it_works_in_pieces_that_fit_and_only_while_memory_is_free),
		store_test(it_rests_enough_to_keep_a_quarter_of_the_cpu_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
