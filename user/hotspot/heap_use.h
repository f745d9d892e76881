/* How full the Java heap is, from the collector's own fields, where its counters go stale. */
#pragma once

#include "hotspot/reader.h"

enum collector_family {
	COLLECTOR_OTHER,
	COLLECTOR_SERIAL,
	COLLECTOR_PARALLEL,
	COLLECTOR_CMS,
	COLLECTOR_G1,
	COLLECTOR_Z,
	COLLECTOR_SHENANDOAH,
	COLLECTOR_EPSILON,
	COLLECTOR_FAMILY_COUNT,
};

enum collector_family collector_family_of(struct jvm_reader *reader);
const char *collector_family_name(enum collector_family family); /* "" for COLLECTOR_OTHER */

#define MAX_HEAP_TERMS 16

/* A number of bytes: the sum of the words at @plus, less those at @minus where that is not 0. */
struct heap_sum {
	size_t count; /* 0: the JVM does not tell */
	struct {
		uint64_t plus, minus;
	} terms[MAX_HEAP_TERMS];
};

struct heap_fields {
	struct heap_sum used, committed;
};

void heap_fields_find(struct jvm_reader *reader, enum collector_family family,
		      struct heap_fields *out);
/* Negative if it is not known. */
int64_t heap_sum_read(const struct jvm *jvm, const struct heap_sum *sum);
