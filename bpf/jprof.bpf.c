/* The kernel side of jprof: a small program for each source of events. */
#include "allocations.bpf.h"
#include "capture.bpf.h"
#include "counted.bpf.h"
#include "lifetime.bpf.h"
#include "pauses.bpf.h"
#include "threads.bpf.h"
#include "tracepoints.bpf.h"
#include "waits.bpf.h"

/* The helpers that read memory are only for programs with a GPL-compatible licence. */
const char bpf_license[] SEC("license") = "Dual MIT/GPL";

const volatile __u64 cpu_period;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __s64);
} tick_countdowns SEC(".maps");

/* How many ticks this one stands for. The timers keep their rate, so a change loses no time. */
static __always_inline __u64 thinned_ticks(void)
{
	__u32 zero = 0;
	__s64 *countdown = bpf_map_lookup_elem(&tick_countdowns, &zero);

	return countdown ? thinned_weight(1ULL << halvings, countdown, 1) : 1;
}

SEC("perf_event")
int on_cpu_clock(struct pt_regs *context)
{
	struct capture_request request = {
		.event = SOURCE_CLOCK,
		.with_kernel_stack = interrupted_the_kernel(context),
	};
	struct sampled_process process;

	if (!is_sampled(&process))
		return 0;
	request.weight = thinned_ticks() * cpu_period;
	if (request.weight)
		capture(context, &request, &process);
	return 0;
}
