/* The one capture routine: copies the current thread's registers and stacks into a ring. */
#pragma once

#include "cpu.bpf.h"
#include "jvm.bpf.h"
#include "request.bpf.h"
#include "ring.bpf.h"
#include "scope.bpf.h"
#include "stack.bpf.h"
#include "thread_name.bpf.h"
#include "virtual_thread.bpf.h"

/* On a busy machine, a thread can take this long to give itself its name. */
#define NEW_THREAD_NS 1000000000

/* Switches off the sources that have no perf event to disable: tracepoints, uprobes and waits. */
volatile bool sampling;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct capture_counters);
} counters SEC(".maps");

struct capture_request {
	__u32 event;
	__u64 weight;
	bool with_kernel_stack;
	const __u64 *kernel_stack; /* or one that was taken earlier, of @kernel_size bytes */
	__u64 kernel_size;
	struct record_detail detail;
};

/* What is known of a sample before its record is reserved. */
struct sample_head {
	struct record_header header;
	struct record_jvm jvm;
	struct stack_plan stack;
	int chunk_count;
};

/*
 * Fills in @head from its pid, and sends what goes ahead of the sample. Returns false if the ring
 * has no room for that. This and the next are global, or the verifier would go through all of their
 * paths once for each size of record.
 */
__noinline int look_ahead(struct sample_head *head, const struct process_config *config)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!head)
		return false;
	struct record_header *header = &head->header;
	struct stack_plan *stack = &head->stack;

	fill_header(header, RECORD_SAMPLE, bpf_ktime_get_ns(), header->pid, thread_id(task));
	head->chunk_count = -1;
	if (!task->mm || (task->flags & (PF_KTHREAD | PF_IO_WORKER))) {
		stack->flags = RECORD_NO_USER_MODE;
		return true;
	}
	if (config && config->is_jvm)
		read_jvm(&head->jvm, &config->jvm, thread_pointer(task));
	plan_stack(stack, head->jvm.anchor_sp);
	if (stack->rest_length && !send_stack_rest(header->time, header->pid, header->tid,
						   stack->rest_address, stack->rest_length))
		return false;
	/* A real ContinuationEntry is on the stack. A GC thread has no such field. */
	if (config && plan_holds(stack, head->jvm.continuation_entry))
		head->chunk_count = send_chunks(&config->jvm, head->jvm.continuation_entry,
						header->time, header->pid, header->tid);
	return true;
}

/* Returns whether the thread may have a request, which is yet to be read. */
__noinline int describe_thread(struct record_sample *record, const struct sample_head *head,
			       const struct process_config *config)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!record || !head)
		return 0;
	record->header = head->header;
	record->flags = head->stack.flags;
	record->jvm = head->jvm;
	record->rest_length = head->stack.rest_length;
	record->chunk_count = head->chunk_count;
	record->process_start = task->group_leader->start_time;
	record->flags |= BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) * RECORD_IN_EXEC;
	if (task->pid != task->tgid && record->header.time - task->start_time < NEW_THREAD_NS)
		record->flags |= RECORD_NEW_THREAD;
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	copy_registers(record->registers, task, (const struct pt_regs *)bpf_task_pt_regs(task));
	record->thread_pointer = thread_pointer(task);

	__builtin_memset(&record->name, 0, __builtin_offsetof(struct record_name, bytes));
	if (config && config->is_jvm)
		read_thread_name(&config->jvm, record->jvm.thread, &record->name);
	__builtin_memset(&record->virtual_thread, 0,
			 __builtin_offsetof(struct record_virtual_thread, name));
	if (config && record->jvm.continuation_entry)
		read_virtual_thread(&config->jvm, record->jvm.thread,
				    record->jvm.continuation_entry, &record->virtual_thread);
	record->request.state = REQUEST_NONE;
	return config && config->is_traced;
}

static __always_inline bool send_sized_sample(__u64 capacity, void *context, void *ring,
					      const struct capture_request *request,
					      const struct sample_head *head,
					      const struct process_config *config)
{
	struct record_sample *record = reserve(ring, sizeof(*record), capacity);

	if (!record)
		return false;
	record->weight = request->weight;
	record->event = request->event;
	record->detail = request->detail;
	/* BPF's stack is too small for that walk. The thread's stack overwrites it in the end. */
	if (describe_thread(record, head, config) && read_requests)
		read_request(record, (struct request_walk *)(record + 1));
	record->kernel_size = 0;
	if (request->with_kernel_stack)
		record->kernel_size = bpf_get_stack(context, record->kernel_stack,
						    sizeof(record->kernel_stack), 0);
	if (request->kernel_stack) {
		record->kernel_size = request->kernel_size;
		bpf_probe_read_kernel(record->kernel_stack, sizeof(record->kernel_stack),
				      request->kernel_stack);
	}
	copy_memory(&record->stack, capacity, head->stack.address, head->stack.length);
	submit(ring, record);
	return true;
}

/* Returns whether the sample was sent. */
static __always_inline bool send_sample(void *context, const struct capture_request *request,
					__u32 pid, const struct process_config *config)
{
	struct sample_head head = { .header.pid = pid };

	if (!look_ahead(&head, config))
		return false;
	void *ring = own_ring();

	return ring && send_in_size_class(head.stack.length, send_sized_sample, context, ring,
					  request, &head, config);
}

struct sampled_process {
	__u32 pid;
	const struct process_config *config; /* may be NULL */
};

/* Whether the current thread is of a process that we sample. */
static __always_inline bool is_sampled(struct sampled_process *out)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = process_id(task);
	const struct process_config *config = config_of(task, pid);

	*out = (struct sampled_process){ pid, config };
	return in_scope(pid, config) && (!config || config->sampling == PROCESS_SAMPLED);
}

static __always_inline struct capture_counters *own_counters(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&counters, &zero);
}

static __always_inline void count_sample(bool sent)
{
	struct capture_counters *count = own_counters();

	if (!count)
		return;
	__sync_fetch_and_add(&count->taken, 1);
	if (!sent)
		__sync_fetch_and_add(&count->lost, 1);
}

/* Samples the current thread, which is of @process. */
static __always_inline void capture(void *context, const struct capture_request *request,
				    const struct sampled_process *process)
{
	count_sample(send_sample(context, request, process->pid, process->config));
}
