#include "format/profile_type.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const struct {
	const char *event;
	struct profile_type type;
} conventions[] = {
	{ "cpu", { "process_cpu", "cpu", "cpu", "nanoseconds" } },
	{ "wall", { "wall", "wall", "wall", "nanoseconds" } },
	{ "offcpu", { "off_cpu", "off_cpu", "", "" } },
	{ "lock", { "mutex", "delay", "contentions", "count" } },
	{ "alloc", { "memory", "alloc_space", "space", "bytes" } },
};

struct profile_type profile_type_of(const struct profile_event *event)
{
	struct profile_type type = { .period_unit = event->unit };

	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++) {
		if (strcmp(event->name, conventions[i].event) == 0)
			return conventions[i].type;
	}
	/* Pyroscope refuses a hyphen in a type, and a colon would split it. */
	snprintf(type.name, sizeof(type.name), "%s", event->name);
	for (char *at = type.name; *at; at++)
		*at = isalnum((unsigned char)*at) ? *at : '_';
	memcpy(type.sample, type.name, sizeof(type.name));
	memcpy(type.period, type.name, sizeof(type.name));
	return type;
}

bool profile_has_trace_labels(const struct profile *profile)
{
	for (labels_id labels = 1; labels <= profile_labels_count(profile); labels++) {
		if (profile_label(profile, labels, LABEL_TRACE_ID))
			return true;
	}
	return false;
}
