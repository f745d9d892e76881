/*
 * ZGC's records of the objects that it has moved, which both BPF and user space look up. Mirrors
 * HotSpot's gc/z/zForwarding.inline.hpp, gc/z/zAddress.hpp and gc/z/zHash.inline.hpp.
 */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

/* Not in the tables. These hold from JDK 17 to 27, and each lookup checks its page's bounds. */
#define ZGC_GRANULE_SHIFT 21
#define ZGC_ENTRY_OFFSET_BITS 45
#define ZGC_REMAP_SHIFT 12
#define ZGC_OLD_TO_OLD 0x30 /* both of the "remembered" bits */

enum zgc_generation {
	ZGC_YOUNG,
	ZGC_OLD, /* also the only one */
};

/* The start of a ZForwarding. Its entries follow the whole of it. */
struct zgc_forwarding {
	__u64 start;
	__u64 end; /* or its size, in later JDKs */
	__u64 alignment_shift;
	__u64 entry_count;
};

static inline int zgc_page_holds(const struct zgc_forwarding *page, __u64 offset)
{
	return offset >= page->start && offset - page->start < page->end &&
	       page->alignment_shift <= ZGC_GRANULE_SHIFT;
}

/* Thomas Wang's hash, by which ZGC places its entries. */
static inline __u32 zgc_hash(__u32 key)
{
	key = ~key + (key << 15);
	key ^= key >> 12;
	key *= 5;
	key ^= key >> 4;
	key *= 2057;
	return key ^ key >> 16;
}

/* Of an entry in use: its object's index in the page, and the copy's place in the heap. */
static inline __u64 zgc_entry_index(__u64 entry)
{
	return entry >> (ZGC_ENTRY_OFFSET_BITS + 1);
}

static inline __u64 zgc_entry_offset(__u64 entry)
{
	return entry >> 1 & ((1ULL << ZGC_ENTRY_OFFSET_BITS) - 1);
}

/* Which of the four remap bits is set. Bit 0 of that flips as the young generation is moved. */
static inline __u32 zgc_remap_number(__u64 color)
{
	const __u32 stored = color >> ZGC_REMAP_SHIFT & 15;
	/* On some CPUs it is the one that is clear. */
	const __u32 bits = stored & (stored - 1) ? ~stored : stored;

	return ((bits >> 1 | bits >> 3) & 1) | ((bits >> 1 | bits >> 2) & 2);
}

/* A bit for each generation that has been moved since a reference got its @color. */
static inline __u32 zgc_missed_moves(__u64 color, __u64 bad_colors)
{
	const __u32 missed = zgc_remap_number(color) ^ zgc_remap_number(~bad_colors);

	/* The page that an old object has left may since have been young, and been moved again. */
	if (missed == (1 << ZGC_YOUNG | 1 << ZGC_OLD) && (color & ZGC_OLD_TO_OLD) == ZGC_OLD_TO_OLD)
		return 1 << ZGC_OLD;
	return missed;
}
