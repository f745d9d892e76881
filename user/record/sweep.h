/* Counts the waits that are still going on. A thread's stack is read once for each wait. */
#pragma once

#include "hotspot/chunks.h"
#include "record/collector.h"

/* All zeroes is empty. */
struct sweep {
	struct thread_list list;
	struct sleeper sleeper;
	struct chunks chunks;
	uint64_t next; /* when one is due */
	bool has_failed;
};

void sweep_clear(struct sweep *sweep);

/* Lists the threads that have waited for @least_wait_ns. Drain before sweep_count(). */
void sweep_list(struct sweep *sweep, struct capture *capture, uint64_t least_wait_ns);
/* Counts up to @limit threads from number @first on. Returns where to go on, or 0 at the end. */
size_t sweep_count(struct sweep *sweep, struct collector *collector, size_t first, size_t limit);
