#include "daemon/metrics.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/memory_budget.h"
#include "base/small_file.h"
#include "base/text.h"

#define for_each_upload(upload, metrics)                               \
	for (const struct uploader_stats *upload = (metrics)->uploads; \
	     upload < (metrics)->uploads + (metrics)->upload_count; upload++)

/* The metric whose lines are being written. Label values are jprof's own, and need no escapes. */
struct family {
	FILE *out;
	const char *name;
};

static struct family begin(FILE *out, const char *name, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
		text_ends_with(name, "_total") ? "counter" : "gauge");
	return (struct family){ out, name };
}

static void single(FILE *out, const char *name, const char *help, double value)
{
	begin(out, name, help);
	fprintf(out, "%s %.15g\n", name, value);
}

static void labelled(struct family family, const char *key, const char *label, uint64_t value)
{
	fprintf(family.out, "%s{%s=\"%s\"} %" PRIu64 "\n", family.name, key, label, value);
}

static void by_outcome(struct family family, const char *backend, const char *outcome,
		       uint64_t value)
{
	fprintf(family.out, "%s{backend=\"%s\",outcome=\"%s\"} %" PRIu64 "\n", family.name, backend,
		outcome, value);
}

static void write_sampling(FILE *out, const struct recorder_stats *stats)
{
	single(out, "jprof_samples_taken_total", "Samples that are walked, queued or lost.",
	       stats->taken);
	single(out, "jprof_samples_total", "Samples walked.", stats->samples);
	single(out, "jprof_samples_complete_total", "Samples whose walk reached the thread's root.",
	       stats->ends[WALK_COMPLETE]);
	struct family family = begin(out, "jprof_samples_incomplete_total", "The other samples.");
	for (int end = 0; end < WALK_END_COUNT; end++) {
		if (end != WALK_COMPLETE)
			labelled(family, "reason", walk_end_name(end), stats->ends[end]);
	}
	single(out, "jprof_samples_lost_total", "Samples taken but never walked.", stats->lost);
	single(out, "jprof_samples_in_requests_total", "Samples that have a trace id.",
	       stats->in_requests);
	single(out, "jprof_samples_unknown_requests_total",
	       "Samples whose request, if they had one, could not be read for sure.",
	       stats->unknown_requests);
	family = begin(out, "jprof_kernel_skipped_total",
		       "Events for which the kernel did not run BPF.");
	labelled(family, "kind", "tracepoint", stats->skipped_hits);
	labelled(family, "kind", "lifetime", stats->skipped_lifetimes);
	single(out, "jprof_jvms_total", "JVMs seen.", stats->jvms);
	single(out, "jprof_cache_renewals_total",
	       "Times that one process's unused frames were dropped.", stats->renewals);
}

