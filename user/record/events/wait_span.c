#include "record/events/wait_span.h"

static struct wait_span split(const struct record_wait *wait, uint64_t start)
{
	struct wait_span span = { .start = start,
				  .since = wait->since,
				  .asleep_until = wait->woken ?: wait->until,
				  .goes_on = !wait->woken };
	uint64_t woken = wait->woken ? MIN(MAX(wait->woken, start), wait->until) : wait->until;

	span.length[ACTIVITY_SLEEPING] = woken - start;
	span.length[ACTIVITY_THROTTLED] = MIN(wait->throttled, wait->until - woken);
	span.length[ACTIVITY_RUNNABLE] = wait->until - woken - span.length[ACTIVITY_THROTTLED];
	return span;
}

struct wait_span wait_span_of(const struct record_wait *wait, uint64_t weight,
			      uint64_t *counted_until)
{
	if (wait->until <= wait->since)
		return (struct wait_span){ 0 };
	uint64_t length = wait->until - wait->since;

	if (weight <= length) {
		uint64_t start = MIN(MAX(wait->since, *counted_until), wait->until);

		*counted_until = MAX(*counted_until, wait->until);
		return split(wait, start);
	}
	struct wait_span span = split(wait, wait->since);

	for (int i = 0; i < ACTIVITY_COUNT; i++) {
		span.true_length[i] = span.length[i];
		span.length[i] = (__uint128_t)span.length[i] * weight / length;
	}
	span.start = wait->until - MIN(weight, wait->until);
	return span;
}

struct observed_time wait_span_seen(const struct wait_span *span, enum activity activity)
{
	uint64_t before = 0, whole = 0;

	for (enum activity each = ACTIVITY_SLEEPING; each < ACTIVITY_COUNT; each++) {
		before += each < activity ? span->true_length[each] : 0;
		whole += span->true_length[each];
	}
	if (!whole)
		return (struct observed_time){ 0 };
	return (struct observed_time){ span->since + before,
				       activity ? span->true_length[activity] : whole };
}

void wait_span_extend(struct wait_span *span, const struct wait_span *next)
{
	for (int i = 0; i < ACTIVITY_COUNT; i++)
		span->length[i] += next->length[i];
	span->asleep_until = MAX(span->asleep_until, next->asleep_until);
	span->goes_on = next->goes_on;
	span->relock_length += next->relock_length;
	span->relock_seen = MAX(span->relock_seen, next->relock_seen);
	span->relock = span->relock ?: next->relock;
}
