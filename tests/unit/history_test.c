/* The history: what the aggregate puts in it, how it is thinned, and that files and copies keep it.
 */
#include "history_fixture.h"

#include "findings/jvm_totals.h"
#include "format/pprof/pprof.h"
#include "profile/host_labels.h"
#include "profile/id_labels.h"
#include "profile/selection.h"

static struct profile *reread(const struct profile *profile)
{
	struct pprof_bytes encoded = pprof_encode(profile);
	struct profile *read = NULL;
	struct error err;

	if (pprof_decode(encoded.bytes, encoded.size, &read, &err) < 0)
		fail_msg("%s", err.message);
	free(encoded.bytes);
	return read;
}

/* Of the samples that have this label; NULL asks for those that lack the key. */
static int64_t count_with(const struct profile *profile, const char *key, const char *value)
{
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);
	int64_t sum = 0;

	for (size_t i = 0; i < count; i++) {
		const char *found = profile_label(profile, entries[i].labels, key);

		if (found && value ? strcmp(found, value) == 0 : found == value)
			sum += entries[i].count;
	}
	return sum;
}

static void a_wait_that_comes_in_parts_is_one_moment(void **state)
{
	struct scene *scene = *state;

	for (int part = 0; part < 5; part++)
		act(scene, (struct act){ "App.idle", .time = 250 * part, 250,
					 .activity = ACTIVITY_SLEEPING });
	act(scene, (struct act){ "App.idle", .time = 1251, 250, .activity = ACTIVITY_SLEEPING });

	const struct history *history = profile_history(curtain(scene, 2000));

	assert_int_equal(history->moments.count, 2);
	assert_int_equal(history->moments.items[0].duration_ns, 1250 * NS_PER_MS);
	assert_int_equal(history->moments.items[0].count, 125);
}

static void every_sample_of_a_request_gets_its_best_endpoint(void **state)
{
	struct scene *scene = *state;

	/* Under the agent: before routing, with the servlet's route, and with the controller's. */
	act(scene, (struct act){ "App.a", .time = 1, .trace = 1, .endpoint = "GET",
				 .is_provisional = true });
	act(scene, (struct act){ "App.a", .time = 3, .trace = 1, .endpoint = "GET /orders/{id}" });
	act(scene, (struct act){ "App.a", .time = 2, .trace = 1, .endpoint = "GET /api" });
	/* The same trace comes to the process again. */
	act(scene,
	    (struct act){ "App.a", .time = 4, .trace = 1, .span = 9, .endpoint = "PUT /stock" });
	act(scene, (struct act){ "App.a", .time = 5, .trace = 2, .endpoint = "HEAD",
				 .is_provisional = true });
	/* The bare SDK names only the root. */
	act(scene, (struct act){ "App.a", .time = 6, .trace = 3, .span = 2, .is_current = true });
	act(scene,
	    (struct act){ "App.a", .time = 7, .trace = 3, .is_current = true, .endpoint = "job" });
	/* With two roots, a child might be of either. */
	act(scene, (struct act){ "App.a", .time = 8, .trace = 4, .span = 1, .is_current = true,
				 .endpoint = "x" });
	act(scene, (struct act){ "App.a", .time = 9, .trace = 4, .span = 2, .is_current = true,
				 .endpoint = "y" });
	act(scene, (struct act){ "App.a", .time = 10, .trace = 4, .span = 3, .is_current = true });

	const struct profile *profile = curtain(scene, 100);

	assert_int_equal(count_with(profile, LABEL_ENDPOINT, "GET /orders/{id}"), 3);
	assert_int_equal(count_with(profile, LABEL_ENDPOINT, "PUT /stock"), 1);
	assert_int_equal(count_with(profile, LABEL_ENDPOINT, "HEAD"), 1);
	assert_int_equal(count_with(profile, LABEL_ENDPOINT, "job"), 2);
	assert_int_equal(count_with(profile, LABEL_ENDPOINT, "x"), 1);
	assert_int_equal(count_with(profile, LABEL_ENDPOINT, "y"), 1);
	assert_int_equal(count_with(profile, LABEL_ENDPOINT, NULL), 1);
}

