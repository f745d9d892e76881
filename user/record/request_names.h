/* Turns what was read of a request into its ids, and into one of a bounded set of endpoints. */
#pragma once

#include "base/table.h"
#include "jprof_record.h"
#include "profile/observation.h"

#define MAX_ENDPOINTS 256
#define OTHER_ENDPOINTS "other endpoints"

/* Those of one process, for all of its life. All zeroes is empty. */
struct request_names {
	struct table endpoints; /* by the hash of what was read */
};

void request_names_clear(struct request_names *names);

/* The result borrows from @names. */
struct observed_request request_of(struct request_names *names, const struct record_request *read);
