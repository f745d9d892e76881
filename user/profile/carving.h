/*
 * Splits a profile's entries into the parts that its history accounts for, and the rest. The parts
 * of an entry add up to it exactly, so an output can give ids or times and keep its totals.
 */
#pragma once

#include "profile/history.h"

enum carving_grain {
	CARVE_BY_MOMENT,
	CARVE_BY_SPAN, /* an entry's moments of one span are one part; those of none are in the rest
			*/
};

struct carving {
	const struct profile *profile;
	struct record_set kinds; /* each stack, labels and event that a moment has */
	uint32_t *kind_of; /* by position in the history's moments, from 0: an id in @kinds */
	struct record_set cells; /* each kind in each bucket */
	VEC(struct carved_share) shares;
};

struct carved_part {
	struct profile_entry entry; /* with the part's values */
	const struct moment *moment; /* the first that it is of; NULL for the rest */
};

/* @profile need not have a history, and must not change. */
struct carving carving_start(const struct profile *profile, enum carving_grain grain);
void carving_finish(struct carving *carving);

/*
 * Takes the next part off *@entry, which is a copy of one of the profile's. Returns false once
 * nothing is left of it. Each entry must be carved at most once. A long wait lies in the entries of
 * several buckets, so one moment can be in several parts.
 */
bool carving_next(struct carving *carving, struct profile_entry *entry, struct carved_part *out);

/* The id in @carving->kinds of the stack, labels and event of @entry, or 0 if no moment has them.
 */
uint32_t carving_kind(const struct carving *carving, const struct profile_entry *entry);
