/* Splits a profile's totals, exactly, into parts that each have a place in time. */
#pragma once

#include "profile/history.h"

/* Samples of one stack, labels and event. */
struct part {
	struct profile_entry entry;
	uint64_t time, length;
	bool is_exact; /* it is a moment; otherwise they lie anywhere in that time */
};

typedef VEC(struct part) part_list;

/* The time of a moment in the recording. */
static inline uint64_t jfr_time_of(int64_t offset_ns)
{
	return MAX(offset_ns, 0);
}

/* One for each moment, and one for what is left of each entry. Some may be empty. */
part_list parts_find(const struct profile *profile);
