/* Where an image's threads keep their requests: in the SDK's objects, or in a published record. */
#pragma once

#include "base/allowance.h"
#include "base/table.h"
#include "hotspot/sdk_classes.h"
#include "native/thread_variable.h"
#include "sample/sample.h"
#include "target/process_context.h"

/* All zeroes knows nothing. */
struct request_places {
	struct request_offsets *offsets; /* NULL until something is found */
	uint64_t first_asked, last_search, last_news; /* monotonic */
	bool has_lasted; /* most processes that a host starts end before a search would pay */
	struct allowance searching;

	struct sdk_classes classes;
	unsigned int unchanged_routes; /* in a row, of those that were awaited */

	struct table searched_files; /* by mapping: how often */
	bool has_variable;
	struct thread_variable variable;
	uint64_t context_header;
	struct process_context context;
};

void request_places_clear(struct request_places *places);

/* As image_find_requests(). @jvm may be NULL, and else borrows the offsets from now on. */
const struct request_offsets *request_places_update(struct request_places *places,
						    struct process *process, struct jvm *jvm,
						    bool is_urgent);
/* As image_read_request(). */
void request_places_read(const struct request_places *places, const struct process *process,
			 const struct jvm *jvm, struct sample *sample);
/* As image_follow_endpoint(). */
void request_places_follow_endpoint(struct request_places *places, const struct jvm *jvm,
				    struct sample *sample);
