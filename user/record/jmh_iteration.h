/* Finds the time that JMH measured, within an iteration that also holds its fixtures. */
#pragma once

#include "base/vec.h"

struct time_range {
	uint64_t from, until; /* empty if @from is the later */
};

#define NO_TIME_RANGE ((struct time_range){ UINT64_MAX, 0 })

struct jmh_iteration {
	struct time_range whole; /* ends at UINT64_MAX while it goes on */
	uint64_t least_ns; /* for which it measured; 0 if unknown */
	struct time_range measured; /* surely; it may have been for longer */
	VEC(struct time_range) fixtures; /* when a benchmark's thread was seen outside its loop */
};

static inline bool time_range_holds(struct time_range outer, struct time_range inner)
{
	return outer.from <= inner.from && inner.until <= outer.until;
}

/* A benchmark's thread was in its measuring loop for @seen. */
void jmh_iteration_saw_loop(struct jmh_iteration *iteration, struct time_range seen);
/* Widens what was surely measured, by what the length of an ended iteration allows. */
void jmh_iteration_deduce(struct jmh_iteration *iteration);
