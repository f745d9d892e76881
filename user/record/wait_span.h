/* The part of a wait that is still to be counted, by what the thread was waiting for. */
#pragma once

#include "base/macros.h"
#include "jprof_record.h"

/* The last three are in the order in which they happen. */
enum activity {
	ACTIVITY_NONE, /* of an event that does not tell them apart */
	ACTIVITY_RUNNING,
	ACTIVITY_SLEEPING,
	ACTIVITY_THROTTLED,
	ACTIVITY_RUNNABLE,
	ACTIVITY_COUNT,
};

struct wait_span {
	uint64_t start;
	uint64_t length[ACTIVITY_COUNT];
};

/*
 * A sample whose @weight is more than its wait stands for others too, and is stretched. Any other
 * is cut to what comes after *@counted_until, which then moves to its end.
 */
struct wait_span wait_span_of(const struct record_wait *wait, uint64_t weight,
			      uint64_t *counted_until);

static inline uint64_t wait_span_length(const struct wait_span *span)
{
	return span->length[ACTIVITY_SLEEPING] + span->length[ACTIVITY_THROTTLED] +
	       span->length[ACTIVITY_RUNNABLE];
}

const char *activity_name(enum activity activity);
