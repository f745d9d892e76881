/* Which windows a query reads for their histories, and what a history keeps in little memory. */
#include "store_fixture.h"

#include "profile/requests.h"
#include "store/scan.h"

#define WINDOWS 128
#define SAMPLES 300

static struct made_window window_of(uint64_t number)
{
	return (struct made_window){ number, FIRST_SECOND + number * WINDOW_SECONDS, SAMPLES, 5,
				     true };
}

static int fill_store(void **state)
{
	int rc = make_store(state);

	start_daemon(1024 * MIB, INT64_MAX, 2048 * MIB);
	for (uint64_t number = 1; number <= WINDOWS; number++) {
		const struct made_window window = window_of(number);

		add_window(&window);
		/* The roll-up of 64 is then made of those of 8, and takes over their filters. */
		indexer_catch_up(fixture.indexer);
	}
	return rc;
}

static struct store_result find_trace(struct span_ids ids)
{
	cleanup(freep) char *match = xasprintf(LABEL_TRACE_ID "=%s", id_texts_of(&ids).trace);

	return read_store(
		(struct store_query){ .matches = &(const char *){ match }, .match_count = 1 });
}

static void an_ordinary_query_reads_no_history(unused_state)
{
	cleanup(store_result_clear) struct store_result result =
		read_store((struct store_query){ .history = HISTORY_IF_SHORT });

	assert_int_equal(result.windows_decoded, 0);
	assert_int_equal(result.windows_with_spans, WINDOWS);
	assert_null(profile_history(result.profile));
}

static void a_trace_is_found_in_few_windows(unused_state)
{
	for (uint64_t number = 1; number <= WINDOWS; number += 7) {
		const struct made_window window = window_of(number);
		const struct made_sample sample = sample_of(&window, number);
		cleanup(store_result_clear) struct store_result result =
			find_trace(ids_of(&window, number));

		assert_int_equal(profile_sums(result.profile, sample.event).weight, sample.weight);
		assert_int_equal(result.traced.first_ms, window.start_second * 1000);
		assert_in_range(result.windows_decoded, 1, 9);
	}
}

static void a_missing_trace_seldom_passes_a_filter(unused_state)
{
	const struct made_window absent = window_of(WINDOWS + 1);
	size_t decoded = 0;

	for (size_t i = 0; i < 100; i++) {
		cleanup(store_result_clear) struct store_result result =
			find_trace(ids_of(&absent, i));

		assert_null(profile_history(result.profile));
		decoded += result.windows_decoded;
	}
	assert_in_range(decoded, 0, 100 * WINDOWS / 500);
}

static void the_slowest_request_stays_in_any_budget(unused_state)
{
	struct store_query query = { .history = HISTORY_NEEDED, .may_thin = true };
	cleanup(store_result_clear) struct store_result whole = read_store(query);
	cleanup(requests_free) struct requests all = requests_of(whole.profile);

	assert_int_equal(all.list.count, WINDOWS * SAMPLES);
	for (query.max_bytes = 8 * MIB; query.max_bytes >= 512 * KIB; query.max_bytes /= 4) {
		cleanup(store_result_clear) struct store_result result = read_store(query);
		cleanup(requests_free) struct requests kept = requests_of(result.profile);

		assert_in_range(profile_memory(result.profile), 0, query.max_bytes);
		assert_int_equal(profile_total(result.profile, 1), profile_total(whole.profile, 1));
		assert_true(profile_history(result.profile)->whole_from_ns);
		assert_memory_equal(&kept.list.items[0].ids, &all.list.items[0].ids,
				    sizeof(struct span_ids));
		assert_int_equal(kept.list.items[0].first_ns, all.list.items[0].first_ns);
		assert_string_equal(
			profile_label(result.profile,
				      request_moment(&kept, kept.list.items, 0)->labels, "service"),
			profile_label(whole.profile,
				      request_moment(&all, all.list.items, 0)->labels, "service"));
		assert_true(query.max_bytes > MIB || result.lost_detail == LOST_SAMPLES);
	}
}

/* A search for a trace loads no stacks, and may still have to cut a window. */
static void entries_name_no_stack_that_was_not_loaded(unused_state)
{
	struct error err;
	cleanup(closep) int folder = store_open_folder(fixture.path, &err);
	cleanup(scan_finish) struct scan scan = { .folder = folder };
	window_files files = { 0 };
	struct window_contents window;

	assert_int_equal(store_list(folder, &files, &scan.rollups, &err), 0);
	assert_int_equal(scan_window(&scan, files.items[0], &window, &err), 0);
	vec_free(&files);
	assert_int_equal(scan.decoded, 0);
	assert_true(window.count > 0);
	for (size_t i = 0; i < window.count; i++)
		assert_in_range(window.entries[i].stack, 0, profile_stack_count(window.dictionary));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_ordinary_query_reads_no_history),
		cmocka_unit_test(a_trace_is_found_in_few_windows),
		cmocka_unit_test(a_missing_trace_seldom_passes_a_filter),
		cmocka_unit_test(entries_name_no_stack_that_was_not_loaded),
		cmocka_unit_test(the_slowest_request_stays_in_any_budget),
	};

	return cmocka_run_group_tests(tests, fill_store, remove_store);
}
