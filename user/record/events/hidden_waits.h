/*
 * Waits that ended in a pause which hid their thread's request. The thread cannot run Java code
 * before that pause is over, so it waits again, and the end of that sequel tells the request.
 */
#pragma once

#include "record/queued_sample.h"

struct hidden_wait {
	struct tracked_process *tracked; /* holds a reference */
	uint32_t tid;
	uint64_t seen, anchor_sp, anchor_pc; /* of its sample */
	struct last_wait wait;
	struct wait_span span;
};

/* All zeroes but for the last two is empty. */
struct hidden_waits {
	VEC(struct hidden_wait) held;
	/* Is given each wait once, with its request if that has been told. */
	void (*release)(void *context, struct hidden_wait *hidden);
	void *context;
};

void hidden_waits_clear(struct hidden_waits *waits);

/*
 * Shows it a sample, which is now @wait. Releases the thread's earlier waits unless it leaves them
 * open. Returns whether it holds this one too, which the caller must then not count.
 */
bool hidden_waits_note(struct hidden_waits *waits, const struct queued_sample *queued,
		       const struct last_wait *wait);
/* Gives up on those that ended before @time. */
void hidden_waits_expire(struct hidden_waits *waits, uint64_t time);
