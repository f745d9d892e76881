/* The request that the current thread works for. Milliseconds later it may be another. */
#pragma once

#include "zgc.bpf.h"

#include "jprof_sdk_walk.h"
#include "jprof_thread_context.h"

/* No collector moves an object and then reuses its place in less time. A walk takes about 1 µs. */
#define LONGEST_WALK_NS 50000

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

WALK_INLINE __u64 walk_follow_color(const struct jvm_offsets *jvm, struct request_walk *walk,
				    __u64 reference)
{
	if (jvm->references.shifted_by_color && !(reference >> 16))
		return 0;
	return zgc_follow_by(jvm, reference, walk->bad_colors) ?: walk_fail(walk);
}

static __always_inline void read_java_request(const struct jvm_offsets *jvm,
					      struct request_offsets *offsets,
					      struct request_walk *walk,
					      struct record_sample *record)
{
	/* While a thread runs Java code, only ZGC can reuse the place of an object that it has. */
	bool is_exposed = record->jvm.anchor_sp || jvm->references.bad_colors;
	__u64 start = is_exposed ? bpf_ktime_get_ns() : 0;

	if (record->jvm.anchor_sp)
		walk_mind_pauses(WALK_ARGUMENTS, &offsets->full_collections_ended);
	if (jvm->references.bad_colors)
		walk->bad_colors = user_value(jvm->references.bad_colors, sizeof(__u64));
	__u64 object = walk_current_thread(WALK_ARGUMENTS, record->jvm.thread);

	/* Before JDK 24, a thread makes its carrier the current one as it schedules work. */
	if (record->virtual_thread.id &&
	    walk_class(jvm, walk, object) != jvm->virtual_threads.klass)
		object = record->virtual_thread.object;
	walk_thread(WALK_ARGUMENTS, object, &record->request);
	if (start && bpf_ktime_get_ns() - start > LONGEST_WALK_NS)
		record->request.state = REQUEST_UNKNOWN;
}

/* @record has all else of the thread. Global, so that it is verified only once. */
__noinline int read_request(const struct process_config *config, struct request_walk *walk,
			    struct record_sample *record)
{
	if (!config || !walk || !record)
		return 0;
	struct request_offsets *offsets =
		bpf_map_lookup_elem(&traced_processes, &record->header.pid);

	if (!offsets || record->flags & (RECORD_NO_USER_MODE | RECORD_IN_EXEC))
		return 0;
	walk_begin(walk, &record->request);
	if (offsets->heap.copy_count && record->jvm.thread)
		read_java_request(&config->jvm, offsets, walk, record);
	if (offsets->published.is_published && record->request.state == REQUEST_NONE)
		thread_context_read(offsets, walk, record->thread_pointer, &record->request);
	return 0;
}
