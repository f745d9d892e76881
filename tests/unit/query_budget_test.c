/* What a query of the store gives up in order to fit in its memory, and what it keeps. */
#include "store_fixture.h"

#include <math.h>

#define WINDOWS 16
#define SAMPLES 2500
#define ROOTS 3

/* By service, event and the method at the root. */
typedef int64_t weights[ARRAY_SIZE(services)][ARRAY_SIZE(event_names)][ROOTS];

static weights truth;
static struct store_result whole;

static int fill_store(void **state)
{
	int rc = make_store(state);

	start_daemon(1024 * MIB, INT64_MAX, 2048 * MIB);
	for (uint64_t i = 1; i <= WINDOWS; i++) {
		const struct made_window window = { i, FIRST_SECOND + i * WINDOW_SECONDS, SAMPLES,
						    5, false };

		add_window(&window);
		for (size_t index = 0; index < SAMPLES; index++) {
			const struct made_sample sample = sample_of(&window, index);

			truth[sample.service][sample.event][sample.methods[0]] += sample.weight;
		}
	}
	indexer_catch_up(fixture.indexer);
	whole = read_store((struct store_query){ 0 });
	return rc;
}

static int empty_store(void **state)
{
	store_result_clear(&whole);
	return remove_store(state);
}

static void add_up(const struct profile *profile, weights sums)
{
	const struct frames *frames = profile_frames(profile);
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	for (const struct profile_entry *entry = entries; entry < entries + count; entry++) {
		struct stack_node root = profile_stack(profile, entry->stack);
		size_t service = 0;

		while (root.parent)
			root = profile_stack(profile, root.parent);
		while (service + 1 < ARRAY_SIZE(services) &&
		       strcmp(services[service],
			      profile_label(profile, entry->labels, "service")) != 0)
			service++;
		sums[service][entry->event]
		    [frames_string(frames, frames_get(frames, root.frame).name)[1] - '0'] +=
			entry->weight;
	}
}

/* @tolerance is of each root's share. The sums of each service must be exact. */
static void check_sums(const struct profile *profile, double tolerance)
{
	weights sums = { 0 };

	add_up(profile, sums);
	for (event_id event = 0; event < ARRAY_SIZE(event_names); event++) {
		assert_int_equal(profile_sums(profile, event).count,
				 profile_sums(whole.profile, event).count);
		for (size_t service = 0; service < ARRAY_SIZE(services); service++) {
			const int64_t *got = sums[service][event], *right = truth[service][event];
			int64_t total = right[0] + right[1] + right[2];

			assert_int_equal(got[0] + got[1] + got[2], total);
			for (size_t root = 0; root < ROOTS; root++)
				assert_true(fabs((double)(got[root] - right[root])) <=
					    tolerance * (double)total);
		}
	}
}

static void check_detail(const struct store_result *result)
{
	const struct profile *profile = result->profile;
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);
	bool has_timeline = false;

	for (size_t i = 0; i < count; i++)
		has_timeline |= entries[i].bucket != 0;
	assert_int_equal(has_timeline, result->lost_detail < LOST_TIMELINE);
	assert_int_equal(profile_label(profile, 1, LABEL_TID) != NULL,
			 result->lost_detail < LOST_THREADS);
	assert_int_equal(frames_get(profile_frames(profile), 1).line != 0,
			 result->lost_detail < LOST_LINES);
}

static void detail_goes_a_step_at_a_time_and_sums_stay_exact(unused_state)
{
	struct store_query query = { .max_bytes = profile_memory(whole.profile), .may_thin = true };
	unsigned int seen = 0;

	for (; query.max_bytes > 150 * KIB; query.max_bytes = query.max_bytes * 4 / 5) {
		cleanup(store_result_clear) struct store_result result = read_store(query);

		assert_in_range(profile_memory(result.profile), 0, query.max_bytes);
		check_detail(&result);
		check_sums(result.profile, result.lost_detail == LOST_SAMPLES ? 0.06 : 0);
		seen |= 1 << result.lost_detail;
	}
	assert_int_equal(seen, (2 << LOST_SAMPLES) - 1);
}

static void what_cannot_fit_is_refused(unused_state)
{
	const struct store_query queries[] = {
		{ .until_unix_ms = UINT64_MAX, .max_bytes = 150 * KIB },
		{ .until_unix_ms = UINT64_MAX, .max_bytes = 1, .may_thin = true },
	};
	struct store_result result;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(queries); i++) {
		assert_int_equal(store_read(fixture.folder, &queries[i], &result, &err), -EFBIG);
		assert_non_null(strstr(err.message, "choose a shorter period"));
	}
	assert_int_equal(store_read_usage(fixture.folder, &queries[1], 0, &result, &err), -EFBIG);
}

static void a_rollup_larger_than_the_budget_is_not_loaded(unused_state)
{
	const struct store_query query = { .event = "none", .max_bytes = 64 * KIB };
	cleanup(store_result_clear) struct store_result result = read_store(query);

	assert_int_equal(whole.windows_decoded, 0);
	assert_int_equal(result.windows_decoded, WINDOWS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(detail_goes_a_step_at_a_time_and_sums_stay_exact),
		cmocka_unit_test(what_cannot_fit_is_refused),
		cmocka_unit_test(a_rollup_larger_than_the_budget_is_not_loaded),
	};

	return cmocka_run_group_tests(tests, fill_store, empty_store);
}
