/* The part of a wait that is still to be counted, by what the thread was waiting for. */
#pragma once

#include "base/macros.h"
#include "jprof_record.h"
#include "profile/observation.h"

struct wait_span {
	uint64_t start;
	uint64_t since, asleep_until; /* of the whole wait so far */
	bool goes_on; /* the thread has not been woken */
	uint64_t length[ACTIVITY_COUNT];
	uint64_t true_length[ACTIVITY_COUNT]; /* from @since on; zeroes unless it is stretched */
	/* How much of the sleep came after a notify or a signal, and the class of that lock. */
	uint64_t relock_length;
	frame_id relock;
	uint64_t relock_seen; /* when a look last found the thread so */
};

/*
 * A sample whose @weight is more than its wait stands for others too, and is stretched. Any other
 * is cut to what comes after *@counted_until, which then moves to its end.
 */
struct wait_span wait_span_of(const struct record_wait *wait, uint64_t weight,
			      uint64_t *counted_until);

/* The true part of a stretched span in @activity, or with ACTIVITY_NONE in all; else zeroes. */
struct observed_time wait_span_seen(const struct wait_span *span, enum activity activity);

/* Adds what came next in the same wait. */
void wait_span_extend(struct wait_span *span, const struct wait_span *next);

static inline uint64_t wait_span_length(const struct wait_span *span)
{
	return span->length[ACTIVITY_SLEEPING] + span->length[ACTIVITY_THROTTLED] +
	       span->length[ACTIVITY_RUNNABLE];
}
