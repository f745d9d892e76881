/* A watchpoint on the byte that a JVM sets for each collection pause runs this, at both ends. */
#pragma once

#include "jvm.bpf.h"
#include "scope.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_WATCHED_JVMS);
	__type(key, __u32);
	__type(value, struct pause_places);
} watched_jvms SEC(".maps");

SEC("perf_event")
int on_pause(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = process_id(task);
	const struct pause_places *places = bpf_map_lookup_elem(&watched_jvms, &pid);
	struct bpf_perf_event_value hits;
	struct record_pause record = { 0 };
	void *ring = own_ring();

	if (!places || !ring || !in_scope(pid, config_of(task, pid)) ||
	    bpf_perf_prog_read_value(context, &hits, sizeof(hits)))
		return 0;
	fill_header(&record.header, RECORD_PAUSE, bpf_ktime_get_ns(), pid, 0);
	record.hit = hits.counter;
	record.collectors.is_collecting = user_value(places->collecting, 1) != 0;
	for (int i = 0; i < RECORD_COLLECTORS; i++) {
		const __u64 *fields = places->collectors[i];

		if (fields[0])
			record.collectors.each[i] = (struct record_collector){
				user_value(fields[0], sizeof(__u64)),
				user_value(fields[1], sizeof(__u64)),
				user_value(fields[2], sizeof(__u64)),
				user_value(fields[3], sizeof(__u64)),
			};
	}
	if (places->cause)
		bpf_probe_read_user(record.cause, sizeof(record.cause) - 1, (void *)places->cause);
	bpf_ringbuf_output(ring, &record, sizeof(record), BPF_RB_NO_WAKEUP);
	return 0;
}
