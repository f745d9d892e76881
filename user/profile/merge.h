/* The steps of profile_merge(), for a caller that has entries which are in no profile. */
#pragma once

#include "profile/copy.h"

struct merging {
	uint64_t shift_ns; /* the middle of the added profile's first bucket, on the merged timeline
			    */
	struct conversion *conversions;
};

/*
 * Adds all of @from to @into but its entries, and fails as profile_merge() does. The sums of @from
 * must be those of the entries that follow. @merging is all zeroes before.
 */
int merging_start(struct merging *merging, struct profile *into, const struct profile *from,
		  struct error *err);
void merging_finish(struct merging *merging); /* accepts all zeroes */

/* Gives @entry the event and the count that it has in the merged profile. */
void merging_convert(struct merging *merging, struct profile_entry *entry);
/* Adds the history of the source of @copier, which must be the profile that is being merged. */
void merging_add_history(struct merging *merging, struct copier *copier);
