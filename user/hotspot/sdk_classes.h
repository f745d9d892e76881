/*
 * Finds OpenTelemetry's classes, in whichever loader and whenever they are loaded. HotSpot lists
 * each class's subclasses, the newest first, so one read tells whether there is any new one.
 */
#pragma once

#include "base/vec.h"
#include "hotspot/jvm.h"
#include "jprof_request.h"

struct sdk_class;

/* All zeroes knows nothing. */
struct sdk_classes {
	VEC(struct sdk_class) found;
	bool is_described; /* the offsets tell all that is to be known of @found */
	unsigned int tries; /* at that, since the last class was found */
};

void sdk_classes_clear(struct sdk_classes *classes);

/*
 * Learns of the classes that have been loaded since the last call, and brings the JVM's part of
 * @offsets up to date. Returns whether more is likely to come soon.
 */
bool sdk_classes_update(struct sdk_classes *classes, const struct jvm *jvm,
			struct request_offsets *offsets);
