/* Gives a profile's stacks, classes and threads their keys in the pools of a recording, each once.
 */
#pragma once

#include "format/jfr/schema.h"
#include "profile/history.h"

struct jfr_pools {
	const struct profile *profile;
	struct jfr_pool {
		jfr_bytes bytes;
		size_t count;
	} of[TYPE_STATE + 1];
	struct blob_set symbols, classes, methods, threads; /* an id here is a key in the pool */
	struct table stacks; /* those that are pooled; a stack's id is its key */
	struct table frames; /* by id: the key of the method */
	struct table thread_keys, threads_of_labels; /* by id in @threads, and by labels id */
	struct table taken_tids;
	struct table traces;
	bool has_unknown_tier;
};

void jfr_pools_start(struct jfr_pools *pools, const struct profile *profile);
void jfr_pools_clear(struct jfr_pools *pools);

uint32_t jfr_pool_symbol(struct jfr_pools *pools, const char *text);
/* Of a FRAME_CLASS. 0 if that names no class. */
uint32_t jfr_pool_class(struct jfr_pools *pools, frame_id frame);
uint32_t jfr_pool_stack(struct jfr_pools *pools, stack_id stack);
uint32_t jfr_pool_thread(struct jfr_pools *pools, labels_id labels);
/* A thread of which only the name is known. */
uint32_t jfr_pool_named_thread(struct jfr_pools *pools, const char *name);
/* The trace id of @span, as a string. */
uint32_t jfr_pool_trace(struct jfr_pools *pools, span_ref span);

size_t jfr_pools_size(const struct jfr_pools *pools);
/* Fills @out, which is empty, with the event that holds them all. Nothing may be pooled after. */
void jfr_put_pools(jfr_bytes *out, struct jfr_pools *pools);
