/* Goes through the sets of thread containers while collectors move them. */
#pragma once

#include "base/picks.h"
#include "hotspot/containers.h"
#include "hotspot/epoch.h"
#include "hotspot/objects.h"

/* What all the sets of one search share. */
struct set_search {
	const struct jvm *jvm;
	const struct thread_classes *classes;
	struct memory *blocks; /* a cache */
	bool is_listing; /* it takes every key, many at a time, and may wait for a pause to end */
	uint64_t *random;
	int64_t *full_collections; /* as last seen outside a pause, by any search; at first -1 */
	uint64_t deadline; /* in this thread's CPU time */

	struct epoch epoch; /* of all that has been read since the heap last moved */
	uint64_t fresh_since; /* monotonic: the present reader has nothing older */
	bool is_cut_short; /* by the deadline */

	/* The rest is private. */
	struct jvm_reader reader;
	struct heap_state heap;
	uint64_t bad_colors;
	uint64_t moves; /* times that the heap was seen to have moved, or seemed to */
	uint64_t waited;
	bool reads_in_pauses;
	uint32_t steps;
};

/* Call it also after a read that made no sense: all addresses are then found again. */
void set_search_begin(struct set_search *search);
/* A reader of the heap as it is from now on, until the next call. */
struct jvm_reader *set_search_afresh(struct set_search *search);
/* Whether no collection has begun since the last call, as far as the JVM tells. */
bool set_search_kept_still(struct set_search *search);
/*
 * Whether a full collection may be under way. Other collections copy an object before anything
 * leads to the copy, but this one slides objects over each other. The heap does not keep still
 * meanwhile.
 */
bool set_search_may_slide(const struct set_search *search);
bool set_search_is_over(struct set_search *search);

#define SET_ATTEMPTS 12

/* The caller sets the route, and zeroes the rest. */
struct open_set {
	struct route route;
	struct concurrent_set set;
	uint32_t bins;
	uint64_t moves; /* of the search, when @set was found */

	/* The bins that are left: pages of the table, and slots in the present one. */
	struct picks pages, slots;
	uint32_t page;
	double slot_chance;
	uint32_t lost_bins; /* could not be read */
};

/* Describes the container too, unless @container is NULL. */
enum route_end set_open(struct set_search *search, struct open_set *set,
			struct thread_container *container);
/* Gives each key @chance to be found. It reads at most about @max_pages pages of the table. */
void set_choose(struct set_search *search, struct open_set *set, double chance, double max_pages);
/*
 * Replaces @out with the keys of the next bins, and returns false if there are none. The search's
 * reader then has the blocks that they were read from.
 */
must_check bool set_next(struct set_search *search, struct open_set *set, set_entry_list *out);
/* Finds the key of @entry's hash anew. */
enum route_end set_find_again(struct set_search *search, struct open_set *set,
			      struct set_entry *entry);
