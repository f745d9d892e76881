/* What follows the '=' of -agentpath. */
#pragma once

#include <limits.h>

#include "base/macros.h"

struct options {
	char folder[PATH_MAX - 64];
	uint64_t slack; /* bytes of dead entries that never cause a compaction */
	bool inlined; /* the perf map has a line per run of code with the same inlined methods */
};

/* @text may be NULL. Complains and returns false if it is wrong. */
bool options_parse(const char *text, struct options *out);