static void an_endpoint_is_remembered_while_its_request_goes_on(void **state)
{
	struct scene *scene = *state;

	act(scene,
	    (struct act){ "App.a", .time = 0, .trace = 1, .is_current = true, .endpoint = "long" });
	for (uint32_t i = 0; i < 100000; i++) {
		act(scene, (struct act){ "App.a", .time = i, .trace = 2 + i, .endpoint = "short" });
		if (i % 1000 == 0)
			act(scene, (struct act){ "App.a", .time = i, .trace = 1, .span = 2,
						 .is_current = true });
	}
	assert_int_equal(count_with(curtain(scene, 100000), LABEL_ENDPOINT, "long"), 101);
}

#define BOUND 20000
#define QUICK_REQUESTS 100000
#define SLOW_EVERY 2000
#define SLOW_SAMPLES 30
#define SLOW_REQUESTS (QUICK_REQUESTS / SLOW_EVERY)

/* A request starts every millisecond. Each has three samples, beside one that is of none. */
static struct profile *busy_server(struct scene *scene)
{
	aggregate_limit_history(scene->aggregate, BOUND, false);
	for (uint32_t i = 0; i < QUICK_REQUESTS; i++) {
		for (int sample = 0; sample < 3; sample++)
			act(scene, (struct act){ "App.quick", .time = i + sample, .trace = 1 + i });
		act(scene, (struct act){ i < QUICK_REQUESTS / 4 ? "App.early" : "App.late",
					 .time = i, .tid = 9 });
		if (i % 10 == 0 && i % SLOW_EVERY < 10 * SLOW_SAMPLES)
			act(scene, (struct act){ "App.slow", .time = i, .tid = 8,
						 .trace = 2 * QUICK_REQUESTS + i / SLOW_EVERY });
	}
	return curtain(scene, QUICK_REQUESTS);
}

static void thinning_keeps_the_slow_requests_whole_and_the_sums_true(void **state)
{
	const struct profile *recorded = busy_server(*state);
	cleanup(profile_freep) struct profile *profile = reread(recorded);
	const struct history *history = profile_history(profile);
	cleanup(profile_freep) struct profile *slow =
		profile_of_slow_requests(profile, 200 * NS_PER_MS, false);
	cleanup(profile_freep) struct profile *rest =
		profile_of_slow_requests(profile, 200 * NS_PER_MS, true);
	cleanup(requests_free) struct requests requests = requests_of(profile);
	double early = 0, late = 0;

	assert_in_range(history->moments.count, BOUND / 2, BOUND);
	assert_in_range(history->whole_from_ns, 2 * NS_PER_MS + 1, 200 * NS_PER_MS);
	assert_int_equal(profile_total(profile, 0),
			 4 * QUICK_REQUESTS + SLOW_REQUESTS * SLOW_SAMPLES);
	assert_int_equal(profile_total(slow, 0), SLOW_REQUESTS * SLOW_SAMPLES);
	assert_in_range(profile_total(rest, 0), 0.85 * 3 * QUICK_REQUESTS,
			1.15 * 3 * QUICK_REQUESTS);
	vec_for_each(request, &requests.list)
		assert_int_equal(request->moment_count,
				 request - requests.list.items < SLOW_REQUESTS ? SLOW_SAMPLES : 3);
	vec_for_each(moment, &history->moments) {
		bool is_early = moment->offset_ns < (int64_t)(QUICK_REQUESTS / 4 * NS_PER_MS);

		*(is_early ? &early : &late) += moment->span ? 0 : moment_scale(moment);
	}
	assert_in_range(early, 0.85 * QUICK_REQUESTS / 4, 1.15 * QUICK_REQUESTS / 4);
	assert_in_range(late, 0.9 * QUICK_REQUESTS * 3 / 4, 1.1 * QUICK_REQUESTS * 3 / 4);
}

static void ids_as_labels_keep_the_totals_of_a_thinned_history(void **state)
{
	const struct profile *profile = busy_server(*state);
	cleanup(profile_freep) struct profile *labelled = profile_with_id_labels(profile);
	const struct span_ids slow = ids_of(2 * QUICK_REQUESTS + 7, 0, false);

	assert_int_equal(profile_total(labelled, 0), profile_total(profile, 0));
	assert_int_equal(count_with(labelled, LABEL_TRACE_ID, id_texts_of(&slow).trace),
			 SLOW_SAMPLES);
}

