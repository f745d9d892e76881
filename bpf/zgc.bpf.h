/* Follows a reference that ZGC has not mended yet, as hotspot/zgc.c does. */
#pragma once

#include "jprof_zgc.h"
#include "jvm.bpf.h"

/* A table is at most half full. */
#define ZGC_PROBES 16
#define ZGC_NOT_MOVED (UNSURE - 1)

/*
 * The place in the heap of the copy of the object at @offset, ZGC_NOT_MOVED, or UNSURE. Global, so
 * that it is verified only once.
 */
__noinline __u64 zgc_forward(__u64 map, __u64 forwarding_size, __u64 offset)
{
	__u64 address =
		user_value(map + (offset >> ZGC_GRANULE_SHIFT) * sizeof(__u64), sizeof(__u64));
	struct zgc_forwarding page;

	if (!address)
		return ZGC_NOT_MOVED;
	if (bpf_probe_read_user(&page, sizeof(page), (void *)address) ||
	    !zgc_page_holds(&page, offset))
		return UNSURE;
	__u64 index = (offset - page.start) >> page.alignment_shift;
	__u32 hash = zgc_hash(index);

	for (__u32 i = 0; i < ZGC_PROBES; i++) {
		__u64 slot = (hash + i) & (page.entry_count - 1);
		__u64 entry;

		/* Into a field that has served, to save stack. */
		bpf_probe_read_user(&page.start, sizeof(entry),
				    (void *)(address + forwarding_size + slot * sizeof(entry)));
		entry = page.start;
		if (!(entry & 1))
			return ZGC_NOT_MOVED;
		if (zgc_entry_index(entry) == index)
			return zgc_entry_offset(entry);
	}
	return UNSURE;
}

/* The object that @reference leads to, by the mask of @bad colours; 0 if that cannot be told. */
static __always_inline __u64 zgc_follow_by(const struct jvm_offsets *jvm, __u64 reference,
					   __u64 bad)
{
	const struct jvm_zgc_offsets *zgc = &jvm->zgc;
	__u64 object = reference, good_bits = zgc->above_offsets, moved = ZGC_NOT_MOVED;
	__u32 missed;

	if (jvm->references.shifted_by_color) {
		object = zgc_address(reference);
		missed = zgc_missed_moves(reference, bad);
	} else {
		/* The colours are two marks, and then "remapped". */
		good_bits <<= 2;
		missed = reference & bad & ~good_bits ? 1 << ZGC_OLD : 0;
	}
	if (!object || !missed)
		return object;
	if (!zgc->above_offsets)
		return 0;
	__u64 offset = object & (zgc->above_offsets - 1);

	if (missed & 1 << ZGC_YOUNG)
		moved = zgc_forward(zgc->maps[ZGC_YOUNG], zgc->forwarding_size, offset);
	if (moved == ZGC_NOT_MOVED && missed & 1 << ZGC_OLD)
		moved = zgc_forward(zgc->maps[ZGC_OLD], zgc->forwarding_size, offset);
	if (moved == ZGC_NOT_MOVED)
		return object;
	return moved == UNSURE ? 0 : good_bits | moved;
}

static __always_inline __u64 zgc_follow(const struct jvm_offsets *jvm, __u64 reference)
{
	return zgc_follow_by(jvm, reference, user_value(jvm->references.bad_colors, sizeof(__u64)));
}
