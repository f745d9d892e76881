/* What the JFR writer makes of a history that lacks some samples, and of spans that interleave. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "format/input.h"
#include "format/jfr/jfr.h"
#include "format/jfr/stints.h"

#define MS ((int64_t)NS_PER_MS)

static struct profile *new_profile(const struct profile_event *event)
{
	struct profile *profile = profile_new();

	profile_add_event(profile, event);
	profile_info(profile)->duration_ns = 10 * NS_PER_SECOND;
	return profile;
}

/* On thread @tid, for the request @trace unless that is 0. */
static void observe(struct profile *profile, struct moment moment, uint32_t tid, uint8_t trace)
{
	struct frames *frames = profile_frames(profile);
	const struct label label = number_label(frames, LABEL_TID, tid);

	moment.stack = profile_extend_stack(profile, 0, frames_intern_named(frames, "work"));
	moment.labels = profile_intern_labels(profile, &label, 1);

	const struct profile_entry entry = moment_entry(&moment);

	profile_add_over(profile, &entry, moment.offset_ns, moment.duration_ns);
	history_add(profile_need_history(profile), moment,
		    &(struct span_ids){ .trace = { trace } });
}

static struct profile *written_and_read(const struct profile *profile)
{
	FILE *file = tmpfile();
	cleanup(freep) char *path = xasprintf("/proc/self/fd/%d", fileno(file));
	const struct output_request request = { profile, NULL, &(struct view_options){ 0 } };
	struct profile *read;
	struct error err;

	assert_int_equal(jfr_write(file, &request, &err), 0);
	fflush(file);
	assert_int_equal(input_read(path, &read, &err), 0);
	fclose(file);
	return read;
}

static void thinned_samples_stay_in_their_seconds(void **state __attribute__((unused)))
{
	cleanup(profile_freep) struct profile *profile =
		new_profile(&(struct profile_event){ "cpu", "nanoseconds", .period = NS_PER_MS });
	int64_t per_second[10] = { 0 };

	profile_need_history(profile)->max_moments = 100;
	for (int64_t second = 0; second < 10; second++) {
		for (int64_t i = 0; i < 90 * second; i++)
			observe(profile,
				(struct moment){ (1000 * second + i) * MS, .count = 1,
						 .weight = MS },
				7, 0);
	}
	assert_true(profile_history(profile)->is_thinned);

	cleanup(profile_freep) struct profile *read = written_and_read(profile);

	vec_for_each(moment, &profile_history(read)->moments)
		per_second[moment->offset_ns / (1000 * MS)] += moment->count;
	for (int64_t second = 0; second < 10; second++)
		assert_int_equal(per_second[second], 90 * second);
}

static void a_wait_across_buckets_is_one_event(void **state __attribute__((unused)))
{
	cleanup(profile_freep) struct profile *profile =
		new_profile(&(struct profile_event){ "lock", "nanoseconds", .shows_weight = true });

	observe(profile, (struct moment){ 700 * MS, 5000 * MS, 495, .weight = 5000 * MS }, 7, 0);

	cleanup(profile_freep) struct profile *read = written_and_read(profile);
	const struct history *history = profile_history(read);

	assert_int_equal(history->moments.count, 1);
	assert_int_equal(history->moments.items[0].offset_ns, 700 * MS);
	assert_int_equal(history->moments.items[0].duration_ns, 5000 * MS);
}

static void a_stint_covers_no_sample_of_another_request(void **state __attribute__((unused)))
{
	static const uint8_t traces[] = { 1, 1, 2, 1, 0, 1, 1 };
	static const uint64_t wanted[][2] = { { 0, 11 }, { 20, 21 }, { 30, 31 }, { 50, 61 } };
	cleanup(profile_freep) struct profile *profile =
		new_profile(&(struct profile_event){ "cpu", "nanoseconds", .period = 1 });
	cleanup(jfr_pools_clear) struct jfr_pools pools;

	for (size_t i = ARRAY_SIZE(traces); i--;)
		observe(profile, (struct moment){ 10 * (int64_t)i, .count = 1, .weight = 1 }, 7,
			traces[i]);
	observe(profile, (struct moment){ 5, .count = 1, .weight = 1 }, 8, 0);
	jfr_pools_start(&pools, profile);

	stint_list stints = stints_find(&pools);

	assert_int_equal(stints.count, ARRAY_SIZE(wanted));
	for (size_t i = 0; i < stints.count; i++) {
		assert_int_equal(stints.items[i].from, wanted[i][0]);
		assert_int_equal(stints.items[i].until, wanted[i][1]);
	}
	assert_int_equal(stints_avoid(&stints, 7, 5), 11);
	assert_int_equal(stints_avoid(&stints, 7, 40), 40);
	assert_int_equal(stints_avoid(&stints, 8, 5), 5);
	vec_free(&stints);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(thinned_samples_stay_in_their_seconds),
		cmocka_unit_test(a_wait_across_buckets_is_one_event),
		cmocka_unit_test(a_stint_covers_no_sample_of_another_request),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
