/*
 * All that a walk needs to know about one native address. It is plain data with no pointers and no
 * padding, so that a recorded case can stand in for the ELF file.
 */
#pragma once

#include "arch/step_rule.h"
#include "profile/frames.h"

enum site_flag {
	SITE_UNMAPPED = 1,
	SITE_UNREADABLE_FILE = 2,
	SITE_IN_FUNCTION = 4, /* @function_offset holds */
	SITE_AHEAD_OF_TIME = 64, /* Java code in a library from jaotc */
	SITE_DEFERRED_FILE = 128, /* unreadable for now, for want of memory */
	/* The stepper sets these three. */
	SITE_INFERRED = 8, /* the rule is not from CFI, so its result has to be verified */
	SITE_AFTER_CALL = 16, /* a call instruction was seen to end here */
	SITE_EXAMINED = 32, /* its code has been checked for what CFI does not tell */
};

#define SITE_MAX_FRAMES 32

struct site {
	struct step_rule rule;
	uint32_t flags; /* enum site_flag */
	uint32_t function_offset; /* from the entry point of its function */
	uint32_t frame_count;
	frame_id frames[]; /* the innermost inlined function first */
};

static inline size_t site_size(size_t frame_count)
{
	return sizeof(struct site) + frame_count * sizeof(frame_id);
}
