/*
 * Whatever happens to a store, a query gives all that it would give without roll-ups, and its
 * weights are those that were put in. STORE_SEEDS=N tries more histories.
 */
#include "store_fixture.h"

#include <sys/wait.h>

#include "store/rollup.h"

#define MAX_WINDOWS 4096
#define STORE_BYTES (176 * STORE_BLOCK_SIZE)
#define ACTIONS 40
#define CRASHED 9

static struct {
	uint64_t seed, random, next_second;
	size_t memory_bound;
	struct made_window windows[MAX_WINDOWS]; /* by number */
	bool is_corrupt[MAX_WINDOWS];
	size_t from_rollups, skipped, crashes;
} history;

static bool hides_rollups;
static void (*before_change)(void);
static unsigned int changes_until_crash;

WRAP(int, rollup_open, int folder, struct rollup_file file, struct rollup **out)
{
	return hides_rollups ? -EBADMSG : real_rollup_open(folder, file, out);
}

WRAP(int, renameat, int from_folder, const char *from, int to_folder, const char *to)
{
	if (before_change)
		before_change();
	return real_renameat(from_folder, from, to_folder, to);
}

WRAP(int, unlinkat, int folder, const char *name, int flags)
{
	if (before_change && faccessat(folder, name, F_OK, 0) == 0)
		before_change();
	return real_unlinkat(folder, name, flags);
}

WRAP(int, fsync, int fd __attribute__((unused)))
{
	return 0;
}

WRAP(size_t, memory_budget_used, void)
{
	return 0;
}

static uint64_t pick(uint64_t limit)
{
	return below(&history.random, limit);
}

static uint64_t mix(uint64_t hash, uint64_t number)
{
	return XXH3_64bits_withSeed(&number, sizeof(number), hash);
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
	return XXH3_64bits_withSeed(text, strlen(text), hash + 1);
}

static uint64_t mix_numbers(uint64_t hash, const uint64_t *numbers, size_t size)
{
	return XXH3_64bits_withSeed(numbers, size, hash);
}

#define MIX(hash, ...) \
	mix_numbers(hash, (const uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static uint64_t hash_of_labels(const struct profile *profile, labels_id id)
{
	const struct frames *frames = profile_frames(profile);
	size_t count;
	const struct label *labels = profile_labels(profile, id, &count);
	uint64_t sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += mix_text(mix_text(0, frames_string(frames, labels[i].key)),
				frames_string(frames, labels[i].value));
	return sum;
}

static uint64_t hash_of_stack(const struct profile *profile, stack_id stack)
{
	const struct frames *frames = profile_frames(profile);
	uint64_t hash = 0;

	for (; stack; stack = profile_stack(profile, stack).parent) {
		const struct frame frame = frames_get(frames, profile_stack(profile, stack).frame);
		const struct binary binary =
			frame.binary ? frames_binary(frames, frame.binary) : (struct binary){ 0 };
		const string_id texts[] = { frame.class_name, frame.name,  frame.signature,
					    frame.file,	      binary.path, binary.build_id };

		for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
			hash = mix_text(hash, frames_string(frames, texts[i]));
		hash = MIX(hash, frame.line, frame.address, frame.kind, frame.tier, frame.flags,
			   frame.bci_plus_1);
	}
	return hash;
}

/* Of everything in it but the order of its lists, and how many windows were decoded. */
static uint64_t hash_of_result(const struct store_result *result)
{
	const struct profile *profile = result->profile;
	const struct profile_info *info = profile_info(profile);
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);
	uint64_t hash = MIX(0, info->start_unix_ns, info->duration_ns, info->several_processes,
			    info->samples, info->complete, info->lost, info->approximate,
			    info->compiled, info->exact, profile_bucket_ns(profile),
			    result->windows_read, result->covered.first_ms, result->covered.last_ms,
			    result->whole_step_ns, result->coarsest_ns);

	hash = mix_text(hash, frames_string(profile_frames(profile), info->target));
	hash = mix_text(hash, frames_string(profile_frames(profile), info->jvm));
	for (event_id id = 0; id < profile_event_count(profile); id++) {
		const struct profile_event *event = profile_event(profile, id);

		hash = MIX(mix_text(mix_text(hash, event->name), event->unit), event->period,
			   event->shows_weight);
	}
	vec_for_each(skipped, &result->skipped)
		hash = mix_text(hash, skipped->reason);
	vec_for_each(recorded_ns, &result->recorded_ns)
		hash = mix(hash, *recorded_ns);
	for (size_t i = 0; i < result->hints->count; i++)
		hash = mix_text(mix(hash, result->hints->items[i].value.was_met),
				result->hints->items[i].key.closest ?: "");
	for (size_t i = 0; i < count; i++)
		hash += MIX(hash_of_stack(profile, entries[i].stack),
			    hash_of_labels(profile, entries[i].labels), entries[i].event,
			    entries[i].bucket, entries[i].count, entries[i].weight);
	vec_for_each(cell, &result->cells)
		hash += MIX(hash_of_labels(profile, cell->labels), cell->event, cell->step,
			    cell->sums.count, cell->sums.weight);
	return hash;
}

/* The sum of each weight times a hash of its service, its event, and its stack or its step. */
static uint64_t weigh(int64_t weight, const char *service, const char *event, uint64_t place)
{
	return (uint64_t)weight * mix_text(mix_text(place, service), event);
}

static uint64_t weigh_result(const struct store_result *result)
{
	const struct profile *profile = result->profile;
	const struct frames *frames = profile_frames(profile);
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);
	uint64_t sum = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t place = 0;

		for (stack_id at = entries[i].stack; at; at = profile_stack(profile, at).parent) {
			struct frame frame = frames_get(frames, profile_stack(profile, at).frame);

			place = MIX(place, strtoul(frames_string(frames, frame.name) + 1, NULL, 10),
				    frame.line);
		}
		sum += weigh(entries[i].weight,
			     profile_label(profile, entries[i].labels, "service"),
			     profile_event(profile, entries[i].event)->name, place);
	}
	vec_for_each(cell, &result->cells)
		sum += weigh(cell->sums.weight, profile_label(profile, cell->labels, "service"),
			     profile_event(profile, cell->event)->name, cell->step);
	return sum;
}

