/*
 * The file of a roll-up. Its windows share one set of labels, frames and stacks, and each keeps its
 * own entries. Their histories stay in their own files.
 *
 *   "jprof-rollup 2\n"
 *   the index's size and hash, then those of the stacks: 8 bytes each, little-endian
 *   the index:
 *       label sets: a count, then for each a count of keys and values, which are texts
 *       windows: a count, then for each its file, stamp, info, bucket width and events, and the
 *           size and hash of its totals and of its entries; then 0 if it has no history, or else
 *           1, the history's whole_from_ns, and the size and hash of its filter
 *   the stacks:
 *       binaries and frames: a count of each, then their fields
 *       nodes: a count, then for each its frame * 2, plus 1 if its distance from its parent
 *           follows; otherwise that distance is 1
 *   for each window, its totals, its entries and its filter (trace_filter.h)
 *
 * Numbers are unsigned LEB128, and hashes are XXH3. A text is its number in its section: 0 is
 * empty, and the first use of any other is followed by its length and bytes. An entry is its label
 * set, its bucket * the window's events + its event, its stack, its count, and in zigzag form what
 * its weight differs by from count * period. A total is an entry for all stacks and buckets, which
 * are 0.
 *
 * It is not protobuf, since unpacking tens of millions of numbers twice would double a query's
 * time.
 */
#pragma once

#include "profile/profile.h"

#define ROLLUP_MAGIC "jprof-rollup 2\n"
#define ROLLUP_HEADER_SIZE (sizeof(ROLLUP_MAGIC) - 1 + 4 * sizeof(uint64_t))

/*
 * The version must rise with a new field, and with any change to what pprof_decode() makes of a
 * window. Roll-ups of another version are ignored, and made again.
 */
/* The periods of a quota are not kept, as the daemon counts none. */
_Static_assert(sizeof(struct profile_info) == 96, "add the field to store/rollup_*.c");
_Static_assert(sizeof(struct profile_event) == 32, "add the field to store/rollup_*.c");
_Static_assert(sizeof(struct profile_entry) == 32, "add the field to store/rollup_*.c");
_Static_assert(sizeof(struct frame) == 40, "add the field to store/rollup_*.c");

/* The numbers of a struct profile_info, in the order of the file. */
#define ROLLUP_INFO_NUMBERS(info)                                                                  \
	{                                                                                          \
		&(info)->start_unix_ns, &(info)->duration_ns, &(info)->samples, &(info)->complete, \
			&(info)->lost, &(info)->approximate, &(info)->compiled, &(info)->exact     \
	}
