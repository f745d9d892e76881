/* What a process publishes of itself by OpenTelemetry's OTEP 4719. */
#pragma once

#include "target/process.h"

struct process_context {
	uint64_t published; /* changes with each publication */
	bool has_thread_context; /* in a form that we know */
	/* One more than the index of these attributes in a thread's record; 0 if it has none. */
	uint16_t method_key, route_key;
};

/* The address of its header; 0 if there is none. This reads all of the process's mappings. */
uint64_t process_context_find(struct process *process);

/*
 * Brings @context up to date. Fails with -ENOENT if @header is none, with -EAGAIN while it is being
 * written, and with -EINVAL if its payload is too large or makes no sense.
 */
int process_context_read(struct memory *memory, uint64_t header, struct process_context *context);
