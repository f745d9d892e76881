/* Lists threads without disturbing them: all that are in scope, or those in a long wait. */
#pragma once

#include "waits.bpf.h"

#define MAX_CGROUP_DEPTH 32

const volatile __u64 sampled_cgroup_id;
/* Set before each listing. */
volatile __u32 listing;
volatile __u64 least_listed_wait;
volatile bool skip_known_stacks;
volatile __u64 sampling_since;

/* Too large for BPF's stack. Only one thread reads the iterator, so one copy is enough. */
struct record_thread listed_thread;

/* Global, so that it is verified only once. */
__noinline int is_in_sampled_cgroup(__u64 cgroup_address)
{
	struct cgroup *cgroup = (void *)cgroup_address;

#pragma clang loop unroll(disable)
	for (int depth = 0; depth < MAX_CGROUP_DEPTH && cgroup; depth++) {
		if (BPF_CORE_READ(cgroup, kn, id) == sampled_cgroup_id)
			return true;
		cgroup = (void *)BPF_CORE_READ(cgroup, self.parent);
	}
	return false;
}

/* As in_scope(), for any task. */
static __always_inline bool is_task_in_scope(struct task_struct *task, __u32 pid,
					     const struct process_config *config)
{
	if (!pid)
		return false;
	if (scope == SCOPE_CGROUP)
		return is_in_sampled_cgroup((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp));
	return scope == SCOPE_ALL || config;
}

static __always_inline bool is_task_sampled(struct task_struct *task, __u32 pid)
{
	const struct process_config *config = config_of(task, pid);

	return (!config || config->sampling == PROCESS_SAMPLED) && has_waits_to_watch(config) &&
	       is_task_in_scope(task, pid, config);
}

/* The width of task_struct.on_cpu differs between kernels. */
static __always_inline bool is_on_cpu(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

static __always_inline bool is_throttled(struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq->throttle_count) &&
	       BPF_CORE_READ(task, se.cfs_rq, throttle_count);
}

/*
 * From when to count the wait of a thread that has not run while we watched. After the first
 * listing, such a thread may have only just come into scope.
 */
static __always_inline __u64 known_wait_start(struct task_struct *task)
{
	if (listing != 1 || only_locks)
		return bpf_ktime_get_ns();
	return task->start_time > sampling_since ? task->start_time : sampling_since;
}

static __always_inline bool list_wait(struct task_struct *task, struct record_thread *record)
{
	struct record_wait *out = &record->wait;
	__u32 host_tid = task->pid;
	struct thread_wait *wait = bpf_map_lookup_elem(&waits, &host_tid);
	bool is_new = !wait;

	/* A thread with no entry has not run since sampling began. */
	if (is_new) {
		wait = start_watching(host_tid);
		if (wait && !wait->since)
			begin_wait(wait, task, !task->__state, known_wait_start(task));
	}
	if (!wait)
		return false;
	__u64 since = *(volatile __u64 *)&wait->since, now = bpf_ktime_get_ns();

	if (!since || is_on_cpu(task) || (!is_new && now - since < least_listed_wait))
		return false;
	/* A task is visited twice in one listing if the buffer was full. */
	if (!wait->listed_in)
		wait->listed_in = listing;
	record->is_known = wait->is_known = wait->listed_in != listing;
	describe_wait(out, wait, since, now);
	if (out->woken && is_throttled(task))
		out->throttled = now - out->woken;
	return true;
}

SEC("iter/task")
int list_thread(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct record_thread *record = &listed_thread;

	if (!task || !can_wait(task))
		return 0;
	record->pid = process_id(task);
	if (!is_task_sampled(task, record->pid) || (watch_waits && !list_wait(task, record)))
		return 0;

	const struct pt_regs *registers = (const struct pt_regs *)bpf_task_pt_regs(task);
	__u32 flags = 0;

	/* In this order, a thread that runs between two listings shows in one or the other. */
	__u64 on_cpu = BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
	const struct task_struct *later = read_after(task, on_cpu);

	record->on_cpu = on_cpu != 0;
	record->switches = later->nvcsw + later->nivcsw;
	record->state = task->__state;
	record->tid = thread_id(task);
	record->host_tid = task->pid;
	record->process_start = task->group_leader->start_time;
	BPF_CORE_READ_INTO(&record->comm, task, comm);
	copy_registers(record->registers, task, registers);
	record->thread_pointer = thread_pointer(task);
	record->stack_address = registers_sp(registers) - RED_ZONE;
	record->stack_length = stack_in_use(task, record->stack_address, &flags);
	record->own_stack_top =
		task->pid == task->tgid ? first_stack_top(task) : thread_pointer(task);
	record->stack_limit = stack_limit;
	record->flags = flags | BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) * RECORD_IN_EXEC;

	__u64 size = only_locks || record->on_cpu || (record->is_known && skip_known_stacks)
			     ? 0
			     : bpf_get_task_stack(task, record->kernel_stack,
						  sizeof(record->kernel_stack), 0);
	opaque(size);
	if (size > sizeof(record->kernel_stack))
		size = 0;
	record->kernel_depth = size / sizeof(__u64);
	bpf_seq_write(context->meta->seq, record,
		      __builtin_offsetof(struct record_thread, kernel_stack) + size);
	return 0;
}

/* For a dump: samples a thread that runs too often to be read, and too briefly for the timer. */
SEC("tp_btf/sched_switch")
int on_leave(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct capture_request request = { .event = SOURCE_WAIT, .with_kernel_stack = true };
	struct sampled_process process;

	if (!can_wait(task) || !take_request(task->pid) || !is_sampled(&process))
		return 0;
	capture(context, &request, &process);
	return 0;
}
