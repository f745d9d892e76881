/* Requests that are read from outside, as BPF reads those of a running thread. */
#pragma once

#include "jprof_request.h"
#include "target/memory.h"

/* The bytes in one unit of @text. */
static inline size_t request_unit_size(const struct record_text *text)
{
	return text->coding == CODING_UTF16 ? 2 : 1;
}

/* Zeroes all that means nothing, so that two readings of one request have the same bytes. */
void request_tidy(struct record_request *request);

/* Whether it serves HTTP, and a better route may follow. */
bool request_awaits_route(const struct record_request *request);

/* What the thread with this @thread_pointer publishes. That holds only if it has not run. */
void request_read_published(const struct request_offsets *offsets, struct memory *memory,
			    uint64_t thread_pointer, struct record_request *out);
