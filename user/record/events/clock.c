/* The timer's samples: all of cpu, and the part of wall in which a thread runs. */
#include "record/events/clock_totals.h"
#include "record/events/sources.h"
#include "unwind/virtual_stack.h"

struct clock {
	struct event_source source;
	struct clock_totals totals;
};

static struct clock_totals *totals_of(struct event_source *source)
{
	return &container_of(source, struct clock, source)->totals;
}

static void clear(struct event_source *source)
{
	clock_totals_clear(totals_of(source));
}

static void count(struct event_source *source, const struct queued_sample *queued,
		  struct thread_state *thread)
{
	struct recording *recording = source->recording;
	const struct events *events = &recording->options.events;
	struct observation observation = observation_of(queued, thread);

	observation.weight = queued->sample.weight;
	observation.count = MAX(observation.weight / recording->period, 1);
	for (event_id event = 0; event < events->count; event++) {
		enum event_kind kind = events->items[event].kind;

		if (kind != EVENT_CPU && kind != EVENT_WALL)
			continue;
		observation.event = event;
		observation.activity = kind == EVENT_WALL ? ACTIVITY_RUNNING : ACTIVITY_NONE;
		observation.stack = queued->stack.observed;
		if (kind == EVENT_WALL && observation.thread.virtual_id)
			stack_cut_carrier(&observation.stack, observation.process.frames);
		observe(recording, &observation, queued->sample.pid, queued->stack.end);
	}
}

static void take_record(struct event_source *source, const struct record_header *record)
{
	if (record->type == RECORD_THREAD_CLOCK)
		clock_totals_thread_end(totals_of(source),
					(const struct record_thread_clock *)record);
}

static void forked(struct event_source *source, uint32_t child)
{
	clock_totals_fork(totals_of(source), child);
}

static void start_totals(struct event_source *source)
{
	clock_totals_start(totals_of(source), source->recording->capture);
}

static void read_totals(struct event_source *source, bool is_last __attribute__((unused)))
{
	clock_totals_read(totals_of(source), source->recording->capture);
}

static void compare_totals(struct event_source *source)
{
	clock_totals_compare(totals_of(source), source->recording);
}

static void add_stats(struct event_source *source, struct recorder_stats *stats)
{
	const struct event_total *totals = totals_of(source)->totals;

	for (size_t i = 0; i < MAX_EVENTS; i++) {
		if (totals[i].has_counter)
			stats->totals[i] = totals[i];
	}
}

const struct event_source_type clock_source = {
	.kinds = EVENT_BIT(EVENT_CPU) | EVENT_BIT(EVENT_WALL),
	.size = sizeof(struct clock),
	.clear = clear,
	.count = count,
	.take_record = take_record,
	.forked = forked,
	.after_sampling_starts = start_totals,
	.before_window_ends = read_totals,
	.check_profile = compare_totals,
	.add_stats = add_stats,
};
