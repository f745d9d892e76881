#include "record/events/wait_span.h"

#include "unit.h"

/* Asleep for 30, throttled for 4, and runnable for 6. */
static const struct record_wait wait = {
	.since = 1000, .woken = 1030, .until = 1040, .throttled = 4
};

static void assert_seen(const struct wait_span *span, enum activity activity, uint64_t time,
			uint64_t duration)
{
	const struct observed_time seen = wait_span_seen(span, activity);

	assert_int_equal(seen.time, time);
	assert_int_equal(seen.duration, duration);
}

static void a_stretched_wait_keeps_its_true_times(void **state __attribute__((unused)))
{
	const struct wait_span span = wait_span_of(&wait, 400, &(uint64_t){ 0 });

	assert_int_equal(wait_span_length(&span), 400);
	assert_seen(&span, ACTIVITY_SLEEPING, 1000, 30);
	assert_seen(&span, ACTIVITY_THROTTLED, 1030, 4);
	assert_seen(&span, ACTIVITY_RUNNABLE, 1034, 6);
	assert_seen(&span, ACTIVITY_NONE, 1000, 40);
}

static void any_other_has_only_its_own(void **state __attribute__((unused)))
{
	const struct wait_span span = wait_span_of(&wait, 40, &(uint64_t){ 1010 });

	assert_int_equal(span.start, 1010);
	assert_seen(&span, ACTIVITY_SLEEPING, 0, 0);
	assert_seen(&span, ACTIVITY_NONE, 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stretched_wait_keeps_its_true_times),
		cmocka_unit_test(any_other_has_only_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