static void ids_as_labels_stay_in_the_buckets_of_their_requests(void **state)
{
	struct scene *scene = *state;

	act(scene, (struct act){ "App.a", .time = 100, 1000, .activity = ACTIVITY_SLEEPING });
	act(scene,
	    (struct act){ "App.a", .time = 3000, 500, .activity = ACTIVITY_SLEEPING, .trace = 1 });
	/* The entries have this one in the bucket before. */
	act(scene, (struct act){ "App.a", .time = 4000, 1, .activity = ACTIVITY_SLEEPING,
				 .trace = 1, .is_stretched = true });

	cleanup(profile_freep) struct profile *labelled =
		profile_with_id_labels(curtain(scene, 5000));
	size_t count;
	const struct profile_entry *entries = profile_entries(labelled, &count);

	assert_int_equal(count_with(labelled, LABEL_TRACE_ID, NULL), 100);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(!profile_label(labelled, entries[i].labels, LABEL_TRACE_ID),
				 entries[i].bucket * profile_bucket_ns(labelled) <
					 2 * NS_PER_SECOND);
}

static void one_endless_request_is_thinned_within_and_keeps_its_length(void **state)
{
	struct scene *scene = *state;

	aggregate_limit_history(scene->aggregate, BOUND, true);
	for (uint32_t i = 0; i <= 10 * BOUND; i++)
		act(scene, (struct act){ "App.batch", .time = 10 * i, .trace = 1 });

	cleanup(profile_freep) struct profile *profile = reread(curtain(scene, 100 * BOUND));
	cleanup(requests_free) struct requests requests = requests_of(profile);
	const char *match = "trace_id=*1";
	cleanup(profile_freep) struct profile *chosen = selection_apply(
		&(struct selection){
			.until_unix_ms = UINT64_MAX, .matches = &match, .match_count = 1 },
		profile);

	assert_int_equal(requests.list.count, 1);
	assert_int_equal(request_length(requests.list.items), 100ULL * BOUND * NS_PER_MS);
	assert_in_range(profile_total(chosen, 0), 9.5 * BOUND, 10.5 * BOUND);
}

static void a_request_keeps_its_length_in_a_part_of_the_profile(void **state)
{
	struct scene *scene = *state;

	act(scene, (struct act){ "App.a", .time = 100, .trace = 1, .is_current = true });
	act(scene, (struct act){ "App.b", .time = 500, 1000, .activity = ACTIVITY_SLEEPING,
				 .trace = 1, .span = 2, .is_current = true });

	const struct profile *whole = curtain(scene, 4000);
	uint64_t start_ms = profile_info(whole)->start_unix_ns / NS_PER_MS;
	cleanup(profile_freep) struct profile *part =
		selection_apply(&(struct selection){ .since_unix_ms = start_ms + 1000,
						     .until_unix_ms = UINT64_MAX },
				whole);
	cleanup(profile_freep) struct profile *read = reread(part);
	cleanup(requests_free) struct requests requests = requests_of(read);
	const struct moment *moment = profile_history(read)->moments.items;

	assert_int_equal(profile_history(read)->moments.count, 1);
	assert_int_equal(moment->offset_ns, 0);
	assert_int_equal(moment->duration_ns, 500 * NS_PER_MS);
	assert_int_equal(moment->count, 50);
	assert_int_equal(request_length(requests.list.items), 1400 * NS_PER_MS);
}

static void windows_merge_into_whole_requests_with_their_figures(void **state)
{
	struct scene *scene = *state;
	struct profile *windows[2];
	struct error err;

	for (uint32_t i = 0; i < 2; i++) {
		aggregate_start_timeline(scene->aggregate, START + i * NS_PER_SECOND);
		act(scene, (struct act){ "App.a", .time = 900 + 300 * i, .trace = 1 });
		pause_at(scene, 100, 5, "young");
		history_add_reading(
			profile_history(aggregate_profile(scene->aggregate)),
			&(struct jvm_reading){ 7, PID, .figures = { 1 + i, FIGURE_UNKNOWN } });
		profile_info(curtain(scene, 1000))->start_unix_ns += i * NS_PER_SECOND;

		cleanup(profile_freep) struct profile *window = aggregate_take(scene->aggregate);

		windows[i] = reread(window);
	}
	assert_int_equal(profile_merge(windows[1], windows[0], &err), 0);

	const struct history *history = profile_history(windows[1]);
	cleanup(requests_free) struct requests requests = requests_of(windows[1]);

	assert_int_equal(requests.list.count, 1);
	assert_int_equal(requests.list.items[0].first_ns, 900 * NS_PER_MS);
	assert_int_equal(requests.list.items[0].last_ns, 1200 * NS_PER_MS);
	assert_int_equal(history->pauses.items[0].offset_ns, 1100 * NS_PER_MS);
	assert_int_equal(history->pauses.items[1].offset_ns, 100 * NS_PER_MS);
	assert_string_equal(
		frames_string(profile_frames(windows[1]), history->pauses.items[1].collector),
		"young");
	assert_int_equal(history->readings.items[0].offset_ns, NS_PER_SECOND + 7);
	assert_int_equal(history->readings.items[0].figures[FIGURE_HEAP_USED], 2);
	assert_int_equal(history->readings.items[0].figures[FIGURE_HEAP_COMMITTED], FIGURE_UNKNOWN);
	profile_free(windows[0]);
	profile_free(windows[1]);
}

