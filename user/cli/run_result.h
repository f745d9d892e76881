/* What a profiling run came to and how far to trust it, as messages and as the JSON of --stats. */
#pragma once

#include "cli/completeness.h"
#include "record/recorder.h"

enum run_end {
	RUN_TIME_UP,
	RUN_INTERRUPTED,
	RUN_TARGET_ENDED,
};

struct run_result {
	struct recorder_stats stats;
	enum run_end end;
	uint64_t duration_ns; /* of the sampling */
	const struct events *events; /* borrowed */
	uint64_t weights[MAX_EVENTS]; /* of each event in the profile */
	struct event_completeness completeness[MAX_EVENTS];
	unsigned int frequency;
	bool asked_for_exact; /* by an option, and not by default */
	bool can_raise_limit;
	bool all_filtered_out;
	bool left_processes_out;
	bool follows_jmh;
	/* jprof's own cost so far, from run_result_measure_cost(). */
	uint64_t cpu_ns;
	uint64_t lifetime_ns;
	uint64_t max_rss_bytes;
};

/* @started is the monotonic time at which jprof began. */
void run_result_measure_cost(struct run_result *result, uint64_t started);

/* The JSON of --stats. */
int run_result_write_stats(const struct run_result *result, const char *path, struct error *err);

/* If the profile is empty, incomplete or approximate, logs why and what to do about it. */
void run_result_log_notes(const struct run_result *result);

/* Takes the counts of struct profile_info, and logs nothing if no sample is in compiled code. */
void run_result_log_exact_share(uint64_t exact, uint64_t compiled);

/* The last line of every run, after one with the completeness of each event if there are several.
 */
void run_result_log_trust(const struct run_result *result);

/* A percentage to one decimal, rounded down so that 100.0 means all. */
double run_result_percent(uint64_t part, uint64_t whole);
