/* Profiles that are made from the spans of another one's history. */
#pragma once

#include "profile/history.h"

bool label_is_id(const char *key);

/*
 * A new profile with the same totals, in which each sample whose span is known has its ids as
 * labels. NULL if no span is known.
 */
struct profile *profile_with_id_labels(const struct profile *profile);

/* What the spans that are left in a thinned history are to count for. */
enum span_weighing {
	SPANS_THEMSELVES,
	SPANS_AND_THEIR_LIKE, /* the requests that were thinned away too */
};

/* A new profile of the moments of the @wanted spans, by span_ref. @profile must have a history. */
struct profile *profile_of_spans(const struct profile *profile, const bool *wanted,
				 enum span_weighing weighing);