struct question {
	struct store_query query;
	const char *service; /* NULL: all */
	uint64_t step_ms; /* 0: it asks for stacks */
};

static uint64_t weigh_window(const struct made_window *window, const struct question *question)
{
	const struct store_query *query = &question->query;
	uint64_t sum = 0;

	for (size_t i = 0; i < window->samples; i++) {
		const struct made_sample sample = sample_of(window, i);
		const char *service = services[sample.service], *event = event_names[sample.event];
		uint64_t ms = (window->start_second + sample.second) * 1000, place = 0;

		if (ms < query->since_unix_ms || ms >= query->until_unix_ms ||
		    (question->service && question->service != service) ||
		    (query->event && query->event != event))
			continue;
		for (unsigned int at = sample.depth; at-- > 0;)
			place = MIX(place, sample.methods[at], sample.line);
		if (question->step_ms)
			place = (ms - query->since_unix_ms) / question->step_ms;
		sum += weigh(sample.weight, service, event, place);
	}
	return sum;
}

static struct store_result ask(const struct question *question)
{
	struct store_result result = { 0 };
	struct error err;

	if (!question->step_ms)
		return read_store(question->query);
	if (store_read_usage(fixture.folder, &question->query, question->step_ms, &result, &err) <
	    0)
		fail_msg("%s", err.message);
	return result;
}

static void check_weights(const struct question *question, const struct store_result *result)
{
	cleanup(listing_free) struct listing listing = list_store();
	uint64_t sum = 0;

	vec_for_each(file, &listing.windows) {
		if (!history.is_corrupt[file->number])
			sum += weigh_window(&history.windows[file->number], question);
	}
	if (weigh_result(result) != sum)
		fail_msg("seed %" PRIu64 ": the weights are not those of the windows",
			 history.seed);
	vec_for_each(skipped, &result->skipped) {
		assert_true(history.is_corrupt[skipped->file.number]);
		assert_non_null(strstr(skipped->reason, "the corrupt window 0"));
	}
}

static void check_no_entry_is_twice(const struct profile *profile)
{
	struct table met = { 0 };
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	for (size_t i = 0; i < count; i++)
		table_insert(&met, XXH3_64bits(&entries[i], offsetof(struct profile_entry, count)));
	assert_int_equal(met.count, count);
	table_clear(&met, NULL);
}

static void check(const struct question *question)
{
	cleanup(store_result_clear) struct store_result result = ask(question);

	hides_rollups = true;
	cleanup(store_result_clear) struct store_result raw = ask(question);

	hides_rollups = false;
	check_no_entry_is_twice(result.profile);
	assert_true(raw.windows_decoded >= raw.windows_read);
	if (hash_of_result(&result) != hash_of_result(&raw))
		fail_msg("seed %" PRIu64 ": roll-ups change the answer", history.seed);
	if (question->query.since_unix_ms % 1000 == 0 && question->query.until_unix_ms % 1000 == 0)
		check_weights(question, &result);
	history.from_rollups += raw.windows_decoded - result.windows_decoded;
	history.skipped += result.skipped.count;
}

