/*
 * Goes through windows in order. Each comes from a roll-up that still has it right, or else from
 * its own file, and looks the same either way but for its history, which only the file has.
 */
#pragma once

#include "store/history_plan.h"

/* The caller sets the first group, and the rest starts as zeroes. */
struct scan {
	int folder;
	rollup_files rollups; /* owned */
	bool needs_stacks, needs_filters;
	/* Optional: whether totals will do for a window, in place of its entries. */
	bool (*takes_totals)(void *context, const struct profile *header);
	void *context;
	const struct history_plan *plan; /* optional: which windows must come from their files */
	/* Larger files are not read. A window counts as it is when expanded. 0: no such limit. */
	size_t max_rollup_bytes, max_window_bytes;

	size_t decoded; /* the windows that came from their own files */
	rollup_files useless;
	unsigned int listings;
	struct rollup *rollup;
	struct rollup_file open; /* the file of @rollup */
	struct profile *window;
};

/* Fails as window_load() does. What *@out borrows is valid until the next call. */
int scan_window(struct scan *scan, struct window_file file, struct window_contents *out,
		struct error *err);
void scan_finish(struct scan *scan);
