/* Reads what is true of a JVM thread only at the sample's instant. User space gives the offsets. */
#pragma once

#include "cpu.bpf.h"
#include "ring.bpf.h"

/* Reads up to 8 bytes; 0 if they are absent. */
static __always_inline __u64 user_value(__u64 address, __u32 size)
{
	__u64 value = 0;

	bpf_probe_read_user(&value, size, (void *)address);
	return value;
}

static __always_inline void read_awaited(struct record_jvm *out,
					 const struct jvm_safepoint_offsets *offsets)
{
	if (!offsets->waiting || !(user_value(offsets->waiting, sizeof(__u32)) & 1))
		return;
	__u32 state = user_value(out->thread + offsets->thread_state, sizeof(__u32));

	if (!is_awaited_state(offsets, state))
		return;
	out->awaited_state = state;
	if (offsets->began)
		out->awaited_since =
			offsets->began_origin + user_value(offsets->began, sizeof(__u64));
}

static __always_inline void read_jvm(struct record_jvm *out, const struct jvm_offsets *offsets,
				     __u64 thread_base)
{
	for (int i = 0; i < RECORD_EPOCH_COUNTERS; i++) {
		if (offsets->epoch[i])
			out->epoch[i] = user_value(offsets->epoch[i], sizeof(__u32));
	}
	if (!offsets->thread_slot)
		return;
	__u64 thread = user_value(thread_base + offsets->thread_slot, sizeof(__u64));
	if (!thread || !is_java_thread_mark(user_value(thread + offsets->java_mark, sizeof(__u32))))
		return;
	out->thread = thread;
	read_awaited(out, &offsets->safepoints);
	bpf_probe_read_user(&out->anchor_sp, 3 * sizeof(__u64), (void *)(thread + offsets->anchor));
	if (offsets->deoptimizing)
		out->deoptimizing = user_value(thread + offsets->deoptimizing, sizeof(__u64));
	if (offsets->continuation_entry)
		out->continuation_entry =
			user_value(thread + offsets->continuation_entry, sizeof(__u64));
}

#define UNSURE (~0ULL)

/* The object that the @size bytes at @address refer to, 0 for null, or UNSURE. */
static __always_inline __u64 read_sized_reference(const struct jvm_references *offsets,
						  __u64 address, __u32 size)
{
	__u64 reference = 0;

	if (bpf_probe_read_user(&reference, size == 4 ? 4 : 8, (void *)address))
		return UNSURE;
	if (offsets->shifted_by_color && !(reference >> 16))
		return 0;
	if (offsets->bad_colors && (reference & user_value(offsets->bad_colors, sizeof(__u64))))
		return UNSURE;
	if (offsets->shifted_by_color)
		return zgc_address(reference);
	return reference && size == 4 ? offsets->oop_base + (reference << offsets->oop_shift)
				      : reference;
}

/* The same for a field of an object. */
static __always_inline __u64 read_reference(const struct jvm_references *offsets, __u64 address)
{
	return read_sized_reference(offsets, address, offsets->oop_size);
}

/* A collector that has moved an object leaves the old copy with both low bits of its mark set. */
static __always_inline bool has_moved(__u64 object)
{
	return (user_value(object, sizeof(__u64)) & 3) == 3;
}

static __always_inline bool send_sized_chunk(__u64 capacity, void *ring, __u64 time, __u32 pid,
					     __u32 tid, __u64 address, __u64 length)
{
	struct record_chunk *record = reserve(ring, sizeof(*record), capacity);

	if (!record)
		return false;
	fill_header(&record->header, RECORD_CHUNK, time, pid, tid);
	bool whole = copy_whole(&record->memory, capacity, address, length);
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return whole;
}

/* Returns whether the whole chunk was sent. Global, so that it is verified only once. */
__noinline int send_chunk(__u64 time, __u32 pid, __u32 tid, __u64 address, __u64 length)
{
	void *ring = own_ring();

	return ring &&
	       send_in_size_class(length, send_sized_chunk, ring, time, pid, tid, address, length);
}

struct chunk_search {
	__u64 field; /* that refers to the next chunk */
	__u64 time;
	__u32 pid, tid;
	__u64 sent;
};

enum chunk_step {
	CHUNKS_FAILED,
	CHUNKS_ENDED,
	CHUNKS_GO_ON,
};

/* Global, or the verifier would go through its branches for each chunk, and slow our start. */
__noinline int send_next_chunk(const struct jvm_offsets *jvm, struct chunk_search *search)
{
	/* The return address and frame pointer of the first frame lie under its SP. */
	const __u64 link_words = 2;

	if (!jvm || !search)
		return CHUNKS_FAILED;
	const struct jvm_chunk_offsets *offsets = &jvm->chunks;
	__u64 chunk = read_reference(&jvm->references, search->field);

	if (!chunk)
		return CHUNKS_ENDED;
	if (chunk == UNSURE || has_moved(chunk))
		return CHUNKS_FAILED;
	__u64 sp = user_value(chunk + offsets->chunk_sp, sizeof(__u32));
	__u64 bottom = user_value(chunk + offsets->chunk_bottom, sizeof(__u32));
	if (offsets->chunk_arguments)
		bottom -= user_value(chunk + offsets->chunk_arguments, sizeof(__u32));
	if (sp < link_words)
		return CHUNKS_FAILED;
	if (sp < bottom) {
		__u64 first = sp - link_words;

		if (search->sent == RECORD_MAX_CHUNKS ||
		    !send_chunk(search->time, search->pid, search->tid,
				chunk + offsets->chunk_stack + 8 * first, 8 * (bottom - first)))
			return CHUNKS_FAILED;
		search->sent++;
	}
	search->field = chunk + offsets->chunk_parent;
	return CHUNKS_GO_ON;
}

/*
 * Sends the frames that a virtual thread has frozen in the heap, innermost chunk first. Returns
 * the number of chunks, or -1 if that is not all of them. Global, so that it is verified only once.
 */
__noinline int send_chunks(const struct jvm_offsets *jvm, __u64 entry, __u64 time, __u32 pid,
			   __u32 tid)
{
	if (!jvm || !jvm->chunks.entry_continuation)
		return -1;
	__u64 continuation = user_value(entry + jvm->chunks.entry_continuation, sizeof(__u64));
	if (!continuation || has_moved(continuation))
		return -1;
	struct chunk_search search = { continuation + jvm->chunks.continuation_tail, time, pid, tid,
				       0 };

#pragma clang loop unroll(disable)
	for (int i = 0; i < RECORD_MAX_CHUNK_LINKS; i++) {
		int step = send_next_chunk(jvm, &search);

		if (step != CHUNKS_GO_ON)
			return step == CHUNKS_ENDED ? (int)search.sent : -1;
	}
	return -1;
}
