/* Sends one window to one backend, in parts that the backend takes. For one thread. */
#pragma once

#include "fleet/backend.h"
#include "fleet/store.h"

enum request_result {
	REQUEST_ACCEPTED,
	REQUEST_FAILED, /* and will be repeated */
	REQUEST_TOO_LARGE, /* and will be split */
	REQUEST_REJECTED, /* for good */
	REQUEST_RESULT_COUNT,
};

/* Any thread may read these. */
struct sender_counters {
	_Atomic uint64_t requests[REQUEST_RESULT_COUNT];
	_Atomic uint64_t bytes; /* of accepted requests */
	_Atomic uint64_t samples_sent, samples_rejected;
	_Atomic uint64_t last_success_unix_seconds;
};

struct sender {
	const struct backend *backend;
	struct http_settings settings;
	pairs attributes;
	struct http_client *client;
	struct sender_counters counters;

	struct http_response response; /* the last one */
	bool rejected_some; /* set here, cleared by the caller */

	size_t size_limit; /* what 413s have taught us; 0: nothing */
	uint64_t size_limit_expires;
	size_t largest_accepted;
	uint64_t next_warning;
	bool failing;
};

/*
 * Sends what @cursor has not passed of @outgoing, and moves and saves the cursor after each part,
 * so that no part is sent twice. Returns false if the rest must be tried again later.
 */
bool sender_send(struct sender *sender, const struct profile *outgoing,
		 struct store_cursor *cursor);