static void check_everything(void)
{
	check(&(struct question){ .query.until_unix_ms = 2 * FIRST_SECOND * 1000 });
}

static void check_some_query(void)
{
	const char *service = pick(2) ? services[pick(ARRAY_SIZE(services))] : NULL;
	cleanup(freep) char *match = xasprintf("service=%.2s*", service ?: "");
	struct question question = { .query.matches = (const char *[]){ match },
				     .service = service };
	struct store_query *query = &question.query;
	bool is_ragged = pick(4) == 0;

	query->match_count = service != NULL;
	query->since_unix_ms = (history.next_second - pick(1800)) * 1000 + is_ragged * pick(1000);
	query->until_unix_ms = query->since_unix_ms + 1000 * (1 + pick(pick(4) ? 900 : 12));
	query->until_unix_ms -= is_ragged * pick(1000);
	query->event = pick(2) ? event_names[pick(2)] : NULL;
	query->dropped_labels = pick(2) ? store_thread_labels : NULL;
	query->drops_timeline = pick(2);
	question.step_ms = pick(2) ? 1000 * (1 + pick(120)) : 0;
	check(&question);
}

static void restart(void)
{
	start_daemon(STORE_BYTES, INT64_MAX, history.memory_bound);
}

/* Decides what the next @count windows hold. Now and then the clock steps. */
static uint64_t plan_windows(size_t count)
{
	uint64_t first = store_stats(fixture.store).last_number + 1;

	for (uint64_t number = first; number < first + count; number++) {
		if (pick(60) == 0)
			history.next_second += pick(200) - 100;
		history.windows[number] = (struct made_window){ pick(1 << 30), history.next_second,
								pick(9), 9, false };
		history.is_corrupt[number] = false;
		history.next_second += WINDOW_SECONDS;
	}
	return first;
}

static void record(uint64_t first, size_t count)
{
	for (uint64_t number = first; number < first + count; number++) {
		assert_int_equal(add_window(&history.windows[number]), number);
		if (number % 5 == 0)
			indexer_catch_up(fixture.indexer);
	}
}

static void add_windows(void)
{
	size_t count = 1 + pick(40);

	record(plan_windows(count), count);
}

static void crash_in_time(void)
{
	if (!changes_until_crash--)
		_exit(CRASHED);
}

static void crash(void)
{
	uint64_t first = plan_windows(24);
	int status;

	changes_until_crash = pick(24);
	pid_t child = fork();

	if (child == 0) {
		before_change = crash_in_time;
		indexer_catch_up(fixture.indexer);
		record(first, 24);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status) && WEXITSTATUS(status) == CRASHED);
	history.crashes++;
	restart();
}

/* The newest is chosen often, as its number may be given again. */
static struct window_file some_window(char name[WINDOW_NAME_SIZE])
{
	cleanup(listing_free) struct listing listing = list_store();
	size_t count = listing.windows.count;
	struct window_file file = listing.windows.items[pick(5) ? pick(count) : count - 1];

	window_file_name(file, name);
	return file;
}

