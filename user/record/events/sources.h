/* The event sources that there are, and which of them a recording needs. */
#pragma once

#include "record/events/source.h"

extern const struct event_source_type clock_source, waits_source, unmounted_source, probes_source,
	allocations_source, hits_source, figures_source;

/* The name, unit and period that @event has in a profile. Borrows the name. */
struct profile_event event_describe(const struct event *event, uint64_t clock_period);

/* Adds to @recording the sources that its events need, and starts them. */
int event_sources_open(struct recording *recording, struct error *err);
void event_sources_close(struct recording *recording);
