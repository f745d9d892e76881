/* The JVM's own figures, read from outside. docs/jvm-figures.md says what each one means. */
#pragma once

#include "hotspot/jvm.h"
#include "profile/history.h"

/* No figure is larger, so sums of a few cannot overflow. In nanoseconds it is nine years. */
#define MAX_FIGURE (1ULL << 58)
#define COLLECTOR_NAME_SIZE 48

/* What does not change about a JVM's collector. */
struct collector_facts {
	const char *family; /* "G1" */
	/* Those of its counters that count pauses and nothing else; "" for the others. */
	char names[RECORD_COLLECTORS][COLLECTOR_NAME_SIZE];
	bool counts_every_pause;
	uint64_t tick_origin; /* when the counters' clock read 0, on the JVM's clock; 0: unknown */
	struct pause_places places;
};

struct gauge_values {
	int64_t figures[JVM_FIGURE_COUNT];
	struct record_collectors collectors;
};

struct gauges;

/* Borrows @jvm, which must be learnt. */
struct gauges *gauges_new(const struct jvm *jvm);
void gauges_free(struct gauges *gauges); /* accepts NULL */

const struct collector_facts *gauges_collector(const struct gauges *gauges);
/* False if the JVM cannot be read. */
must_check bool gauges_read(struct gauges *gauges, struct gauge_values *out);
