/* A thread that sends the store's windows to one backend, oldest first, at least once each. */
#pragma once

#include "fleet/outgoing.h"
#include "fleet/sender.h"

enum window_outcome {
	WINDOW_SENT,
	WINDOW_REJECTED, /* wholly or in part */
	WINDOW_EVICTED, /* before its turn */
	WINDOW_CORRUPT,
	WINDOW_OUTCOME_COUNT,
};

struct uploader_stats {
	const char *backend;
	uint64_t windows[WINDOW_OUTCOME_COUNT];
	uint64_t backlog; /* windows */
	const struct sender_counters *sender;
};

struct uploader;

/*
 * Checks the configuration; -EINVAL means that it is wrong. Sets *@out to NULL if neither @options
 * nor the environment give a URL. Borrows the text of @options and @dropped_labels.
 */
int uploader_new(const struct backend *backend, const struct http_options *options,
		 const label_keys *dropped_labels, struct uploader **out, struct error *err);

/* Borrows @store, which gets a window every @interval_ns. */
int uploader_start(struct uploader *uploader, struct store *store, uint64_t interval_ns,
		   struct error *err);

/* Says that the store has a new window. */
void uploader_wake(struct uploader *uploader);

/* Asks the thread to end once it has nothing to send, or at its next failure. */
void uploader_finish(struct uploader *uploader);
/* Waits for that until the monotonic time @deadline, and then abandons the request under way. */
void uploader_free(struct uploader *uploader, uint64_t deadline); /* accepts NULL */

struct uploader_stats uploader_stats(struct uploader *uploader);
