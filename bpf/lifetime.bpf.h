/* Keeps the map of processes true across fork, exec and exit, and tells user space. */
#pragma once

#include "last_cgroups.bpf.h"
#include "ring.bpf.h"
#include "scope.bpf.h"
#include "thread_clocks.bpf.h"

#define RECENT_EXITS 16

/* Threads exit at the same time, and one may do so after its process has left the map. */
__u32 recent_exits[RECENT_EXITS];

static __always_inline void send_lifetime(enum record_type type, __u32 pid, __u32 child)
{
	struct record_lifetime record = { .child = child };
	void *ring = own_ring();

	fill_header(&record.header, type, bpf_ktime_get_ns(), pid, pid);
	if (ring)
		bpf_ringbuf_output(ring, &record, sizeof(record), BPF_RB_NO_WAKEUP);
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
	struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];

	if (scope == SCOPE_LISTED || child->pid != child->tgid)
		return 0;
	__u32 pid = process_id(parent), child_pid = process_id(child);
	if (!child_pid || !in_scope(pid, config_of(parent, pid)))
		return 0;
	if (scope == SCOPE_DESCENDANTS) {
		const struct process_config sampled = { .born_by = bpf_ktime_get_ns() };

		bpf_map_update_elem(&processes, &child_pid, &sampled, BPF_ANY);
	}
	send_lifetime(RECORD_FORK, pid, child_pid);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	__u32 pid = process_id(task);
	struct process_config *config = config_of(task, pid);

	if (config) {
		config->sampling = PROCESS_SAMPLED;
		config->is_jvm = config->is_traced = false;
	}
	if (in_scope(pid, config))
		send_lifetime(RECORD_EXEC, pid, 0);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	bool is_last = !task->signal->live.counter;

	if (!is_last && !watch_clocks)
		return 0;
	__u32 pid = process_id(task);
	const struct process_config *config = config_of(task, pid);
	bool is_ours = in_scope(pid, config);
	__u64 slot = pid;

	opaque(slot);
	__u32 *recent_exit = &recent_exits[slot % RECENT_EXITS];

	if (watch_clocks && sampling && pid && !is_left_out(config) &&
	    (is_ours || (!task->signal->live.counter && *recent_exit == pid)))
		send_last_clock(task, pid);
	if (!is_last || (!is_ours && !config))
		return 0;
	*recent_exit = pid;
	bpf_map_delete_elem(&processes, &pid);
	note_last_cgroups(task, pid);
	send_lifetime(RECORD_EXIT, pid, 0);
	return 0;
}
