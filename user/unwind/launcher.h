/* The native frames that start a Java thread are the same everywhere, and hidden by default. */
#pragma once

#include "base/table.h"
#include "unwind/walk.h"

/* All zeroes is empty. */
struct launcher_frames {
	struct table roles; /* by frame id */
};

/* Hides the frames under the outermost Java frame, unless some are the application's own. */
void launcher_frames_hide(struct launcher_frames *launcher, struct frames *frames,
			  struct walk *walk);
void launcher_frames_clear(struct launcher_frames *launcher);
