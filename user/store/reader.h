/*
 * Reads a store. It takes no lock, so it works beside a running daemon. It logs nothing: all that
 * a user should be told is in the result. It writes nothing, so a query can be abandoned at any
 * point by ending its process.
 */
#pragma once

#include "store/label_hints.h"
#include "store/layout.h"

/* The keys of the labels that name a thread, ended by NULL. */
extern const char *const store_thread_labels[];

/* In windows: five minutes of the usual ones, and those at the ends. */
#define STORE_SHORT_PERIOD 32

/* A history is read from each window's own file, which is slow. A query for ids always gets one. */
enum history_wish {
	HISTORY_UNWANTED,
	HISTORY_IF_SHORT, /* for a period of up to STORE_SHORT_PERIOD */
	HISTORY_NEEDED, /* in a longer one, the JVMs' figures come only from around requests */
};

struct store_query {
	/* Chooses the samples from @since and before @until, as finely as their timeline allows. */
	uint64_t since_unix_ms, until_unix_ms;
	/* "KEY=PATTERN", as for file names. Every key must match, with any one of its patterns. */
	const char *const *matches;
	size_t match_count;

	/* What the answer can do without. Each makes it smaller and quicker. */
	const char *event; /* the only one whose samples are wanted; NULL: all */
	const char *const *dropped_labels; /* keys, ended by NULL; they can still be matched */
	enum history_wish history;
	bool drops_timeline; /* every entry is in bucket 0 */

	/* The answer loses detail to fit in this, and past that it is -EFBIG. 0: 2 GiB. */
	size_t max_bytes;
	bool may_thin; /* it may go as far as LOST_SAMPLES */
};

/* What an answer has lost in order to fit. Each includes those before it. Sums stay exact. */
enum lost_detail {
	LOST_NOTHING,
	LOST_TIMELINE,
	LOST_THREADS, /* the labels that name a thread */
	LOST_LINES, /* the line numbers and addresses of frames */
	LOST_SAMPLES, /* shares are estimates: see profile/thinning.h */
};

struct skipped_window {
	struct window_file file;
	char *reason; /* names the window */
};

struct unix_range {
	uint64_t first_ms, last_ms;
};

/* What one event of one label set adds up to in one step of time. */
struct usage_cell {
	labels_id labels;
	event_id event;
	uint64_t step; /* from 0 */
	struct profile_sums sums; /* the count is at the rate of the profile's event */
};

struct store_result {
	struct profile *profile; /* the chosen samples, merged */
	enum lost_detail lost_detail;
	size_t windows_read; /* those that lie in the period, at least in part */
	size_t windows_decoded; /* those that no roll-up held, which are the slow ones */
	struct unix_range covered; /* the time that was read of them; zeroes if there are none */
	/* If the period is so short that the whole step at its start was taken: that step. */
	uint64_t whole_step_ns;
	VEC(struct skipped_window) skipped; /* corrupt or unreadable */
	struct label_hints *hints; /* one for each match of the query */

	bool is_short; /* as HISTORY_IF_SHORT means it */
	/* Of the windows that were read, whatever their labels. */
	size_t windows_with_spans;
	size_t windows_thinned; /* they lack some requests that are shorter than @whole_from_ns */
	uint64_t whole_from_ns;
	struct unix_range traced; /* the time of those that gave the profile's history a span */

	size_t windows_stored;
	struct unix_range stored; /* the starts of the store's first and last window */

	/* Only from store_read_usage(). */
	VEC(struct usage_cell) cells; /* in no order, and none twice */
	/* For each step, how long the query's event, or else the profile's first, was recorded. */
	VEC(uint64_t) recorded_ns;
	uint64_t coarsest_ns; /* the longest step of those windows' own timelines */
};

/* Opens the folder of a store for the functions below. Returns a descriptor. */
int store_open_folder(const char *path, struct error *err);

/* Sets *@out only on success. The caller then clears it, and may first take its profile. */
int store_read(int folder, const struct store_query *query, struct store_result *out,
	       struct error *err);

#define STORE_MAX_STEPS 4096

/*
 * The same without stacks, and far quicker. The profile has the events and the label sets, but no
 * entries: the sums are in the cells. Step 0 starts at the query's @since. A period of more than
 * STORE_MAX_STEPS is -EINVAL, and a @step_ms of 0 makes any period one step.
 */
int store_read_usage(int folder, const struct store_query *query, uint64_t step_ms,
		     struct store_result *out, struct error *err);

void store_result_clear(struct store_result *result); /* accepts all zeroes */

/* It changes whenever a window comes or goes. */
struct store_state {
	size_t windows;
	uint64_t last_number;
	struct unix_range span; /* from the earliest start to the end of the latest window */
};

/* Lists the store, and reads one window. */
int store_read_state(int folder, struct store_state *out, struct error *err);
