#include "record/events/sources.h"

/* Allocations ask the uprobes how far they have got, and so come after them. */
static const struct event_source_type *const types[] = {
	&clock_source,	     &waits_source, &unmounted_source, &probes_source,
	&allocations_source, &hits_source,  &figures_source,
};

struct profile_event event_describe(const struct event *event, uint64_t clock_period)
{
	struct profile_event described = { .name = event->name, .unit = "nanoseconds" };

	switch (event->kind) {
	case EVENT_CPU:
	case EVENT_WALL:
		described.period = clock_period;
		break;
	case EVENT_OFFCPU:
	case EVENT_LOCK:
		described.shows_weight = true;
		break;
	case EVENT_ALLOC:
		described.unit = "bytes";
		described.shows_weight = true;
		break;
	default:
		described.unit = "count";
		described.period = event->period;
	}
	return described;
}

/* The clock's and the waits' samples each serve several events. Any other names its own. */
static enum record_source samples_for(const struct event_source_type *type, event_id event)
{
	if (type == &clock_source)
		return SOURCE_CLOCK;
	return type == &waits_source ? SOURCE_WAIT : SOURCE_FIRST_EVENT + event;
}

/* NULL if no event needs it. */
static struct event_source *add_source(struct recording *recording,
				       const struct event_source_type *type)
{
	const struct events *events = &recording->options.events;
	struct event_source *source = NULL;

	for (event_id event = 0; event < events->count; event++) {
		if (!(type->kinds & EVENT_BIT(events->items[event].kind)))
			continue;
		if (!source) {
			source = xcalloc(1, type->size);
			*source = (struct event_source){ .type = type, .recording = recording };
			vec_push(&recording->sources, source);
		}
		if (type->count)
			recording->source_of[samples_for(type, event)] = source;
	}
	return source;
}

int event_sources_open(struct recording *recording, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct event_source *source = add_source(recording, types[i]);
		int rc = source && types[i]->start ? types[i]->start(source, err) : 0;

		if (rc < 0)
			return rc;
	}
	return 0;
}

void event_sources_close(struct recording *recording)
{
	tell_sources(recording, clear);
	vec_for_each(source, &recording->sources)
		free(*source);
	vec_free(&recording->sources);
}