struct jvm_run {
	const char *host;
	uint32_t recording;
	uint32_t second; /* in which it takes place */
	int64_t safepoints; /* at its start; it has 10 more */
	uint32_t trace;
	uint32_t pause_ms; /* within its request, which waits in the JVM from 500 ms to the end */
};

/* What a run of one second stored. Every JVM has the same pid. */
static struct profile *stored_run(struct jvm_run run)
{
	cleanup(profile_freep) struct profile *profile = profile_new();
	struct frames *frames = profile_frames(profile);
	struct history *history = profile_need_history(profile);
	const struct label labels[] = { text_label(frames, LABEL_HOST, run.host),
					number_label(frames, LABEL_PID, PID),
					text_label(frames, LABEL_STATE, "sleeping") };
	const struct moment wait = {
		500 * NS_PER_MS,
		500 * NS_PER_MS,
		50,
		50 * PERIOD,
		.stack = profile_extend_stack(profile, 0, frames_intern_named(frames, "wait")),
		.labels = profile_intern_labels(profile, labels, ARRAY_SIZE(labels)),
	};
	const struct span_ids ids = ids_of(run.trace, 0, false);
	uint64_t pause_ns = run.pause_ms * NS_PER_MS;

	profile_add_event(profile, &(struct profile_event){ "wall", "nanoseconds", PERIOD, false });
	profile_info(profile)->start_unix_ns = (1700000000 + run.second) * NS_PER_SECOND;
	profile_info(profile)->duration_ns = NS_PER_SECOND;
	profile_add(profile, wait.stack, wait.labels, 0, wait.offset_ns, wait.count, wait.weight);
	history_add(history, wait, &ids);
	history_add_pause(history, &(struct pause){ 600 * NS_PER_MS, pause_ns, PID, 1, pause_ns,
						    .host = labels[0].value });
	for (int64_t step = 0; step <= 10; step++)
		history_add_reading(
			history,
			&(struct jvm_reading){ step * 100 * (int64_t)NS_PER_MS,
					       PID,
					       { [FIGURE_SAFEPOINTS] = run.safepoints + step },
					       labels[0].value,
					       run.recording });
	return reread(profile);
}

/* As `jprof report` merges two files, and saves the result. */
static struct profile *merged_runs(struct jvm_run first, struct jvm_run second)
{
	cleanup(profile_freep) struct profile *into = stored_run(first);
	cleanup(profile_freep) struct profile *from = stored_run(second);
	struct error err;

	requests_mark_edges(into);
	requests_mark_edges(from);
	assert_int_equal(profile_merge(into, from, &err), 0);
	return reread(into);
}

static void what_lies_between_two_runs_is_in_neither(unused_state)
{
	cleanup(profile_freep) struct profile *profile =
		merged_runs((struct jvm_run){ "a", 1, 0, 100, 1, 5 },
			    (struct jvm_run){ "a", 2, 60, 900, 2, 5 });
	const struct jvm_totals totals = jvm_totals_of(profile, 0);
	cleanup(requests_free) struct requests requests = requests_of(profile);

	assert_int_equal(totals.jvms, 1);
	assert_int_equal(totals.moved[FIGURE_SAFEPOINTS], 20);
	assert_false(totals.may_have_moved_more);
	assert_int_equal(requests.list.count, 2);
	assert_true(requests.list.items[0].is_cut && requests.list.items[1].is_cut);
}