static void write_window(uint64_t number)
{
	const struct made_window *window = &history.windows[number];
	const struct pprof_bytes encoded = encode(window);
	char name[WINDOW_NAME_SIZE];

	window_file_name((struct window_file){ number, window->start_second * 1000 }, name);
	cleanup(closep) int fd = openat(fixture.folder, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	assert_int_equal(write(fd, encoded.bytes, encoded.size), encoded.size);
	free(encoded.bytes);
	history.is_corrupt[number] = false;
}

static void prune_windows(void)
{
	char name[WINDOW_NAME_SIZE];

	for (size_t left = 1 + pick(6); left; left--) {
		some_window(name);
		assert_int_equal(unlinkat(fixture.folder, name, 0), 0);
	}
}

/* As from a backup: they come late, after the roll-ups of their neighbours. */
static void restore_windows(void)
{
	cleanup(listing_free) struct listing listing = list_store();
	uint64_t number = listing.windows.items[0].number;

	vec_for_each(file, &listing.windows) {
		for (; number <= file->number; number++) {
			if (number < file->number || history.is_corrupt[number])
				write_window(number);
		}
	}
}

static void replace_window(void)
{
	char name[WINDOW_NAME_SIZE];
	uint64_t number = some_window(name).number;

	history.windows[number].seed++;
	write_window(number);
}

/* Changes a byte, or cuts the file there. With @in_checksum, it is one of a gzip file's CRC. */
static void damage(const char *name, bool in_checksum)
{
	cleanup(closep) int fd = openat(fixture.folder, name, O_RDWR);
	off_t size = lseek(fd, 0, SEEK_END);
	uint8_t byte;

	if (!size)
		return;
	off_t at = in_checksum ? size - 8 + (off_t)pick(4) : (off_t)pick(size);

	assert_int_equal(pread(fd, &byte, 1, at), 1);
	byte ^= 1 + pick(255);
	assert_true(pick(4) ? pwrite(fd, &byte, 1, at) == 1 : ftruncate(fd, at) == 0);
}

static void damage_window(void)
{
	char name[WINDOW_NAME_SIZE];
	uint64_t number = some_window(name).number;

	/* A change anywhere else might leave what the file expands to as it is. */
	if (!history.is_corrupt[number])
		damage(name, true);
	history.is_corrupt[number] = true;
}

static void harm_rollup(void)
{
	cleanup(listing_free) struct listing listing = list_store();
	char name[ROLLUP_NAME_SIZE], other[ROLLUP_NAME_SIZE];
	uint64_t harm = pick(4);

	if (!listing.rollups.count)
		return;
	rollup_file_name(listing.rollups.items[pick(listing.rollups.count)], name);
	rollup_file_name(listing.rollups.items[pick(listing.rollups.count)], other);
	if (harm == 0)
		assert_int_equal(unlinkat(fixture.folder, name, 0), 0);
	else if (harm == 1)
		assert_int_equal(renameat(fixture.folder, name, fixture.folder, other), 0);
	else
		damage(name, false);
}

/* To a roll-up this is the same as copying the store. */
static void touch_windows(void)
{
	cleanup(listing_free) struct listing listing = list_store();
	char name[WINDOW_NAME_SIZE];

	vec_for_each(file, &listing.windows) {
		window_file_name(*file, name);
		assert_int_equal(fchmodat(fixture.folder, name, 0600, 0), 0);
	}
}

static void begin_history(uint64_t seed)
{
	history.seed = history.random = seed;
	history.next_second = FIRST_SECOND;
	/* In the smaller bound, a block of 64 windows takes several pieces. */
	history.memory_bound = seed % 3 ? 1024 * MIB : 512 * KIB;
	restart();
}

static void live_through(uint64_t seed)
{
	static void (*const actions[])(void) = {
		add_windows,   add_windows,   add_windows,     crash,
		restart,       prune_windows, restore_windows, replace_window,
		damage_window, harm_rollup,   harm_rollup,     touch_windows,
	};

	begin_history(seed);
	record(plan_windows(130), 130);
	for (int i = 0; i < ACTIONS; i++) {
		actions[pick(ARRAY_SIZE(actions))]();
		check_some_query();
		if (i % 4 == 0)
			check_everything();
	}

	/* The next start mends all, but for the windows at the two ends. */
	restore_windows();
	restart();
	for (int i = 0; i < 32; i++) {
		indexer_catch_up(fixture.indexer);
		record(plan_windows(1), 1);
	}
	indexer_catch_up(fixture.indexer);
	assert_in_range(count_decoded(), 0, 14);
	check_everything();
}

static void answers_equal_those_of_the_windows_in_any_history(void **state)
{
	uint64_t seeds = strtoull(getenv("STORE_SEEDS") ?: "6", NULL, 10);

	for (uint64_t seed = 1; seed <= seeds; seed++) {
		live_through(seed);
		assert_int_equal(remove_store(state) ?: make_store(state), 0);
	}
	assert_true(history.from_rollups > 1000 && history.skipped && history.crashes);
}

static void check_moment(void)
{
	history.crashes++;
	check_everything();
}

/* What a crash would leave, and what a reader beside the daemon may find. */
static void answers_are_right_before_each_change_on_disk(unused_state)
{
	begin_history(1);
	record(plan_windows(187), 187);
	history.crashes = 0;
	/* Meanwhile eight roll-ups become one, and eviction takes windows and a roll-up. */
	before_change = check_moment;
	record(plan_windows(10), 10);
	before_change = NULL;
	assert_true(history.crashes >= 10 + 10 + 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(answers_equal_those_of_the_windows_in_any_history),
		store_test(answers_are_right_before_each_change_on_disk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
