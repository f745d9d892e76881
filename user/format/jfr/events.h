/* Which of a recording's events become which of a profile, and what each weighs. */
#pragma once

#include "format/jfr/chunk.h"
#include "profile/profile.h"

/* What lasts from one chunk to the next. */
struct jfr_recording {
	struct profile *profile;
	const char *sampled_event; /* async-profiler names it in the first chunk; NULL is cpu */
	bool has_dropped_events;
	/* Those whose start, or an allocation sample, is in the chunks that lead up to this one. */
	struct table followed_threads;
	uint64_t spread_steps; /* of the timeline, over which waits have been shared out */
	uint64_t last_end_unix_ns; /* of the chunk that was read last */
};

/* The profile must start no later than @chunk. The caller checks the chunk for damage after. */
int jfr_add_events(struct jfr_recording *recording, struct jfr_chunk *chunk, struct error *err);
