/*
 * A Bloom filter of the trace ids in a history. It takes two bytes for each, and lets about one
 * other id in 2,000 pass. Roll-ups store it, so its hashes are part of their format.
 */
#pragma once

#include "profile/history.h"

struct trace_filter {
	const uint8_t *bytes;
	size_t size; /* 0: the history has no span */
};

/* Accepts NULL. The caller frees the *@size bytes. */
uint8_t *trace_filter_make(const struct history *history, size_t *size);
bool trace_filter_may_hold(struct trace_filter filter, const uint8_t trace[TRACE_ID_SIZE]);
