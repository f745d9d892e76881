/* Merges the inputs of a report, which must all have the event that it shows. */
#pragma once

#include "profile/profile.h"

/* All zeroes is empty. */
struct merger {
	const char *event; /* borrowed: the one that the user chose, or NULL */
	struct profile *named;
	struct profile *plain; /* folded files, which do not say what they count */
};

/* Takes over @profile, also on failure. @name is for messages. */
int merger_add(struct merger *merger, struct profile *profile, const char *name, struct error *err);
/* The caller owns *@out, which has at least one event, and has the chosen one. */
int merger_finish(struct merger *merger, struct profile **out, struct error *err);
void merger_free(struct merger *merger);

/* Fails unless @base can be compared with the event @event of @profile; NULL is the first. */
int check_comparable(const struct profile *profile, const struct profile *base, const char *event,
		     struct error *err);
