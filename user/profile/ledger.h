/* Enters observations in a profile, once they have its ids: in its entries, and in its history. */
#pragma once

#include "profile/history.h"
#include "profile/observation.h"

/* An observation with the profile's ids. It borrows nothing, so it can wait. */
struct posting {
	struct profile_entry entry; /* but for its bucket */
	struct observed_time counted, seen;
	struct span_ids ids;
	bool is_unattributed;
};

struct posting posting_of(const struct observation *observation, stack_id stack, labels_id labels);

/* The owner sets the first three. */
struct ledger {
	uint64_t start; /* the monotonic time at which the timeline starts */
	size_t max_moments;
	bool keeps_only_requests;

	struct profile *profile;
	struct history *history; /* of @profile */
	struct table last_waits; /* by labels and event: the position of a moment, from 1 */
	uint32_t thinnings; /* of @history, when those positions were true */
};

/* Turns to @profile, which it borrows. */
void ledger_open(struct ledger *ledger, struct profile *profile);
void ledger_close(struct ledger *ledger);
void ledger_post(struct ledger *ledger, const struct posting *posting);
