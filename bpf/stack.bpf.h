/* Decides which bytes of a thread's stacks a sample needs, and sends those that do not fit it. */
#pragma once

#include "cpu.bpf.h"
#include "ring.bpf.h"

/* No thread's stack is larger. */
#define MAX_STACK_SIZE (1024UL * 1024 * 1024)
/* An SP this close below the thread pointer is taken to be on the thread's own stack. */
#define UNCHECKED_STACK_SIZE (64UL * 1024)
/* The top of a coroutine's or signal's stack is unknown. So much is copied, or a share of the
 * limit. */
#define FOREIGN_STACK_WINDOW (32UL * 1024)
#define FOREIGN_STACK_SHARE 32
#define CONTROL_BLOCK_ROWS 20
#define CONTROL_BLOCK_ROW (16 * sizeof(__u64))
#define STACK_PART_SIZE (GROUP_BLOCKS * RECORD_BLOCK_SIZE)

const volatile __u64 stack_limit = RECORD_MAX_COPY;
const volatile __u64 page_size;

/* Where the last control block kept its stack's bounds. A race only costs a search. */
__u64 bounds_offset;

/*
 * glibc and musl put a thread's control block at the top of its stack, and keep the start and size
 * of both together in it. This and the next two are global, so that each is verified only once.
 */
__noinline int bounds_hold(__u64 block, __u64 offset, __u64 address)
{
	struct {
		__u64 start, size;
	} bounds;

	if (bpf_probe_read_user(&bounds, sizeof(bounds),
				(void *)(block - CONTROL_BLOCK_UNDER_POINTER + offset)) ||
	    bounds.size > MAX_STACK_SIZE || address - bounds.start >= bounds.size ||
	    bounds.start + bounds.size - block > MAX_STACK_ABOVE_POINTER)
		return false;
	if (bounds_offset != offset)
		bounds_offset = offset;
	return true;
}

__noinline int row_holds(__u64 block, __u64 row, __u64 address)
{
#pragma clang loop unroll(disable)
	for (__u64 offset = 0; offset < CONTROL_BLOCK_ROW; offset += sizeof(__u64)) {
		if (bounds_hold(block, row + offset, address))
			return true;
	}
	return false;
}

__noinline int is_on_stack_of(__u64 block, __u64 address)
{
	if (block - address <= UNCHECKED_STACK_SIZE)
		return true;
	if (block - address > MAX_STACK_SIZE)
		return false;
	if (bounds_hold(block, bounds_offset, address))
		return true;
#pragma clang loop unroll(disable)
	for (__u64 row = 0; row < CONTROL_BLOCK_ROWS; row++) {
		if (row_holds(block, row * CONTROL_BLOCK_ROW, address))
			return true;
	}
	return false;
}

static __always_inline __u64 first_stack_top(struct task_struct *task)
{
	return task->mm->start_stack + sizeof(__u64);
}

/* The bytes of the thread's own stack from @address up; 0 if @address is not on it. */
static __always_inline __u64 own_stack_from(struct task_struct *task, __u64 address)
{
	__u64 length = first_stack_top(task) - address;

	/* SP moves before the kernel grows the first stack to meet it. */
	if (task->pid == task->tgid && length <= task->mm->stack_vm * page_size + stack_limit)
		return length;
	return is_on_stack_of(thread_pointer(task), address) ? thread_pointer(task) - address : 0;
}

static __always_inline __u64 within_limit(__u64 length, __u32 *flags)
{
	if (length <= stack_limit)
		return length;
	*flags |= RECORD_STACK_CUT;
	return stack_limit;
}

/* The bytes to copy from @from up. */
static __always_inline __u64 stack_in_use(struct task_struct *task, __u64 from, __u32 *flags)
{
	__u64 length = own_stack_from(task, from), share = stack_limit / FOREIGN_STACK_SHARE;

	if (length)
		return within_limit(length, flags);
	*flags |= RECORD_FOREIGN_STACK;
	if (stack_limit < FOREIGN_STACK_WINDOW)
		return stack_limit;
	return share > FOREIGN_STACK_WINDOW ? share : FOREIGN_STACK_WINDOW;
}

/* Sends the bytes from @address to the end of its part, or to @end. Returns whether it did. */
__noinline int send_stack_part(__u64 time, __u32 pid, __u32 tid, __u64 address, __u64 end)
{
	void *ring = own_ring();
	__u64 length = STACK_PART_SIZE - address % RECORD_BLOCK_SIZE;
	struct record_chunk *record = ring ? reserve(ring, sizeof(*record), STACK_PART_SIZE) : NULL;

	if (!record)
		return false;
	fill_header(&record->header, RECORD_STACK_PART, time, pid, tid);
	copy_memory(&record->memory, STACK_PART_SIZE, address,
		    end - address < length ? end - address : length);
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return true;
}

/* Sends the rest of a stack ahead of its sample. Returns whether the ring took all of it. */
__noinline int send_stack_rest(__u64 time, __u32 pid, __u32 tid, __u64 address, __u64 length)
{
	void *ring = own_ring();
	__u64 end = address + length;

	/* Sending only some of the parts would just crowd out other samples. */
	if (!ring ||
	    bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) + length + 2 * RECORD_MAX_COPY > ring_bytes)
		return false;
#pragma clang loop unroll(disable)
	for (__u64 part = 0; part <= stack_limit / STACK_PART_SIZE + 1 && address < end; part++) {
		if (!send_stack_part(time, pid, tid, address, end))
			return false;
		address += STACK_PART_SIZE - address % RECORD_BLOCK_SIZE;
	}
	return true;
}

/* What a sample copies. The rest is what does not fit in its record, or a second stack. */
struct stack_plan {
	__u64 address, length;
	__u64 rest_address, rest_length;
	__u32 flags; /* enum record_flag */
};

/* For the current thread. @anchor is the SP of a JVM thread's last Java frame, or 0. */
__noinline int plan_stack(struct stack_plan *plan, __u64 anchor)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!plan)
		return 0;
	plan->address = registers_sp((const struct pt_regs *)bpf_task_pt_regs(task)) - RED_ZONE;
	plan->length = stack_in_use(task, plan->address, &plan->flags);
	if (stack_limit > RECORD_MAX_COPY && plan->length > RECORD_MAX_COPY) {
		__u64 first = RECORD_MAX_COPY - plan->address % RECORD_BLOCK_SIZE;

		plan->rest_address = plan->address + first;
		plan->rest_length = plan->length - first;
		plan->length = first;
	} else if (anchor && (plan->flags & RECORD_FOREIGN_STACK)) {
		plan->rest_address = anchor - RECORD_ANCHOR_LINK;
		plan->rest_length =
			within_limit(own_stack_from(task, plan->rest_address), &plan->flags);
	}
	return 0;
}

static __always_inline bool plan_holds(const struct stack_plan *plan, __u64 address)
{
	return address - plan->address < plan->length ||
	       address - plan->rest_address < plan->rest_length;
}
