#include "record/events/awaited_wait.h"

#include "base/clock.h"
#include "hotspot/safepoints.h"

struct awaited_wait awaited_wait_of(const struct sample *sample, const struct jvm *jvm)
{
	const struct record_jvm *seen = &sample->jvm;

	if (!jvm || !seen->awaited_since)
		return (struct awaited_wait){ 0 };
	return (struct awaited_wait){
		.since = seen->awaited_since - clock_offset_of((pid_t)sample->pid),
		.counts_asleep = THREAD_STATES_IN_JAVA >> seen->awaited_state & 1 ||
				 !has_old_safepoints(jvm),
	};
}

static uint64_t awaited_length(struct awaited_wait awaited, const struct wait_span *span,
			       const struct observation *part)
{
	uint64_t length = wait_span_length(span), end = span->start + length;

	if (!awaited.since || awaited.since >= end || end <= span->since ||
	    (part->activity == ACTIVITY_SLEEPING && !awaited.counts_asleep))
		return 0;
	uint64_t tail = end - MAX(awaited.since, span->since);

	/* A stretched span ends with its wait, and each of its parts is longer alike. */
	if (span->start < span->since)
		tail = (__uint128_t)tail * length / (end - span->since);
	uint64_t after_part = end - (part->time + part->duration);

	return MIN(tail - MIN(tail, after_part), part->duration);
}

struct observation awaited_split(struct awaited_wait awaited, const struct wait_span *span,
				 struct observation *part)
{
	struct observation end = *part;

	end.duration = awaited_length(awaited, span, part);
	if (!end.duration)
		return end;
	end.delays_safepoint = true;
	end.seen.duration = (__uint128_t)part->seen.duration * end.duration / part->duration;
	part->duration -= end.duration;
	part->seen.duration -= end.seen.duration;
	end.time += part->duration;
	end.seen.time += part->seen.duration;
	return end;
}
