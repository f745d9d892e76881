/* What the JVMs' own figures come to over a whole profile. */
#pragma once

#include "profile/history.h"

struct jvm_totals {
	size_t jvms; /* 0: the profile has no figures */
	/* How far each running total moved in all the JVMs, or FIGURE_UNKNOWN. */
	double moved[JVM_FIGURE_COUNT];
	bool may_have_moved_more; /* the profile goes on after some JVM's last reading */
	int64_t least_heap, most_heap, most_committed; /* of any one JVM, or FIGURE_UNKNOWN */

	double pauses, pause_ns;
	double longest_pause_ns;
	bool may_have_longer; /* among pauses that could not be told apart */
	bool lacks_pauses;
};

/* Of the JVM @pid, or with 0 of all. */
struct jvm_totals jvm_totals_of(const struct profile *profile, uint32_t pid);
