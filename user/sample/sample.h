/* One thread at one instant: all that a walk starts from. It borrows everything it points to. */
#pragma once

#include <string.h>

#include "arch/registers.h"
#include "jprof_record.h"
#include "target/memory.h"

/* Bytes of the target as they were at the sample. */
struct segment {
	uint64_t address;
	const uint8_t *bytes;
	size_t length;
	/* NULL, or a byte per block from the one that holds @address: non-zero if it is missing. */
	const uint8_t *holes;
	/* Of an unmounted thread's chunk, for chunks_object(): how its references are written. */
	bool is_narrow;
	uint16_t color;
};

struct sample {
	uint64_t time; /* monotonic */
	uint64_t process_start; /* with @pid, names a process for good */
	uint64_t weight;
	uint32_t event; /* enum record_source */
	uint32_t pid, tid;
	uint32_t flags; /* enum record_flag */
	char comm[RECORD_COMM_SIZE];
	struct registers registers; /* of user mode; none known for a kernel thread */
	uint64_t thread_pointer; /* the base of thread-local storage */
	struct record_jvm jvm; /* zeroes where nothing was read */
	struct record_detail detail;
	struct record_name name; /* of a platform thread, which may be a carrier */
	struct record_virtual_thread virtual_thread;
	struct record_request request;

	const uint64_t *kernel_stack; /* leaf first */
	size_t kernel_depth;

	struct segment stack;
	/*
	 * What follows @stack, if that is very deep. With RECORD_FOREIGN_STACK, the thread's own
	 * stack from its last Java frame up. Else empty.
	 */
	struct segment rest;
	/* The stack chunks of a virtual thread, innermost first. */
	const struct segment *chunks;
	size_t chunk_count;
	/* Set if the thread cannot move (a core, a debugger): serves what @stack lacks. */
	struct memory *stopped;
};

must_check static inline bool segment_read(const struct segment *segment, uint64_t address,
					   uint64_t *out)
{
	/* Subtract, because address + 8 can wrap. */
	uint64_t offset = address - segment->address;

	if (offset > segment->length || segment->length - offset < sizeof(*out))
		return false;
	if (segment->holes) {
		uint64_t in_blocks = segment->address % RECORD_BLOCK_SIZE + offset;

		if (segment->holes[in_blocks / RECORD_BLOCK_SIZE] ||
		    segment->holes[(in_blocks + sizeof(*out) - 1) / RECORD_BLOCK_SIZE])
			return false;
	}
	memcpy(out, segment->bytes + offset, sizeof(*out));
	return true;
}

/* As sample_read(), for a word that is not in @sample->stack. */
must_check bool sample_read_elsewhere(const struct sample *sample, uint64_t address, uint64_t *out);

/* Reads a word of the thread's stack. */
must_check __attribute__((always_inline)) static inline bool
sample_read(const struct sample *sample, uint64_t address, uint64_t *out)
{
	return segment_read(&sample->stack, address, out) ||
	       sample_read_elsewhere(sample, address, out);
}

/* The length of @segment->holes. */
size_t segment_hole_count(const struct segment *segment);

/* A copy that borrows nothing, in one allocation of *@size bytes, for free(). */
struct sample *sample_copy(const struct sample *sample, size_t *size);
