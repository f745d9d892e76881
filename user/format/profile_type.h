/* What backends call an event: the names of its values and of its period. */
#pragma once

#include "profile/profile.h"

/* Grafana's name for the label of an endpoint. */
#define LABEL_SPAN_NAME "span_name"

/*
 * Pyroscope before 2.1 makes a series of each sample's trace_id, unless the series already has that
 * label. So a profile with trace ids gives it this value. Later ones keep each sample's id as well.
 */
#define TRACE_ID_OF_SERIES "per-sample"

/* Whether any of its label sets has a trace_id. */
bool profile_has_trace_labels(const struct profile *profile);

#define PROFILE_TYPE_NAME_SIZE 256

/* Pyroscope and Grafana spell it NAME:SAMPLE:UNIT:PERIOD:PERIOD_UNIT. */
struct profile_type {
	char name[PROFILE_TYPE_NAME_SIZE];
	char sample[PROFILE_TYPE_NAME_SIZE];
	char period[PROFILE_TYPE_NAME_SIZE];
	const char *period_unit; /* may borrow the event's unit, which is that of the samples */
};

struct profile_type profile_type_of(const struct profile_event *event);
