/*
 * Reads the record that a thread publishes by OpenTelemetry's OTEP 4947. As with the header that it
 * builds on, BPF and user space compile this same code.
 */
#pragma once

#include "jprof_request_walk.h"

#define MAX_THREAD_ATTRIBUTES 32
#define THREAD_CONTEXT_VALID 1
/* glibc's entry for a module whose variables the thread has yet to use. musl has none such. */
#define BLOCK_NOT_ALLOCATED (~0ULL)

struct WALK_PACKED __attribute__((may_alias)) thread_context {
	__u64 trace_id[2], span_id;
	__u8 valid, trace_flags;
	__u16 attributes_size;
};

#define THREAD_CONTEXT_SIZE 28

/* The address of the thread's record; 0 if it has none. */
WALK_INLINE __u64 thread_context_find(const struct thread_context_offsets *published,
				      struct request_walk *walk, __u64 thread_pointer)
{
	__u64 block = thread_pointer;

	if (published->module) {
		__u64 vector =
			walk_number_at(walk, thread_pointer + published->vector, sizeof(__u64));

		if (walk_number_at(walk, vector + published->vector_length, sizeof(__u64)) <
		    published->module)
			return 0;
		block = walk_number_at(walk, vector + published->vector_entry, sizeof(__u64));
	}
	return block && block != BLOCK_NOT_ALLOCATED
		       ? walk_number_at(walk, block + published->offset, sizeof(__u64))
		       : 0;
}

/* Copies the attribute at @address if it is the method or the route. Returns where the next is. */
WALK_STEP __u64 thread_context_attribute(const struct request_offsets *offsets,
					 struct request_walk *walk, __u64 address, __u64 end,
					 struct record_request *out)
{
	if (!offsets || !walk || !out)
		return end;
	__u64 key = walk_number_at(walk, address, 1) + 1;

	walk->text = (struct record_text){ walk_number_at(walk, address + 1, 1), CODING_UTF8 };
	walk->text_address = address + 2;
	address = walk->text_address + walk->text.size;
	if (address > end)
		return end;
	if (key == offsets->published.route_key) {
		out->has_route = walk->text.size != 0;
		out->name.text = walk->text;
		walk_copy_long(walk, out->name.bytes, sizeof(out->name.bytes));
	} else if (key == offsets->published.method_key) {
		out->method.text = walk->text;
		walk_copy_long(walk, out->method.bytes, sizeof(out->method.bytes));
	}
	return address;
}

/* The thread must not be running. */
WALK_STEP int thread_context_read(const struct request_offsets *offsets, struct request_walk *walk,
				  __u64 thread_pointer, struct record_request *out)
{
	if (!offsets || !walk || !out)
		return 0;
	struct thread_context *context = (struct thread_context *)out->trace.bytes;

	walk_begin(walk, out);
	__u64 address = thread_context_find(&offsets->published, walk, thread_pointer);

	/* A thread that is starting or ending may have no variables. */
	if (!address || walk->has_failed)
		return 0;
	if (!walk_read(walk, context, THREAD_CONTEXT_SIZE, address)) {
		out->state = REQUEST_UNKNOWN;
		return 0;
	}
	if (context->valid != THREAD_CONTEXT_VALID)
		return 0;
	((struct thread_context *)out->span.bytes)->trace_id[0] = context->span_id;
	out->trace.text = (struct record_text){ sizeof(context->trace_id), CODING_BINARY };
	out->span.text = (struct record_text){ sizeof(context->span_id), CODING_BINARY };
	out->method.text.size = out->name.text.size = 0;
	out->state = REQUEST_FOUND;
	if (!offsets->published.route_key)
		return 0;
	address += THREAD_CONTEXT_SIZE;
	__u64 end = address + context->attributes_size;

	WALK_LOOP
	for (int i = 0; i < MAX_THREAD_ATTRIBUTES && address + 2 <= end; i++)
		address = thread_context_attribute(offsets, walk, address, end, out);
	/* A later attribute of the same key would win. */
	if (walk->has_failed || address + 2 <= end)
		out->has_route = out->name.text.size = 0;
	out->serves_http = out->has_route;
	return 0;
}
