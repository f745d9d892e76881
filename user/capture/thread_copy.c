#include "capture/thread_copy.h"

#include "arch/host.h"
#include "base/clock.h"
#include "base/reader.h"

/* A JavaThread takes about 2 KiB. */
#define MAX_JAVA_THREAD_SIZE (16 * KIB)

/* Both return 0 for a value that cannot be read, as BPF does. */
static uint64_t value_at(struct memory *memory, uint64_t address, size_t size)
{
	uint64_t value;

	return memory_read_unsigned(memory, address, size, &value) ? value : 0;
}

static uint64_t word_in(const struct segment *segment, uint64_t address)
{
	uint64_t word;

	return segment_read(segment, address, &word) ? word : 0;
}

/* As read_awaited() in BPF. Nearly every thread that sleeps is ruled out by its state alone. */
static void read_awaited(struct record_jvm *out, struct memory *memory,
			 const struct jvm_safepoint_offsets *offsets, const struct segment *fields)
{
	struct reader field = reader_at(fields->bytes, fields->length, offsets->thread_state);
	uint32_t state = reader_unsigned(&field, sizeof(state));

	if (!offsets->waiting || !is_awaited_state(offsets, state) ||
	    !(value_at(memory, offsets->waiting, sizeof(uint32_t)) & 1))
		return;
	out->awaited_state = state;
	if (offsets->began)
		out->awaited_since =
			offsets->began_origin + value_at(memory, offsets->began, sizeof(uint64_t));
}

/* One read of the JavaThread costs less than one for each of its fields. */
static void read_java_thread(struct record_jvm *out, struct memory *memory,
			     const struct jvm_offsets *offsets, uint64_t thread)
{
	const size_t word = sizeof(uint64_t);
	size_t size = MAX(MAX(offsets->java_mark + sizeof(uint32_t), offsets->anchor + 3 * word),
			  MAX(offsets->deoptimizing, offsets->continuation_entry) + word);

	size = MAX(size, offsets->safepoints.thread_state + sizeof(uint32_t));
	uint8_t bytes[MAX_JAVA_THREAD_SIZE];
	const struct segment fields = {
		.bytes = bytes,
		.length = memory_read_some(memory, thread, bytes, MIN(size, sizeof(bytes))),
	};
	struct reader mark = reader_at(bytes, fields.length, offsets->java_mark);

	if (!is_java_thread_mark(reader_unsigned(&mark, sizeof(uint32_t))))
		return;
	out->thread = thread;
	read_awaited(out, memory, &offsets->safepoints, &fields);
	out->anchor_sp = word_in(&fields, offsets->anchor);
	out->anchor_pc = word_in(&fields, offsets->anchor + word);
	out->anchor_fp = word_in(&fields, offsets->anchor + 2 * word);
	if (offsets->deoptimizing)
		out->deoptimizing = word_in(&fields, offsets->deoptimizing);
	if (offsets->continuation_entry)
		out->continuation_entry = word_in(&fields, offsets->continuation_entry);
}

void read_jvm_state(struct record_jvm *out, struct memory *memory,
		    const struct jvm_offsets *offsets, uint64_t thread_pointer)
{
	for (int i = 0; i < RECORD_EPOCH_COUNTERS; i++) {
		if (offsets->epoch[i])
			out->epoch[i] = value_at(memory, offsets->epoch[i], sizeof(uint32_t));
	}
	uint64_t thread =
		offsets->thread_slot
			? value_at(memory, thread_pointer + offsets->thread_slot, sizeof(uint64_t))
			: 0;

	if (thread)
		read_java_thread(out, memory, offsets, thread);
}

/* The Java callers of code that runs on a foreign stack are on the thread's own. */
static void read_rest(struct thread_copy *copy, const struct record_thread *thread,
		      struct memory *memory)
{
	struct sample *sample = &copy->sample;
	uint64_t address = sample->jvm.anchor_sp - RECORD_ANCHOR_LINK;

	if (!sample->jvm.anchor_sp || address >= thread->own_stack_top)
		return;
	size_t length = MIN(thread->own_stack_top - address, thread->stack_limit);

	if (length < thread->own_stack_top - address)
		sample->flags |= RECORD_STACK_CUT;
	vec_reserve(&copy->rest, length);
	sample->rest = (struct segment){ .address = address,
					 .bytes = copy->rest.items,
					 .length = memory_read_some(memory, address,
								    copy->rest.items, length) };
}

struct sample *thread_copy_take(struct thread_copy *copy, const struct record_thread *thread,
				struct memory *memory, const struct jvm_offsets *offsets)
{
	struct sample *sample = &copy->sample;

	vec_reserve(&copy->stack, thread->stack_length);
	*sample = (struct sample){
		.time = monotonic_ns(),
		.process_start = thread->process_start,
		.weight = thread->wait.until - thread->wait.since,
		.event = SOURCE_WAIT,
		.pid = thread->pid,
		.tid = thread->tid,
		.flags = thread->flags,
		.thread_pointer = thread->thread_pointer,
		.detail.wait = thread->wait,
		.kernel_stack = (const uint64_t *)thread->kernel_stack,
		.kernel_depth = thread->kernel_depth,
		.stack = { thread->stack_address, copy->stack.items },
	};
	sample->stack.length = memory_read_some(memory, thread->stack_address, copy->stack.items,
						thread->stack_length);
	memcpy(sample->comm, thread->comm, sizeof(sample->comm));
	arch_set_registers(host_arch(), thread->registers, &sample->registers);
	if (offsets)
		read_jvm_state(&sample->jvm, memory, offsets, thread->thread_pointer);
	if (thread->flags & RECORD_FOREIGN_STACK)
		read_rest(copy, thread, memory);
	return sample;
}

void thread_copy_clear(struct thread_copy *copy)
{
	vec_free(&copy->stack);
	vec_free(&copy->rest);
}
