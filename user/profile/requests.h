/* The requests in a profile's history: how long each was, and where that time went. */
#pragma once

#include "profile/history.h"

/*
 * The work of one process under one local root span, or where the context names none, for one
 * trace. Its times are those of its first and last samples, so the true length is never less.
 */
struct request {
	struct span_ids ids; /* those of its first span */
	struct host_and_pid process;
	int64_t first_ns, last_ns;
	const char *endpoint; /* in the profile; NULL if unknown */
	float scale; /* how many requests it stands for, in a thinned history */
	bool may_begin_earlier, may_end_later; /* as its first and last spans say */
	bool is_cut; /* it may have begun before the profile, or gone on after it */
	uint32_t first_moment, moment_count; /* in requests.moments */
};

struct requests {
	const struct profile *profile;
	VEC(struct request) list; /* the slowest first */
	uint32_t *moments; /* positions in the history's moments, by request */
	uint32_t *of_span; /* by span_ref: an index in @list */
	struct request_explainer *explainer; /* made on first use */
};

/* @profile need not have a history, and must not change. */
struct requests requests_of(const struct profile *profile);
void requests_free(struct requests *requests);

/* Notes which spans are at the edges of @profile, before a merge or a cut moves those. */
void requests_mark_edges(struct profile *profile);

static inline uint64_t request_length(const struct request *request)
{
	return (uint64_t)request->last_ns - (uint64_t)request->first_ns;
}

static inline const struct moment *request_moment(const struct requests *requests,
						  const struct request *request, uint32_t index)
{
	return &profile_history(requests->profile)
			->moments.items[requests->moments[request->first_moment + index]];
}

/* The events that tell a request's running and its waits; -1 if the profile has none. */
int requests_running_event(const struct profile *profile);
int requests_waiting_event(const struct profile *profile);
/*
 * The time between two samples of a request: the period, or more where the rate was lowered or
 * virtual threads were looked at less often. 0 if the profile has no event that a clock drives.
 */
uint64_t requests_spacing_ns(const struct profile *profile);
/* Whether the profile has every wait, and not only the time on a CPU or for locks. */
bool requests_see_waits(const struct profile *profile);

/* Where threads of one request do several things at once, the earliest of these counts. */
enum request_part {
	REQUEST_RUNNING,
	REQUEST_CPU_WAIT,
	REQUEST_LOCKS,
	REQUEST_IO,
	REQUEST_OTHER_WAITS, /* such as sleeps and futures */
	REQUEST_PAUSES,
	REQUEST_UNSEEN, /* no sample tells: it was in a queue, say, or waits were not recorded */
	REQUEST_PART_COUNT,
};

struct request_split {
	uint64_t parts[REQUEST_PART_COUNT]; /* nanoseconds; they add up to its length */
	enum request_part greatest; /* of those that were seen; REQUEST_UNSEEN if none was */
	/* The innermost method of the application that holds half of that part; 0 if there is none.
	 */
	frame_id frame;
};

/* "running", "locks", "I/O" and so on. */
const char *request_part_name(enum request_part part);
struct request_split request_split(struct requests *requests, const struct request *request);

/*
 * A new profile of the samples of the requests that lasted longer than @length_ns, or with
 * @takes_rest of all other requests. @profile must have a history.
 */
struct profile *profile_of_slow_requests(const struct profile *profile, uint64_t length_ns,
					 bool takes_rest);
