/*
 * Time off the CPU. A switch-out only notes the time. The switch-in knows how long the wait was,
 * and decides on a sample; the thread takes it itself, before its stack can move.
 */
#pragma once

#include "asked.bpf.h"
#include "capture.bpf.h"
#include "locks.bpf.h"
#include "thinning.bpf.h"
#include "watched.bpf.h"

/*
 * When `lock` is the only such event, BPF reads the lock of this many waits for each that it
 * samples, and thins each class of lock apart. A class's total then hardly depends on chance.
 */
#define LOCK_LOOKS_PER_SAMPLE 8
#define LOCK_CLASS_GROUPS 16

const volatile bool watch_locks;
const volatile bool only_locks;

/* A sample that sched_switch has decided on, until the thread that it brings in takes it. */
struct due_sample {
	__u32 host_tid; /* 0: none is due */
	__u8 is_listed, is_known, is_asked, is_sequel;
	__u64 weight;
	struct record_wait wait;
	__s64 kernel_size;
	__u64 kernel_stack[RECORD_KERNEL_DEPTH];
	__s64 lock_countdowns[LOCK_CLASS_GROUPS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct due_sample);
} due_samples SEC(".maps");

static __always_inline struct due_sample *own_due_sample(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&due_samples, &zero);
}

static __always_inline bool can_wait(const struct task_struct *task)
{
	return task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING));
}

static __always_inline bool has_waits_to_watch(const struct process_config *config)
{
	return !only_locks || (config && config->is_jvm);
}

/* How long a cgroup's run queue has been throttled in all. It grows when a throttle ends. */
static __always_inline __u64 throttled_total(struct cfs_rq *queue)
{
	if (bpf_core_field_exists(queue->throttled_clock_self_time))
		return BPF_CORE_READ(queue, throttled_clock_self_time);
	if (bpf_core_field_exists(queue->throttled_clock_pelt_time))
		return BPF_CORE_READ(queue, throttled_clock_pelt_time);
	if (bpf_core_field_exists(queue->throttled_clock_task_time))
		return BPF_CORE_READ(queue, throttled_clock_task_time);
	return 0;
}

static __always_inline void note_runnable(struct thread_wait *wait, struct task_struct *task,
					  __u64 now)
{
	wait->woken = now;
	if (only_locks || !bpf_core_field_exists(task->se.cfs_rq))
		return;
	wait->queue = (__u64)task->se.cfs_rq;
	wait->queue_throttled = throttled_total(task->se.cfs_rq);
}

static __always_inline void describe_wait(struct record_wait *out, const struct thread_wait *wait,
					  __u64 since, __u64 now)
{
	*out = (struct record_wait){ .since = since, .woken = wait->woken, .until = now };
	if (out->woken && wait->queue)
		out->throttled = throttled_total((void *)wait->queue) - wait->queue_throttled;
}

static __always_inline struct thread_wait *start_watching(__u32 host_tid)
{
	const struct thread_wait running = { 0 };

	bpf_map_update_elem(&waits, &host_tid, &running, BPF_NOEXIST);
	struct thread_wait *wait = bpf_map_lookup_elem(&waits, &host_tid);
	struct capture_counters *count = wait ? NULL : own_counters();

	if (count)
		count->unwatched++;
	return wait;
}

static __always_inline void begin_wait(struct thread_wait *wait, struct task_struct *task,
				       bool is_runnable, __u64 now)
{
	wait->woken = wait->listed_in = wait->is_known = 0;
	if (is_runnable)
		note_runnable(wait, task, now);
	wait->since = now;
}

/* The entry of the current task, which is leaving the CPU; NULL if it is not watched. */
static __always_inline struct thread_wait *leaving_wait(struct task_struct *task)
{
	__u32 host_tid = task->pid;
	struct sampled_process process;

	if (!can_wait(task)) {
		if (task->flags & PF_EXITING)
			bpf_map_delete_elem(&waits, &host_tid);
		return NULL;
	}
	struct thread_wait *wait = bpf_map_lookup_elem(&waits, &host_tid);
	if (wait || !is_sampled(&process) || !has_waits_to_watch(process.config))
		return wait;
	return start_watching(host_tid);
}

