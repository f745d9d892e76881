#include "cli/run_result.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/small_file.h"
#include "cli/empty_events.h"
#include "format/destination.h"

#define STATS_VERSION 1
#define LISTED_REASONS 3
#define NOTABLE_COARSE_PERCENT 10

static double seconds(uint64_t ns)
{
	return (double)ns / NS_PER_SECOND;
}

double run_result_percent(uint64_t part, uint64_t whole)
{
	uint64_t tenths = whole ? (uint64_t)((__uint128_t)part * 1000 / whole) : 0;

	return (double)tenths / 10;
}

/* getrusage() would count the program that ran in this process before the exec. */
static uint64_t peak_resident_bytes(void)
{
	static const char field[] = "\nVmHWM:";
	char status[16 * KIB];

	small_file_read("/proc/self/status", status, sizeof(status));
	const char *line = strstr(status, field);

	return line ? strtoull(line + strlen(field), NULL, 10) * KIB : 0;
}

void run_result_measure_cost(struct run_result *result, uint64_t started)
{
	result->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	result->lifetime_ns = monotonic_ns() - started;
	result->max_rss_bytes = peak_resident_bytes();
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

static json_t *totals_json(const struct run_result *result)
{
	json_t *totals = json_object();

	for (size_t i = 0; i < result->events->count; i++) {
		const struct event_total *total = &result->stats.totals[i];

		if (!total->has_counter)
			continue;
		json_t *figures = json_object();

		set_count(figures, "sampled", total->sampled);
		set_count(figures, "counted", total->counted);
		set_count(figures, "unattributed", total->unattributed);
		json_object_set_new(totals, result->events->items[i].name, figures);
	}
	return totals;
}

static json_t *events_json(const struct run_result *result)
{
	json_t *events = json_object();

	for (size_t i = 0; i < result->events->count; i++) {
		json_t *figures = json_object();

		set_count(figures, "all", result->completeness[i].sums.all);
		set_count(figures, "complete", result->completeness[i].sums.complete);
		json_object_set_new(events, result->events->items[i].name, figures);
	}
	return events;
}

static json_t *stats_json(const struct run_result *result)
{
	static const char *const end_names[] = {
		[RUN_TIME_UP] = "duration",
		[RUN_INTERRUPTED] = "signal",
		[RUN_TARGET_ENDED] = "target",
	};
	const struct recorder_stats *stats = &result->stats;
	json_t *root = json_object(), *incomplete = json_object();

	for (enum walk_end end = WALK_COMPLETE + 1; end < WALK_END_COUNT; end++) {
		if (stats->ends[end])
			set_count(incomplete, walk_end_name(end), stats->ends[end]);
	}
	set_count(root, "version", STATS_VERSION);
	set_count(root, "samples", stats->samples);
	set_count(root, "complete", stats->ends[WALK_COMPLETE]);
	json_object_set_new(root, "incomplete", incomplete);
	json_object_set_new(root, "events", events_json(result));
	set_count(root, "lost", stats->lost);
	set_count(root, "taken", stats->taken);
	json_object_set_new(root, "totals", totals_json(result));
	set_count(root, "walks", stats->walks);
	set_count(root, "walking_threads", stats->walking_threads);
	set_count(root, "thinning", stats->thinning);
	set_count(root, "probes_given_up", stats->probes_given_up);
	set_count(root, "approximate", stats->approximate);
	set_count(root, "compiled", stats->compiled);
	set_count(root, "exact", stats->exact);
	set_count(root, "missing_virtual_threads", stats->missing_virtual_threads);
	set_count(root, "virtual_weight", stats->virtual_weight);
	set_count(root, "in_requests", stats->in_requests);
	set_count(root, "unknown_requests", stats->unknown_requests);
	set_count(root, "jvms", stats->jvms);
	set_count(root, "frequency", result->frequency);
	json_object_set_new(root, "duration_seconds", json_real(seconds(result->duration_ns)));
	json_object_set_new(root, "ended_by", json_string(end_names[result->end]));
	json_object_set_new(root, "cpu_seconds", json_real(seconds(result->cpu_ns)));
	set_count(root, "max_rss_bytes", result->max_rss_bytes);
	return root;
}

static int dump_json(FILE *out, void *json, struct error *err)
{
	if (json_dumpf(json, out, JSON_INDENT(2) | JSON_REAL_PRECISION(9)) < 0)
		return error_set(err, -EIO, "cannot encode the statistics");
	fputc('\n', out);
	return 0;
}

int run_result_write_stats(const struct run_result *result, const char *path, struct error *err)
{
	json_t *json = stats_json(result);
	int rc = destination_write(path, dump_json, json, err);

	json_decref(json);
	return rc;
}

static void list_incomplete_reasons(const struct run_result *result)
{
	struct recorder_stats left = result->stats;
	char listed[LISTED_REASONS * 100];
	size_t length = 0;

	left.ends[WALK_COMPLETE] = 0;
	for (int i = 0; i < LISTED_REASONS; i++) {
		enum walk_end most = WALK_COMPLETE;

		for (enum walk_end end = WALK_COMPLETE; end < WALK_END_COUNT; end++)
			most = left.ends[end] > left.ends[most] ? end : most;
		if (!left.ends[most])
			break;
		length +=
			snprintf(listed + length, sizeof(listed) - length, "%s%.60s (%" PRIu64 ")",
				 i ? ", " : "", walk_end_name(most), left.ends[most]);
		left.ends[most] = 0;
	}
	bool limit_matters = result->can_raise_limit && result->stats.ends[WALK_STACK_CUT];

	if (length)
		log_info("incomplete stacks: %s%s", listed,
			 limit_matters ? "; raise --stack-limit" : "");
}

void run_result_log_exact_share(uint64_t exact, uint64_t compiled)
{
	if (compiled)
		log_info("%.1f%% of the %" PRIu64 " samples in compiled code are in exact methods",
			 run_result_percent(exact, compiled), compiled);
}

static void note_exact_share(const struct run_result *result)
{
	const struct recorder_stats *stats = &result->stats;
	double share = run_result_percent(stats->exact, stats->compiled);
	bool is_notable = run_result_percent(stats->compiled - stats->exact, stats->samples) >=
			  NOTABLE_COARSE_PERCENT;

	if (is_notable)
		log_info("note: %.1f%% of the %" PRIu64 " samples in compiled code are in exact "
			 "methods, and in the others inlined methods and lines are inferred: "
			 "pass --recompile, or start the JVM with -XX:+UnlockDiagnosticVMOptions "
			 "-XX:+DebugNonSafepoints%s",
			 share, stats->compiled,
			 result->asked_for_exact ? " (--exact-inlining helps only code compiled "
						   "after it took effect)"
						 : "");
	else if (result->asked_for_exact)
		run_result_log_exact_share(stats->exact, stats->compiled);
}

static void note_unattributed(const struct run_result *result)
{
	for (size_t i = 0; i < result->events->count; i++) {
		const struct event_total *total = &result->stats.totals[i];

		if (total->has_counter && total->unattributed)
			log_info("note: no sample explains %.1f%% of %s, which is "
				 "under " UNATTRIBUTED_FRAME " with its cause",
				 100 * (double)total->unattributed /
					 (double)(total->sampled + total->unattributed),
				 result->events->items[i].name);
	}
}

static void note_unknown_requests(const struct recorder_stats *stats)
{
	const uint64_t least = 10, one_in = 100;
	uint64_t likely = stats->unknown_requests - stats->unlikely_requests;

	if (likely >= least && likely * one_in > stats->in_requests)
		log_info("note: %" PRIu64 " samples may lack their trace id, and %" PRIu64
			 " have one: a collection was under way, or the span is not of "
			 "OpenTelemetry's own classes",
			 likely, stats->in_requests);
}

void run_result_log_notes(const struct run_result *result)
{
	empty_events_explain(result);
	if (result->stats.samples && result->all_filtered_out)
		log_info("note: the profile is empty because no stack passed --include and "
			 "--exclude");
	note_exact_share(result);
	note_unattributed(result);
	note_unknown_requests(&result->stats);
	if (result->stats.thinning > 1)
		log_info("note: events came too fast, and were thinned to as few as 1 in %" PRIu64
			 "; the values make up for that",
			 result->stats.thinning);
	if (result->stats.unwatched)
		log_info("note: there were too many threads to watch, so some waits are missing: "
			 "profile fewer processes");
	if (result->stats.missing_virtual_threads)
		log_info("note: the waits of up to %" PRIu64
			 " virtual threads are missing, as the JVM does not list them: start it "
			 "with -Djdk.trackAllThreads=true",
			 result->stats.missing_virtual_threads);
	if (result->stats.virtual_weight > MAX_NAMED_WEIGHT)
		log_info("note: waiting virtual threads were read as few as 1 in %" PRIu64
			 " at a time; the values make up for that, but a wait that only a few are "
			 "in can be missed or overstated: profile for longer",
			 result->stats.virtual_weight);
	if (result->stats.skipped_hits)
		log_info("note: the kernel skipped %" PRIu64
			 " hits of tracepoints, of any process, "
			 "that came while jprof handled another",
			 result->stats.skipped_hits);
	if (result->stats.lost)
		log_info("note: samples came faster than jprof could walk them: lower -F or "
			 "--stack-limit, or give jprof more CPU");
	list_incomplete_reasons(result);
}

void run_result_log_trust(const struct run_result *result)
{
	const struct recorder_stats *stats = &result->stats;

	if (result->events->count > 1)
		completeness_log(result->completeness, result->events->count, "");
	log_info("%" PRIu64 " sample%s, %.1f%% complete, %" PRIu64 " lost, own CPU %.2f s (%.1f%% "
		 "of a core)",
		 stats->samples, stats->samples == 1 ? "" : "s",
		 run_result_percent(stats->ends[WALK_COMPLETE], stats->samples), stats->lost,
		 seconds(result->cpu_ns),
		 100 * seconds(result->cpu_ns) / seconds(result->lifetime_ns));
}
