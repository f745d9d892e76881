/* The request that the current thread works for. Milliseconds later it may be another. */
#pragma once

#include "watched.bpf.h"
#include "zgc.bpf.h"

#include "jprof_sdk_walk.h"
#include "jprof_thread_context.h"

/* No collector moves an object and then reuses its place in less time. A sample takes a few µs. */
#define LONGEST_WALK_NS 100000

const volatile bool read_requests;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct request_offsets);
} traced_processes SEC(".maps");

WALK_INLINE int walk_read(struct request_walk *walk __attribute__((unused)), void *out, __u64 size,
			  __u64 address)
{
	return !bpf_probe_read_user(out, size, (void *)address);
}

WALK_INLINE __u64 heap_uncolor(struct request_walk *walk __attribute__((unused)), __u64 reference)
{
	return zgc_address(reference);
}

WALK_INLINE __u64 heap_follow_color(const struct jvm_offsets *jvm, struct request_walk *walk,
				    __u64 reference)
{
	return zgc_follow_by(jvm, reference, walk->bad_colors);
}

/* Whether the thread's name was read with no collector in the way. */
static __always_inline bool is_name_sure(const struct record_sample *record)
{
	return record->name.is_found && !record->name.is_doubtful;
}

/* The current Thread, if the sample has come by it already; else 0. */
static __always_inline __u64 known_thread(const struct record_sample *record)
{
	if (record->virtual_thread.id)
		return record->virtual_thread.object;
	return !record->jvm.continuation_entry && is_name_sure(record) ? record->name.object : 0;
}

/* Has the thread's next wait sampled, if that begins in the same pause. */
static __always_inline void await_sequel(const struct record_sample *record)
{
	__u32 host_tid = bpf_get_current_pid_tgid();
	struct thread_wait *wait = bpf_map_lookup_elem(&waits, &host_tid);

	if (wait)
		wait->hidden_at = record->header.time | 1;
}

static __always_inline void read_java_request(struct request_offsets *offsets,
					      struct request_walk *walk,
					      struct record_sample *record)
{
	const struct jvm_offsets *jvm = &offsets->jvm;
	__u64 thread = known_thread(record), how = AS_ADDRESS;

	heap_begin(jvm, walk);
	if (!thread) {
		thread = heap_current_thread(jvm, walk, record->jvm.thread);
		how = AS_ROOT;
	}
	__u64 map = sdk_thread_locals(offsets, walk, thread, how);

	if (heap_is_null(walk, map) && is_name_sure(record))
		return;
	if (!heap_mind_collections(offsets, walk)) {
		record->request.state = REQUEST_HIDDEN;
		if (watch_waits && record->event == SOURCE_WAIT)
			await_sequel(record);
		return;
	}
	sdk_walk(offsets, walk, map, &record->request);
	/* While a thread runs Java code, only ZGC can reuse the place of an object that it has. */
	if ((record->jvm.anchor_sp || jvm->references.bad_colors) &&
	    record->request.state == REQUEST_FOUND &&
	    bpf_ktime_get_ns() - record->header.time > LONGEST_WALK_NS)
		record->request.state = REQUEST_UNKNOWN;
}

/* @record has all else of the thread. Global, so that it is verified only once. */
__noinline int read_request(struct record_sample *record, struct request_walk *walk)
{
	if (!walk || !record)
		return 0;
	__u32 pid = record->header.pid; /* an old verifier takes no key from a ring */
	struct request_offsets *offsets = bpf_map_lookup_elem(&traced_processes, &pid);

	if (!offsets || record->flags & (RECORD_NO_USER_MODE | RECORD_IN_EXEC))
		return 0;
	walk_begin(walk, &record->request);
	if (offsets->heap.copy_count && record->jvm.thread)
		read_java_request(offsets, walk, record);
	if (offsets->published.is_published && record->request.state == REQUEST_NONE)
		thread_context_read(offsets, walk, record->thread_pointer, &record->request);
	return 0;
}