static void jvms_of_one_pid_on_two_hosts_stay_apart(unused_state)
{
	cleanup(profile_freep) struct profile *profile =
		merged_runs((struct jvm_run){ "a", 1, 0, 100, 1, 30 },
			    (struct jvm_run){ "b", 2, 0, 900, 2, 70 });
	cleanup(requests_free) struct requests requests = requests_of(profile);
	cleanup(profile_freep) struct profile *of_b =
		selection_apply(&(struct selection){ .until_unix_ms = UINT64_MAX,
						     .matches = (const char *[]){ "host=b" },
						     .match_count = 1 },
				profile);

	profile_keep_sampled_jvms(of_b);
	assert_int_equal(jvm_totals_of(profile, 0).jvms, 2);
	assert_int_equal(jvm_totals_of(profile, 0).moved[FIGURE_SAFEPOINTS], 20);
	assert_int_equal(jvm_totals_of(of_b, 0).jvms, 1);
	assert_int_equal(jvm_totals_of(of_b, 0).pause_ns, 70 * NS_PER_MS);
	assert_int_equal(jvm_totals_of(of_b, 0).moved[FIGURE_SAFEPOINTS], 10);
	assert_int_equal(requests.list.count, 2);
	vec_for_each(request, &requests.list)
		assert_int_equal(request_split(&requests, request).parts[REQUEST_PAUSES],
				 (request->ids.trace[TRACE_ID_SIZE - 1] == 1 ? 30 : 70) *
					 NS_PER_MS);
}

static void a_pause_is_cut_to_the_chosen_time(void **state)
{
	struct scene *scene = *state;

	act(scene, (struct act){ "App.a;SafepointSynchronize::block", .time = 500, 2000,
				 .activity = ACTIVITY_SLEEPING, .trace = 1 });
	pause_at(scene, 500, 2000, "full");

	const struct profile *whole = curtain(scene, 4000);
	uint64_t start_ms = profile_info(whole)->start_unix_ns / NS_PER_MS;
	cleanup(profile_freep) struct profile *part =
		selection_apply(&(struct selection){ .since_unix_ms = start_ms + 1000,
						     .until_unix_ms = start_ms + 2000 },
				whole);
	cleanup(requests_free) struct requests requests = requests_of(part);

	assert_int_equal(jvm_totals_of(part, 0).pause_ns, NS_PER_SECOND);
	assert_int_equal(request_split(&requests, requests.list.items).parts[REQUEST_PAUSES],
			 NS_PER_SECOND);
}

static void pauses_and_readings_are_bounded(unused_state)
{
	struct history *history = history_new();
	bool has_longest = false;

	for (int64_t i = 0; i < 3 * HISTORY_MAX_PAUSES; i++) {
		history_add_pause(history,
				  &(struct pause){ i, .duration_ns = i == 5 ? 1000 : i % 10 });
		history_add_reading(history, &(struct jvm_reading){ i, .pid = 1 + i % 2 });
	}
	vec_for_each(pause, &history->pauses)
		has_longest |= pause->duration_ns == 1000;
	assert_true(has_longest && history->lacks_pauses);
	assert_in_range(history->pauses.count, 1, HISTORY_MAX_PAUSES);
	assert_in_range(history->readings.count, 1, HISTORY_MAX_READINGS);
	assert_int_equal(history->readings.items[0].offset_ns, 0);
	history_free(history);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(a_wait_that_comes_in_parts_is_one_moment),
		scene_test(every_sample_of_a_request_gets_its_best_endpoint),
		scene_test(an_endpoint_is_remembered_while_its_request_goes_on),
		scene_test(thinning_keeps_the_slow_requests_whole_and_the_sums_true),
		scene_test(ids_as_labels_keep_the_totals_of_a_thinned_history),
		scene_test(ids_as_labels_stay_in_the_buckets_of_their_requests),
		scene_test(one_endless_request_is_thinned_within_and_keeps_its_length),
		scene_test(a_request_keeps_its_length_in_a_part_of_the_profile),
		scene_test(windows_merge_into_whole_requests_with_their_figures),
		cmocka_unit_test(what_lies_between_two_runs_is_in_neither),
		cmocka_unit_test(jvms_of_one_pid_on_two_hosts_stay_apart),
		scene_test(a_pause_is_cut_to_the_chosen_time),
		cmocka_unit_test(pauses_and_readings_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