static void write_totals(FILE *out, const struct metrics *metrics)
{
	static const struct {
		const char *name, *help;
		size_t offset;
	} figures[] = {
		{ "jprof_counted_total",
		  "Nanoseconds or bytes, by the kernel's or the JVM's count.",
		  offsetof(struct event_total, counted) },
		{ "jprof_sampled_total", "The same, as samples give it.",
		  offsetof(struct event_total, sampled) },
		{ "jprof_unattributed_total", "What windows hold under " UNATTRIBUTED_FRAME ".",
		  offsetof(struct event_total, unattributed) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		struct family family = begin(out, figures[i].name, figures[i].help);

		for (size_t event = 0; event < metrics->events->count; event++) {
			const struct event_total *total = &metrics->recorder.totals[event];

			if (total->has_counter)
				labelled(family, "event", metrics->events->items[event].name,
					 *(const uint64_t *)((const char *)total +
							     figures[i].offset));
		}
	}
}

static void write_budget(FILE *out, const struct budget_stats *budget)
{
	single(out, "jprof_budget_cpu_cores", "The bound on the daemon's CPU; 0 if it has none.",
	       budget->cores);
	single(out, "jprof_budget_slowdown", "What the rate is divided by now, to keep the bounds.",
	       (double)budget->slowdown);
	single(out, "jprof_budget_slowed_seconds_total", "Time at a lowered rate.",
	       (double)budget->slowed_ns / NS_PER_SECOND);
	single(out, "jprof_budget_memory_bytes", "The bound on the daemon's memory.",
	       (double)budget->memory_bound);
	single(out, "jprof_budget_memory_used_bytes", "What counts against that bound.",
	       (double)memory_budget_used());
	single(out, "jprof_budget_refusals_total", "Loads put off for want of memory.",
	       (double)memory_budget_refusals());
	single(out, "jprof_budget_evictions_total", "Times that files and caches made room.",
	       (double)budget->evictions);
}

static void write_store(FILE *out, const struct metrics *metrics)
{
	const struct store_stats *store = &metrics->store;

	single(out, "jprof_windows_total", "Windows finished.", metrics->windows);
	single(out, "jprof_windows_written_total", "Windows written to disk.", store->written);
	single(out, "jprof_windows_lost_total",
	       "Windows dropped because the disk was full or hung.",
	       store->lost + metrics->windows_not_queued);
	single(out, "jprof_store_windows", "Windows in the store.", store->windows);
	single(out, "jprof_store_bytes", "Size of those windows.", store->bytes);
	single(out, "jprof_store_rollups", "Roll-ups in the store.", store->rollups);
	single(out, "jprof_store_rollup_bytes", "Size of those roll-ups.", store->rollup_bytes);
	single(out, "jprof_store_unwritten_windows", "Windows that wait in memory for the disk.",
	       store->unwritten);
	single(out, "jprof_store_write_errors_total", "Failed writes.", store->write_errors);
	struct family family =
		begin(out, "jprof_store_evicted_windows_total", "Windows deleted to keep a bound.");
	labelled(family, "bound", "size", store->evicted_by_size);
	labelled(family, "bound", "age", store->evicted_by_age);
	labelled(family, "bound", "disk", store->evicted_by_disk);
}

static void write_upload_outcomes(FILE *out, const struct metrics *metrics)
{
	static const char *const windows[WINDOW_OUTCOME_COUNT] = { "sent", "rejected", "too_old",
								   "evicted", "corrupt" };
	static const char *const requests[REQUEST_RESULT_COUNT] = { "accepted", "failed",
								    "too_large", "rejected",
								    "too_old" };

	struct family family = begin(out, "jprof_upload_windows_total", "Windows dealt with.");
	for_each_upload(upload, metrics)
	{
		for (int i = 0; i < WINDOW_OUTCOME_COUNT; i++)
			by_outcome(family, upload->backend, windows[i], upload->windows[i]);
	}
	family = begin(out, "jprof_upload_requests_total", "HTTP requests made.");
	for_each_upload(upload, metrics)
	{
		for (int i = 0; i < REQUEST_RESULT_COUNT; i++)
			by_outcome(family, upload->backend, requests[i],
				   upload->sender->requests[i]);
	}
	family = begin(out, "jprof_upload_samples_total", "Samples that a backend answered for.");
	for_each_upload(upload, metrics)
	{
		by_outcome(family, upload->backend, "sent", upload->sender->samples_sent);
		by_outcome(family, upload->backend, "rejected", upload->sender->samples_rejected);
	}
}

static void write_upload_state(FILE *out, const struct metrics *metrics)
{
	struct family family =
		begin(out, "jprof_upload_bytes_total", "Bytes of accepted requests.");
	for_each_upload(upload, metrics)
		labelled(family, "backend", upload->backend, upload->sender->bytes);
	family = begin(out, "jprof_upload_backlog_windows", "Windows that wait to be sent.");
	for_each_upload(upload, metrics)
		labelled(family, "backend", upload->backend, upload->backlog);
	family = begin(out, "jprof_upload_last_success_timestamp_seconds",
		       "Unix time of the last accepted request; 0 before the first.");
	for_each_upload(upload, metrics) labelled(family, "backend", upload->backend,
						  upload->sender->last_success_unix_seconds);
}

static void write_upload_refusals(FILE *out, const struct metrics *metrics)
{
	struct family family = begin(out, "jprof_upload_refused",
				     "1 while windows wait for a person to mend this cause.");
	for_each_upload(upload, metrics)
	{
		for (int i = REFUSAL_NONE + 1; i < REFUSAL_COUNT; i++)
			fprintf(out, "%s{backend=\"%s\",reason=\"%s\"} %d\n", family.name,
				upload->backend, refusal_name(i), upload->sender->is_refused[i]);
	}
}

static uint64_t resident_bytes(void)
{
	char text[128];

	small_file_read("/proc/self/statm", text, sizeof(text));
	return strtoull(text + strcspn(text, " "), NULL, 10) * (uint64_t)getpagesize();
}

void metrics_write(FILE *out, const struct metrics *metrics)
{
	labelled(begin(out, "jprof_build_info", "Always 1."), "version", JPROF_VERSION, 1);
	write_sampling(out, &metrics->recorder);
	write_totals(out, metrics);
	write_budget(out, &metrics->budget);
	write_store(out, metrics);
	if (metrics->upload_count) {
		write_upload_outcomes(out, metrics);
		write_upload_state(out, metrics);
		write_upload_refusals(out, metrics);
	}
	single(out, "process_cpu_seconds_total", "CPU time of the daemon's threads.",
	       (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_SECOND);
	single(out, "process_resident_memory_bytes", "Resident memory.", resident_bytes());
	single(out, "jprof_heap_bytes", "Memory that the daemon has allocated and not freed.",
	       (double)heap_in_use());
	single(out, "process_start_time_seconds", "Unix time of the daemon's start.",
	       (double)metrics->start_unix_ns / NS_PER_SECOND);
}
