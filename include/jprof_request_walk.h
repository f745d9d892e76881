/*
 * Reads of a thread's request. BPF and user space compile this same code, and each defines
 * walk_read(). In BPF a step is a global function, which is verified only once, but must test each
 * of its pointers. Older kernels give all the calls under way 512 bytes of stack, in 8 frames. So
 * steps nest little, and keep what they know in the walk.
 *
 * A read costs about the same for any size, and objects that refer to each other often lie side by
 * side. So a walk keeps a window of memory. A "place" is a position in that, and is never 0. It
 * holds until the next load.
 */
#pragma once

#include "jprof_request.h"

#ifdef __bpf__
#define WALK_STEP __noinline
#define WALK_LOOP _Pragma("clang loop unroll(disable)")
/* The compiler would load a packed word byte by byte. Every CPU of ours can do without. */
#define WALK_PACKED
#else
#define WALK_STEP static inline
#define WALK_LOOP
#define WALK_PACKED __attribute__((packed))
#endif

#define WALK_INLINE static inline __attribute__((always_inline))
/* Keeps the compiler from rewriting a bounds check into a form that the verifier cannot follow. */
#define WALK_OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

#define WALK_WINDOW 1024UL
#define SHORT_TEXT 32

/* What to load around an address, beyond the size that is needed. That is added to one of these. */
#define EXTENT(before, after) ((__u64)(before) << 16 | (__u64)(after) << 32)
#define EXTENT_PART(extent, number) ((extent) >> 16 * (number)&0xffff)

struct WALK_PACKED __attribute__((may_alias)) unaligned {
	__u64 word;
};

struct request_walk {
	__u64 window_address, window_size;
	__u64 has_failed; /* for good: what was read makes no sense, or cannot be trusted */
	struct record_text text; /* the one that was opened last */
	__u64 text_address;

	/* Of a Java heap. */
	__u64 reference_mask, null_mask; /* the bits of a reference, and those that null lacks */
	__u64 bad_colors; /* ZGC's, as the walk began */
	__u64 stamp; /* changes with each collection; 0 if nothing may be remembered */
	__u32 in_pause;
	__u32 has_aliases; /* references with different bits may lead to one object */
	__u32 copy; /* of the SDK */
	__u32 found; /* a bit for each of @values */
	__u64 object; /* the address of the one that was opened last */
	struct {
		__u64 reference, slots, mask, index, value;
	} table; /* of a ThreadLocalMap */
	struct {
		__u64 address, size, key, value;
	} pairs; /* of a context */
	__u64 key_objects[KEY_COUNT]; /* of the keys that are not found by their bits */
	__u64 keys[KEY_COUNT], values[KEY_COUNT]; /* these and the rest: references */
	struct {
		__u64 trace_id, span_id, parent_ids, name;
	} span;
	__u64 method, route;

	__u8 window[WALK_WINDOW + SHORT_TEXT];
};

WALK_INLINE int walk_read(struct request_walk *walk, void *out, __u64 size, __u64 address);

WALK_INLINE void walk_begin(struct request_walk *walk, struct record_request *out)
{
	walk->window_address = walk->window_size = walk->has_failed = 0;
	out->state = REQUEST_NONE;
	out->is_local_root = out->serves_http = out->has_route = out->route_may_change = 0;
	out->context.stamp = 0;
}

WALK_INLINE __u64 walk_fail(struct request_walk *walk)
{
	walk->has_failed = 1;
	return 0;
}

WALK_INLINE __u64 walk_load_inline(struct request_walk *walk, __u64 address, __u64 extent)
{
	__u64 needed = EXTENT_PART(extent, 0), at = address - walk->window_address;

	if (at < WALK_WINDOW && at + needed <= walk->window_size)
		return at | WALK_WINDOW;
	/* The pages before and after may be absent. */
	__u64 in_page = address % RECORD_BLOCK_SIZE, size = EXTENT_PART(extent, 2);

	at = EXTENT_PART(extent, 1);
	at = at < in_page ? at : in_page;
	size = size < RECORD_BLOCK_SIZE - in_page ? size : RECORD_BLOCK_SIZE - in_page;
	size = at + (size > needed ? size : needed);
	walk->window_address = address - at;
	walk->window_size = size;
	WALK_OPAQUE(size);
	if (size <= WALK_WINDOW && !walk->has_failed &&
	    walk_read(walk, walk->window, size, walk->window_address))
		return at | WALK_WINDOW;
	walk->window_size = 0;
	return walk_fail(walk);
}

/* The place of @address; 0 if it cannot be read. */
WALK_STEP __u64 walk_load(struct request_walk *walk, __u64 address, __u64 extent)
{
	return walk ? walk_load_inline(walk, address, extent) : 0;
}

WALK_INLINE const struct unaligned *walk_bytes(const struct request_walk *walk, __u64 place)
{
	WALK_OPAQUE(place);
	return (const struct unaligned *)(walk->window + place % WALK_WINDOW);
}

/* The number of @size bytes at @place. */
WALK_INLINE __u64 walk_number(const struct request_walk *walk, __u64 place, __u64 size)
{
	return walk_bytes(walk, place)->word & ~0ULL >> (64 - 8 * size);
}

/* The same at an address. It means nothing if that fails the walk. */
WALK_INLINE __u64 walk_number_at(struct request_walk *walk, __u64 address, __u64 size)
{
	return walk_number(walk, walk_load(walk, address, EXTENT(0, 64) + size), size);
}

struct __attribute__((may_alias)) walk_text {
	struct record_text text;
	__u8 bytes[SHORT_TEXT]; /* at least */
};

/* Returns whether the text that @walk has open is short, and could be copied from the window. */
WALK_INLINE int walk_copy_short(struct request_walk *walk, struct walk_text *out)
{
	__u64 at = walk->text_address - walk->window_address, size = walk->text.size;

	out->text = walk->text;
	if (size > SHORT_TEXT || at >= WALK_WINDOW || at + size > walk->window_size)
		return !size;
	const struct unaligned *words = walk_bytes(walk, at);

	for (__u64 i = 0; i < SHORT_TEXT / sizeof(*words); i++)
		((struct unaligned *)out->bytes)[i].word = words[i].word;
	return 1;
}

WALK_INLINE void walk_copy_long(struct request_walk *walk, __u8 *bytes, __u64 room)
{
	__u64 size = walk->text.size;

	WALK_OPAQUE(size);
	if (size > room)
		size = room;
	if (!walk_read(walk, bytes, size, walk->text_address))
		walk_fail(walk);
}

#define WALK_TEXT(field) ((struct walk_text *)&(field))
