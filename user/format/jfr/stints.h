/*
 * A JFR sample has no room for a trace id, so readers take it from an event of the same thread that
 * covers the sample's time. A stint is such a stretch: a thread's moments that follow each other,
 * and have one span.
 */
#pragma once

#include "format/jfr/pools.h"

struct stint {
	uint32_t thread; /* its key */
	span_ref span;
	labels_id labels; /* of its last moment */
	uint64_t from, until; /* @until is the first time outside it */
	uint64_t free_at; /* the first time from then on that is in no stint of the thread */
};

typedef VEC(struct stint) stint_list;

/* In the order of thread and time. */
stint_list stints_find(struct jfr_pools *pools);
/* @time, or the first after it that is in no stint, for a sample that has no known request. */
uint64_t stints_avoid(const stint_list *stints, uint32_t thread, uint64_t time);
