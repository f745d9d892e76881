/*
 * Accounts for every record of a sample or a wait. Each comes from BPF or is made by a listing of
 * threads, and in the end it is either counted, as any number of samples, or lost.
 */
#pragma once

#include "profile/observation.h"
#include "record/stats.h"

/* All zeroes is empty. */
struct tally {
	struct recorder_stats stats; /* but for what the kernel and the event sources count */
	uint64_t listed_records, counted_records, lost_records;
	uint32_t first_pid;
	bool several_processes;
};

static inline void tally_request(struct tally *tally, const struct observed_request *request,
				 uint64_t samples)
{
	tally->stats.in_requests += span_ids_exist(&request->ids) ? samples : 0;
	tally->stats.unknown_requests += request->is_unknown ? samples : 0;
	tally->stats.unlikely_requests += request->is_unlikely ? samples : 0;
}

static inline void tally_samples(struct tally *tally, uint32_t pid, enum walk_end end,
				 uint64_t samples)
{
	if (!samples)
		return;
	if (!tally->stats.samples)
		tally->first_pid = pid;
	tally->several_processes |= pid != tally->first_pid;
	tally->stats.samples += samples;
	tally->stats.ends[end] += samples;
}
