#include "cli/empty_events.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"

static double seconds_of(const struct run_result *result)
{
	return (double)result->duration_ns / NS_PER_SECOND;
}

static char *why_no_tick(const struct run_result *result, const struct event *event,
			 const struct event_total *total)
{
	double elapsed = seconds_of(result);

	if (result->end == RUN_TARGET_ENDED)
		return xasprintf(
			"the target ended after %.2f s, with too little %stime for a sample "
			"at %u Hz; raise -F",
			elapsed, event->kind == EVENT_CPU ? "CPU " : "", result->frequency);
	if (elapsed * result->frequency < 2)
		return xasprintf(
			"%.3f s is too short for a sample at %u Hz; profile for longer, or "
			"raise -F",
			elapsed, result->frequency);
	if (event->kind == EVENT_WALL)
		return xasprintf("the target had no user thread for %.1f s", elapsed);
	if (total->counted * result->frequency >= NS_PER_SECOND)
		return xasprintf(
			"the target used %.3f s of CPU time, on which no sample fell at %u "
			"Hz; raise -F",
			(double)total->counted / NS_PER_SECOND, result->frequency);
	return xasprintf("the target was idle for %.1f s, and only threads that use a CPU are "
			 "sampled; profile it under load, or use -e wall to see where it waits",
			 elapsed);
}

static char *why_no_wait(const struct run_result *result, const struct event *event)
{
	return xasprintf("in %.1f s no thread waited %s, or too briefly for a sample at %u Hz; %s",
			 seconds_of(result), event->kind == EVENT_LOCK ? "for a lock" : "at all",
			 result->frequency,
			 event->kind == EVENT_LOCK ? "-e offcpu shows other waits"
						   : "-e cpu shows what they ran");
}

static char *why_no_allocation(const struct run_result *result, const struct event_total *total)
{
	const char *who = result->stats.jvms == 1 ? "the JVM" : "the JVMs";

	if (!total->has_counter)
		return xasprintf("%s took no new TLAB while jprof watched, and the JVM's own count "
				 "of bytes could not be read",
				 who);
	if (!total->counted)
		return xasprintf("%s allocated nothing in %.1f s", who, seconds_of(result));
	return xasprintf("%s allocated %" PRIu64 " bytes in %.1f s, and no sample fell on them; "
			 "the profile has the cause",
			 who, total->counted, seconds_of(result));
}

static char *why_no_hit(const struct run_result *result, const struct event *event)
{
	if (event->period > 1)
		return xasprintf("in %.1f s the target had too few for a sample of every %" PRIu64
				 "; lower that with -e %s=N, or profile for longer",
				 seconds_of(result), event->period, event->name);
	if (event->kind == EVENT_FUNCTION)
		return xasprintf("nothing called %s in the %.1f s of the run, once it was probed",
				 event->name, seconds_of(result));
	return xasprintf("%s did not occur in the target in %.1f s", event->name,
			 seconds_of(result));
}

static char *why_empty(const struct run_result *result, size_t index)
{
	const struct recorder_stats *stats = &result->stats;
	const struct event *event = &result->events->items[index];
	bool needs_jvm = event->kind == EVENT_LOCK || event->kind == EVENT_ALLOC;

	if (stats->lost && !stats->samples)
		return xstrdup("every sample was lost");
	if (result->left_processes_out && !stats->samples && !stats->jvms)
		return xstrdup("no process that used a CPU passed --include-process and "
			       "--exclude-process");
	if (needs_jvm && !stats->jvms)
		return xasprintf("%s needs a JVM, and there was none among the targets, or none "
				 "for long enough to be read",
				 event->name);
	if (stats->unprobed_events & 1U << index)
		return xasprintf("%s was never probed", event->name);
	if (result->follows_jmh)
		return xstrdup(
			"none was taken while JMH was surely measuring; measure for longer, or "
			"if the benchmark's own thread sleeps, sample wall too");
	switch (event->kind) {
	case EVENT_CPU:
	case EVENT_WALL:
		return why_no_tick(result, event, &stats->totals[index]);
	case EVENT_OFFCPU:
	case EVENT_LOCK:
		return why_no_wait(result, event);
	case EVENT_ALLOC:
		return why_no_allocation(result, &stats->totals[index]);
	default:
		return why_no_hit(result, event);
	}
}

void empty_events_explain(const struct run_result *result)
{
	for (size_t i = 0; i < result->events->count; i++) {
		const struct event_total *total = &result->stats.totals[i];

		if (result->weights[i] > total->unattributed)
			continue;
		cleanup(freep) char *reason = why_empty(result, i);

		if (result->events->count == 1 && !result->weights[i])
			log_info("note: the profile is empty: %s", reason);
		else
			log_info("note: %s has no sample: %s", result->events->items[i].name,
				 reason);
	}
}
