/* Takes the JVM's own figures from a recording's events into a profile's history. */
#pragma once

#include "format/jfr/chunk.h"
#include "profile/profile.h"

/* Of a jdk.GCPhasePause. */
void jfr_add_pause(struct profile *profile, struct jfr_chunk *chunk,
		   const struct jfr_fields *event);
/* Of a jdk.GCHeapSummary. */
void jfr_add_heap(struct profile *profile, struct jfr_chunk *chunk, const struct jfr_fields *event);
