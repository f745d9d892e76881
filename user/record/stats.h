/* What a recording has counted. */
#pragma once

#include "jprof_record.h"
#include "record/totals.h"
#include "unwind/walk.h"

/* A virtual thread that stands for more is seen too seldom for a total of its own. */
#define MAX_NAMED_WEIGHT 16

struct recorder_stats {
	uint64_t taken; /* counted apart from the next two; in the end always their sum */
	uint64_t samples;
	uint64_t lost;
	uint64_t ends[WALK_END_COUNT]; /* samples by how their walk ended */
	uint64_t approximate, compiled, exact; /* see struct profile_info */
	uint64_t in_requests,
		unknown_requests; /* samples that have a trace id, or may lack theirs */
	uint64_t unlikely_requests; /* of the unknown: see struct observed_request */
	uint64_t jvms; /* seen so far */
	uint64_t renewals; /* times that the frames of an image were compacted */
	uint64_t walking_threads; /* the most that have walked at once */
	uint64_t walks; /* a sample that was thinned, or is part of a wait, shares its walk */
	uint64_t thinning; /* the most that any period was multiplied by */
	uint64_t unwatched; /* switches of threads that there was no room to watch */
	uint64_t missing_virtual_threads; /* the most at one time that JVMs only counted */
	uint64_t virtual_weight; /* the most unmounted virtual threads that one has stood for */
	uint64_t skipped_hits, skipped_lifetimes; /* see struct skipped_runs */
	uint64_t probes_given_up; /* processes */
	unsigned int unprobed_events; /* a bit for each that needs uprobes, and has had none */
	struct event_total totals[MAX_EVENTS]; /* by the index of the event */
};
