/* Which Java frames an address in compiled code stands for. Frames come innermost first. */
#pragma once

#include "codemap/source.h"

#define SCOPES_MAX_DEPTH 256

/* Whether the compiler recorded the call that returns to @address: 1, 0, or -ESTALE. */
int scopes_has_call(const struct code *code, uint64_t address);

/* These fill @out, which holds SCOPES_MAX_DEPTH, and return the number of frames or -ESTALE. */

/* For a return address. */
int scopes_at_return(const struct code *code, uint64_t address, const struct moment *moment,
		     struct frames *frames, frame_id *out);
/* For an interrupted instruction, from which the code runs on no further than @limit. */
int scopes_at_instruction(const struct code *code, uint64_t address, uint64_t limit,
			  const struct moment *moment, frame_id *out);
