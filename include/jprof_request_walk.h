/*
 * Reads of a thread's request. BPF and user space compile this same code, and each defines
 * walk_read(). In BPF a step is a global function, which is verified only once, but must test each
 * of its pointers.
 */
#pragma once

#include "jprof_request.h"

#ifdef __bpf__
#define WALK_STEP __noinline
#define WALK_LOOP _Pragma("clang loop unroll(disable)")
#else
#define WALK_STEP static inline
#define WALK_LOOP
#endif

#define WALK_INLINE static inline __attribute__((always_inline))
/* Keeps the compiler from rewriting a bounds check into a form that the verifier cannot follow. */
#define WALK_OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

#define WALK_WINDOW 128
#define SHORT_TEXT 32

struct __attribute__((packed, may_alias)) unaligned {
	__u64 word;
};

struct request_walk {
	/* Objects that refer to each other often lie side by side, so one read serves several. */
	__u64 window_address, window_size;
	__u64 bad_colors; /* ZGC's mask, as the walk began */
	__u32 has_failed; /* for good: what was read makes no sense, or cannot be trusted */
	__u32 in_pause;
	__u32 copy; /* of the SDK */
	__u32 found; /* a bit for each of @values */
	__u64 keys[KEY_COUNT], values[KEY_COUNT]; /* references */
	struct {
		__u64 ids, parent_ids, name; /* references */
	} span;
	struct record_text text; /* of the String that was opened last */
	__u64 text_address;
	__u8 window[WALK_WINDOW + SHORT_TEXT];
};

WALK_INLINE int walk_read(struct request_walk *walk, void *out, __u64 size, __u64 address);

WALK_INLINE void walk_begin(struct request_walk *walk, struct record_request *out)
{
	walk->window_address = walk->window_size = walk->bad_colors = 0;
	walk->has_failed = walk->in_pause = 0;
	out->state = REQUEST_NONE;
	out->is_local_root = out->serves_http = out->has_route = out->route_may_change = 0;
}

WALK_INLINE __u64 walk_fail(struct request_walk *walk)
{
	walk->has_failed = 1;
	return 0;
}

/* The number of @size bytes at @address, which is aligned. */
WALK_STEP __u64 walk_number(struct request_walk *walk, __u64 address, __u64 size)
{
	if (!walk)
		return 0;
	__u64 at = address - walk->window_address;

	if (at >= WALK_WINDOW || at + size > walk->window_size) {
		/* The next page may be absent. */
		__u64 length = RECORD_BLOCK_SIZE - address % RECORD_BLOCK_SIZE;

		WALK_OPAQUE(length);
		if (length > WALK_WINDOW)
			length = WALK_WINDOW;
		walk->window_size = 0;
		if (walk->has_failed || !walk_read(walk, walk->window, length, address))
			return walk_fail(walk);
		walk->window_address = address;
		walk->window_size = length;
		at = 0;
	}
	WALK_OPAQUE(at);
	return ((const struct unaligned *)(walk->window + at % WALK_WINDOW))->word &
	       ~0ULL >> (64 - 8 * size);
}

struct __attribute__((may_alias)) walk_text {
	struct record_text text;
	__u8 bytes[SHORT_TEXT]; /* at least */
};

/* Copies the text that @walk has open, if it is short and lies in the window. */
WALK_STEP int walk_copy_short(struct request_walk *walk, struct walk_text *out)
{
	if (!walk || !out)
		return 0;
	__u64 at = walk->text_address - walk->window_address, size = walk->text.size;

	out->text = walk->text;
	if (!size)
		return 1;
	if (size > SHORT_TEXT || at >= WALK_WINDOW || at + size > walk->window_size)
		return 0;
	WALK_OPAQUE(at);
	for (__u64 i = 0; i < SHORT_TEXT / sizeof(__u64); i++)
		((struct unaligned *)out->bytes)[i] =
			((const struct unaligned *)(walk->window + at % WALK_WINDOW))[i];
	return 1;
}

WALK_INLINE void walk_copy_text(struct request_walk *walk, struct record_text *text, __u8 *bytes,
				__u64 room)
{
	if (walk_copy_short(walk, (struct walk_text *)text))
		return;
	__u64 size = walk->text.size;

	WALK_OPAQUE(size);
	if (size > room)
		size = room;
	if (!walk_read(walk, bytes, size, walk->text_address))
		walk_fail(walk);
}

#define WALK_COPY_TEXT(walk, to) walk_copy_text(walk, &(to).text, (to).bytes, sizeof((to).bytes))
