/*
 * What a profile keeps of single samples: when each was taken, and for which request. The entries
 * hold the totals, and the history tells about a part of them. Beside it run each JVM's own
 * figures.
 */
#pragma once

#include "base/vec.h"
#include "profile/intern.h"
#include "profile/profile.h"
#include "profile/span_ids.h"

/* The most that a run, a file or a merge keeps. */
#define HISTORY_MAX_MOMENTS 200000
#define HISTORY_MAX_PAUSES 50000
#define HISTORY_MAX_READINGS 20000

typedef uint32_t span_ref; /* a position in history.spans, from 1; 0: no span */

struct span {
	struct span_ids ids;
	/* @first_ns or @last_ns is at an edge of the recording that it was merged or cut from. */
	bool may_begin_earlier, may_end_later;
	/* When it, or its request, was first and last seen, even in moments that are left out. */
	int64_t first_ns, last_ns;
};

/* One observation, or several that followed each other in one wait. Ids are the profile's. */
struct moment {
	int64_t offset_ns; /* from the profile's start; one that came late may lie before it */
	uint64_t duration_ns; /* for which the thread was seen in this state; 0 for an instant */
	int64_t count, weight; /* its own, as the entries got them */
	stack_id stack;
	labels_id labels;
	span_ref span;
	uint16_t event;
	bool is_stretched; /* a short wait, whose count and weight stand for others like it */
	/*
	 * Both are 1 until the history is thinned. Then it stands for @scale moments of its own
	 * request, or of no request, and its request stands for @request_scale requests.
	 */
	float scale, request_scale;
};

/* A time for which a collector stopped the Java threads. */
struct pause {
	int64_t offset_ns;
	uint64_t duration_ns;
	uint32_t pid;
	/* Over 1: so many that could not be told apart. They took @duration_ns in all. */
	uint32_t count;
	/* From @offset_ns, the time in which they lie. It is @duration_ns if the place is exact. */
	uint64_t within_ns;
	string_id collector, cause; /* as the JVM names them; 0 if unknown */
	string_id host; /* of @pid, as its label has it; 0 if unknown */
};

/* The figures of a jvm_reading. Those from FIRST_RUNNING_TOTAL on count from the JVM's start. */
enum jvm_figure {
	FIGURE_HEAP_USED, /* bytes */
	FIGURE_HEAP_COMMITTED,
	FIGURE_PAUSES,
	FIGURE_PAUSE_NS,
	FIGURE_SAFEPOINTS,
	FIGURE_SAFEPOINT_NS,
	FIGURE_TO_SAFEPOINT_NS, /* spent waiting for the threads to stop */
	FIGURE_COMPILATIONS,
	FIGURE_COMPILATION_NS,
	JVM_FIGURE_COUNT,
};

#define FIRST_RUNNING_TOTAL FIGURE_PAUSES
#define FIGURE_UNKNOWN (-1)

struct jvm_reading {
	int64_t offset_ns;
	uint32_t pid;
	int64_t figures[JVM_FIGURE_COUNT];
	string_id host;
	/* Tells recordings apart, since what a total gained between two is in neither. */
	uint32_t recording;
};

/* A pid names a process only on its host, and merged profiles can have several of those. */
struct host_and_pid {
	string_id host;
	uint32_t pid;
};

/* No list is in order of time. */
struct history {
	VEC(struct moment) moments;
	struct record_set spans; /* of struct span */
	VEC(struct pause) pauses;
	VEC(struct jvm_reading) readings;

	size_t max_moments;
	bool has_only_requests; /* samples outside a request were not kept, as in the daemon */
	bool is_partial; /* a profile that had no history was merged in */
	bool is_thinned; /* some moments are gone, and others have a scale */
	uint64_t whole_from_ns; /* requests that are shorter than this may be gone; 0: none is */
	bool lacks_pauses; /* some were not seen, or the shortest were left out */
	uint32_t thinnings; /* changes whenever the moments and the spans are renumbered */
	uint64_t random;
};

/* NULL if the profile has none, as with folded stacks. */
struct history *profile_history(const struct profile *profile);
/* The same, but it makes an empty one. */
struct history *profile_need_history(struct profile *profile);
void profile_drop_history(struct profile *profile);

struct history *history_new(void);
void history_free(struct history *history); /* accepts NULL */
size_t history_memory(const struct history *history); /* accepts NULL */

const struct span *history_span(const struct history *history, span_ref span); /* not of 0 */
/* Widens the times of @span to hold those of @other. */
void span_widen(struct span *span, const struct span *other);
/* Finds or adds the span with the ids of @span, and widens its times to hold those of @span. */
span_ref history_intern_span(struct history *history, const struct span *span);

/*
 * Adds @moment, with @ids unless that is NULL or empty. Its own span is ignored; a scale of 0 is 1.
 * A full history is thinned first. Returns the new moment, or NULL if such ones are not kept.
 */
struct moment *history_add(struct history *history, struct moment moment,
			   const struct span_ids *ids);
/* Past its limit, the shortest pauses go. */
void history_add_pause(struct history *history, const struct pause *pause);
/* Past its limit, every second reading of each JVM goes. */
void history_add_reading(struct history *history, const struct jvm_reading *reading);

/* By JVM, then by recording, then by time. */
int jvm_readings_compare(const void *first, const void *second);

/* The process that a sample with @labels is of. Zeroes stand for what they do not say. */
struct host_and_pid profile_process_of(const struct profile *profile, labels_id labels);
/* Drops the pauses and the readings of each JVM of which @profile has no sample. */
void profile_keep_sampled_jvms(struct profile *profile);

/* Drops about a quarter of the moments, by the method in docs/requests.md. */
void history_thin(struct history *history);

/* Moves everything @later_ns along the timeline. */
void history_shift(struct history *history, int64_t later_ns);

static inline bool history_has_spans(const struct history *history)
{
	return history && history->spans.count;
}

static inline uint64_t jvm_key(string_id host, uint32_t pid)
{
	return (uint64_t)host << 32 | pid;
}

/* Whether the running totals of @a and @b can be subtracted. */
static inline bool jvm_readings_connect(const struct jvm_reading *a, const struct jvm_reading *b)
{
	return a->pid == b->pid && a->host == b->host && a->recording == b->recording;
}

static inline int64_t moment_end(const struct moment *moment)
{
	return moment->offset_ns + (int64_t)moment->duration_ns;
}

/* How many moments of the whole profile it stands for. */
static inline double moment_scale(const struct moment *moment)
{
	return (double)moment->scale * moment->request_scale;
}

/* Its stack, labels, event and values. The bucket is 0. */
static inline struct profile_entry moment_entry(const struct moment *moment)
{
	return (struct profile_entry){ moment->stack, moment->labels, moment->event,
				       .count = moment->count, .weight = moment->weight };
}
