/* A share of our time for work that somebody else can cause. All zeroes is unused. */
#pragma once

#include "base/macros.h"

struct allowance {
	uint64_t repaid; /* the time at which what has been spent is back within the share */
};

struct allowance_terms {
	uint64_t one_in; /* the share, in the long run */
	uint64_t burst_ns; /* what may be spent beyond that */
};

static inline bool allowance_is_spent(const struct allowance *allowance,
				      struct allowance_terms terms, uint64_t now)
{
	return allowance->repaid > now + terms.burst_ns * terms.one_in;
}

/* One piece of work counts as a burst at most, since we may have been stopped during it. */
static inline void allowance_spend(struct allowance *allowance, struct allowance_terms terms,
				   uint64_t start, uint64_t cost_ns)
{
	allowance->repaid =
		MAX(allowance->repaid, start) + MIN(cost_ns, terms.burst_ns) * terms.one_in;
}
