#include "record/jmh_iteration.h"

void jmh_iteration_saw_loop(struct jmh_iteration *iteration, struct time_range seen)
{
	iteration->measured.from = MIN(iteration->measured.from, seen.from);
	iteration->measured.until = MAX(iteration->measured.until, seen.until);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct time_range *a = left, *b = right;

	return COMPARE(a->from, b->from);
}

/*
 * A thread that hands its work to others is seldom sampled in its loop. But the measuring does not
 * fit into a shorter gap between fixtures than its own length, and if it lasted that long within
 * some bounds, it covered their middle.
 */
void jmh_iteration_deduce(struct jmh_iteration *iteration)
{
	struct time_range bounds = iteration->whole, *measured = &iteration->measured;
	uint64_t least = iteration->least_ns;

	if (!least)
		return;
	vec_sort(&iteration->fixtures, compare_ranges);
	vec_for_each(fixture, &iteration->fixtures) {
		if (fixture->from < bounds.from + least)
			bounds.from = MAX(bounds.from, fixture->until);
	}
	for (size_t i = iteration->fixtures.count; i--;) {
		if (iteration->fixtures.items[i].until + least > bounds.until)
			bounds.until = MIN(bounds.until, iteration->fixtures.items[i].from);
	}
	/* The loop of one thread can overlap the last steps of another towards its own. */
	if (bounds.from + least > bounds.until)
		bounds = iteration->whole;
	measured->from = MIN(measured->from, bounds.until - least);
	measured->until = MAX(measured->until, bounds.from + least);
}
