#include "unit.h"

#include "base/allowance.h"

static const struct allowance_terms terms = { .one_in = 4, .burst_ns = 1000 };

/* The time that work of 10 ns a piece gets in @length, when it is offered every @interval. */
static uint64_t granted(struct allowance *allowance, uint64_t start, uint64_t length,
			uint64_t interval)
{
	uint64_t total = 0;

	for (uint64_t now = start; now < start + length; now += interval) {
		if (allowance_is_spent(allowance, terms, now))
			continue;
		allowance_spend(allowance, terms, now, 10);
		total += 10;
	}
	return total;
}

static void work_within_the_share_is_never_refused(unused_state)
{
	assert_int_equal(granted(&(struct allowance){ 0 }, 1, 1000000, 40), 250000);
}

static void greedy_work_gets_its_share_and_one_burst(unused_state)
{
	struct allowance allowance = { 0 };

	assert_in_range(granted(&allowance, 5000000, 1000000, 10), 250990, 251010);
	assert_in_range(granted(&allowance, 6000000, 1000000, 10), 249990, 250010);
}

static void a_long_stop_is_not_held_against_it(unused_state)
{
	struct allowance allowance = { 0 };

	allowance_spend(&allowance, terms, 1, 1000000);
	assert_false(allowance_is_spent(&allowance, terms, 1000001));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(work_within_the_share_is_never_refused),
		cmocka_unit_test(greedy_work_gets_its_share_and_one_burst),
		cmocka_unit_test(a_long_stop_is_not_held_against_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