static __always_inline void end_wait(struct thread_wait *wait, struct task_struct *task, __u64 now)
{
	__u64 since = wait->since;

	wait->since = 0;
	if (!since || now <= since || !sampling)
		return;
	__u64 stride = stride_of(SOURCE_WAIT, now) / (only_locks ? LOCK_LOOKS_PER_SAMPLE : 1);
	bool is_asked = (watch_locks || read_requests) &&
			(take_request(thread_pointer(task)) | wait->is_sequel);
	/* Part of a listed wait has been counted, so the rest must not be left to chance. */
	__u64 weight = wait->listed_in || is_asked
			       ? now - since
			       : thinned_weight(stride, &wait->countdown, now - since);
	struct due_sample *due = weight ? own_due_sample() : NULL;

	if (!due)
		return;
	if (due->host_tid)
		count_sample(false);
	due->host_tid = task->pid;
	due->is_listed = wait->listed_in != 0;
	due->is_known = wait->is_known && !is_asked;
	due->is_asked = is_asked;
	due->is_sequel = wait->is_sequel;
	due->weight = weight;
	describe_wait(&due->wait, wait, since, now);
	if (!only_locks && !due->is_known)
		due->kernel_size =
			bpf_get_task_stack(task, due->kernel_stack, sizeof(due->kernel_stack), 0);
}

/* Of the current thread, which woke in a pause @ran_ns ago. Global, so that it is verified once. */
__noinline int is_in_same_pause(__u32 ran_ns)
{
	struct sampled_process process;

	return ran_ns <= MAX_RUN_BEFORE_SEQUEL_NS && is_sampled(&process) && process.config &&
	       user_value(process.config->jvm.names.collecting, 1);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *from = (void *)arguments[1], *to = (void *)arguments[2];
	bool preempted = arguments[0] & 1;
	__u32 host_tid = to->pid;
	struct thread_wait *beginning = leaving_wait(from);
	struct thread_wait *ending = can_wait(to) ? bpf_map_lookup_elem(&waits, &host_tid) : NULL;

	opaque(beginning);
	if (!beginning) {
		if (ending)
			end_wait(ending, to, bpf_ktime_get_ns());
		return 0;
	}
	__u64 now = bpf_ktime_get_ns();

	beginning->is_sequel = read_requests && beginning->hidden_at &&
			       is_in_same_pause((__u32)now - beginning->hidden_at);
	beginning->hidden_at = 0;
	begin_wait(beginning, from, preempted || !from->__state, now);
	if (ending)
		end_wait(ending, to, now);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	__u32 host_tid = task->pid;
	struct thread_wait *wait = bpf_map_lookup_elem(&waits, &host_tid);

	if (wait && wait->since && !wait->woken)
		note_runnable(wait, task, bpf_ktime_get_ns());
	return 0;
}

static __always_inline void send_wait_end(const struct record_wait *wait, __u32 pid, __u32 tid)
{
	struct record_wait_end record = { .wait = *wait };
	void *ring = own_ring();

	fill_header(&record.header, RECORD_WAIT_END, bpf_ktime_get_ns(), pid, tid);
	count_sample(ring && !bpf_ringbuf_output(ring, &record, sizeof(record), BPF_RB_NO_WAKEUP));
}

static __always_inline __u64 lock_weight(struct due_sample *due, const struct record_detail *detail)
{
	if (due->is_asked)
		return due->weight;
	if (detail->lock == LOCK_NONE)
		return 0;
	if (due->is_listed)
		return due->weight;
	__u64 group = detail->klass * 0x9e3779b97f4a7c15ULL >> 32;

	opaque(group);
	return thinned_weight(stride_of(SOURCE_WAIT, detail->wait.until),
			      &due->lock_countdowns[group % LOCK_CLASS_GROUPS], due->weight);
}

/* Runs in the thread that a switch has just brought in: only there can its memory be read. */
static __always_inline void take_due_sample(void *context)
{
	struct due_sample *due = own_due_sample();
	struct sampled_process process;

	if (!due || !due->host_tid)
		return;
	struct task_struct *task = bpf_get_current_task_btf();
	bool is_ours = due->host_tid == (__u32)task->pid;

	due->host_tid = 0;
	if (!is_ours) {
		count_sample(false);
		return;
	}
	if (!is_sampled(&process))
		return;
	if (due->is_known) {
		send_wait_end(&due->wait, process.pid, thread_id(task));
		return;
	}
	/* The request is filled in place: a program and its callees have 512 bytes of stack. */
	struct capture_request request = {
		.event = SOURCE_WAIT,
		.kernel_stack = due->kernel_stack,
		.kernel_size = due->kernel_size,
		.detail.wait = due->wait,
		.detail.is_sequel = due->is_sequel,
	};

	if (watch_locks && process.config && process.config->is_jvm)
		read_lock(&process.config->jvm, thread_pointer(task), &request.detail);
	request.weight = only_locks ? lock_weight(due, &request.detail) : due->weight;
	if (!request.weight)
		return;
	thin_if_too_fast(SOURCE_WAIT, request.detail.wait.until);
	capture(context, &request, &process);
}

/* From Linux 6.16. */
SEC("tp_btf/sched_exit_tp")
int on_resume(void *context)
{
	take_due_sample(context);
	return 0;
}

/* Before Linux 6.16: a kprobe on finish_task_switch(). */
SEC("kprobe")
int on_resume_probe(void *context)
{
	take_due_sample(context);
	return 0;
}
