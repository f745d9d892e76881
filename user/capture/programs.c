#include "capture/programs.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <sys/stat.h>

#include "arch/host.h"
#include "base/clock.h"
#include "base/page.h"
#include "capture/event_check.h"
#include "capture/last_cgroups.h"
#include "capture/libbpf_log.h"
#include "target/status.h"

#define INITIAL_CGROUP_NAMESPACE 0xEFFFFFFBU
#define SPARE_ENTRIES 64
#define MAX_TRACED_PROCESSES 1024
#define MAX_WATCHED_THREADS 32768
#define MAX_WATCHED_HOST_THREADS 131072
/* Samples a second of one source, above which it is thinned. */
#define MAX_RATE 4000
#define MAX_ALLOC_RATE 1000
#define MIN_THREADS_AT_FULL_RATE 8

static int refused(int code, struct error *err)
{
	return error_set(err, code,
			 "the kernel refused the BPF programs: %m; run `jprof doctor`, or set "
			 "JPROF_DEBUG=1 to see the verifier's log");
}

static void choose_counted(struct jprof_bpf *bpf, const struct events *events)
{
	bool any = false, any_system_call = false;

	bpf_program__set_autoload(bpf->progs.on_counter, events_have(events, EVENT_COUNTER));
	bpf_program__set_autoload(bpf->progs.on_tracepoint, events_have(events, EVENT_TRACEPOINT));
	bpf_program__set_autoload(bpf->progs.on_function, events_have(events, EVENT_FUNCTION));
	bpf_program__set_autoload(bpf->progs.on_allocation, events_have(events, EVENT_ALLOC));
	for (size_t i = 0; i < events->count; i++) {
		const struct event *event = &events->items[i];
		uint64_t rate = event->kind == EVENT_ALLOC ? MAX_ALLOC_RATE : MAX_RATE;

		/* Perf itself applies the period of a counter. */
		bpf->rodata->periods[SOURCE_FIRST_EVENT + i] =
			event->kind == EVENT_COUNTER ? 1 : event->period;
		bpf->rodata->batch_times[SOURCE_FIRST_EVENT + i] =
			THINNING_BATCH * NS_PER_SECOND / rate;
		any |= event->period != 0;
		any_system_call |= event_is_system_call(event);
	}
	bpf_program__set_autoload(bpf->progs.on_skipped_tracepoint, any_system_call);
	bpf_map__set_autocreate(bpf->maps.hit_marks, events_have(events, EVENT_TRACEPOINT));
	bpf_map__set_autocreate(bpf->maps.countdowns, any);
	bpf_map__set_autocreate(bpf->maps.allocating_threads, events_have(events, EVENT_ALLOC));
	bpf_map__set_autocreate(bpf->maps.probe_hits, events_use_probes(events));
	bpf_map__set_autocreate(bpf->maps.no_probes, events_use_probes(events));
	bpf_map__set_autocreate(bpf->maps.no_tracepoints, events_have(events, EVENT_TRACEPOINT));
}

/* libbpf keeps the kernel's BTF that it reads here, so the load need not read it again. */
static int choose_resume_hook(struct jprof_bpf *bpf, struct error *err)
{
	return bpf_program__set_attach_target(bpf->progs.on_resume, 0, RESUME_TRACEPOINT) == 0
		       ? RESUME_BY_TRACEPOINT
		       : event_check_waits(err);
}

static int choose_waits(struct jprof_bpf *bpf, const struct capture_options *options,
			const struct events *events, struct error *err)
{
	bool waits = events_use_waits(events), lists = waits || options->list_threads;
	int hook = waits ? choose_resume_hook(bpf, err) : RESUME_BY_NOTHING;

	if (hook < 0)
		return hook;
	bpf_program__set_autoload(bpf->progs.on_switch, waits);
	bpf_program__set_autoload(bpf->progs.on_wakeup, waits);
	bpf_program__set_autoload(bpf->progs.on_resume, hook == RESUME_BY_TRACEPOINT);
	bpf_program__set_autoload(bpf->progs.on_resume_probe, hook == RESUME_BY_KPROBE);
	bpf_program__set_autoload(bpf->progs.list_thread, lists);
	bpf_program__set_autoload(bpf->progs.on_leave, options->list_threads);
	bpf_program__set_autoattach(bpf->progs.on_leave, false);
	bpf_map__set_autocreate(bpf->maps.due_samples, waits);
	bpf_map__set_autocreate(bpf->maps.waits, lists);
	if (!waits)
		return 0;
	bpf->rodata->watch_waits = true;
	bpf->rodata->watch_locks = events_have(events, EVENT_LOCK);
	bpf->rodata->only_locks = !events_use_all_waits(events);
	bpf->rodata->periods[SOURCE_WAIT] = options->period_ns;
	bpf->rodata->batch_times[SOURCE_WAIT] =
		THINNING_BATCH *
		MIN(NS_PER_SECOND / MAX_RATE, options->period_ns / MIN_THREADS_AT_FULL_RATE);
	return bpf_map__set_max_entries(bpf->maps.waits, options->scope >= SCOPE_CGROUP
								 ? MAX_WATCHED_HOST_THREADS
								 : MAX_WATCHED_THREADS);
}

static void choose_pauses(struct jprof_bpf *bpf, bool watch)
{
	bpf_program__set_autoload(bpf->progs.on_pause, watch);
	bpf_map__set_autocreate(bpf->maps.watched_jvms, watch);
}

static bool is_in_cgroup_namespace(void)
{
	struct stat namespace;

	return stat("/proc/self/ns/cgroup", &namespace) == 0 &&
	       namespace.st_ino != INITIAL_CGROUP_NAMESPACE;
}

int programs_load(const struct capture_options *options, struct jprof_bpf **out, struct error *err)
{
	const struct events *events = capture_events(options);
	struct stat own_namespace, cgroup;

	if (stat("/proc/self/ns/pid", &own_namespace) < 0)
		return error_set(err, -errno, "cannot read /proc/self/ns/pid: %m; mount /proc");
	libbpf_log_only_to_debug();
	struct jprof_bpf *bpf = *out = jprof_bpf__open();
	if (!bpf)
		return error_set(err, -errno, "cannot open the BPF object: %m");
	bpf->rodata->scope = options->scope;
	bpf->rodata->cpu_period = options->period_ns;
	bpf->rodata->stack_limit = options->stack_limit;
	bpf->rodata->page_size = page_size();
	bpf->rodata->ring_bytes = options->ring_size;
	if (own_namespace.st_ino != INITIAL_PID_NAMESPACE)
		bpf->rodata->pid_namespace = own_namespace.st_ino;
	if (options->scope == SCOPE_CGROUP && stat(options->cgroup, &cgroup) == 0)
		bpf->rodata->sampled_cgroup_id = cgroup.st_ino;
	bpf->rodata->watch_clocks = options->list_clocks;
	bpf_program__set_autoload(bpf->progs.on_cpu_clock,
				  options->period_ns && events_use_clock(events));
	bpf_program__set_autoload(bpf->progs.list_thread_clock, bpf->rodata->watch_clocks);
	/* Attaching to a tracepoint is slow, and a list of pids takes in no child. */
	bpf_program__set_autoload(bpf->progs.on_fork, options->scope != SCOPE_LISTED);
	bpf_program__set_autoload(bpf->progs.note_own_cgroups, is_in_cgroup_namespace());
	/* The kernel allocates all of a map's entries at once. */
	if (options->scope == SCOPE_LISTED)
		bpf_map__set_max_entries(bpf->maps.processes,
					 options->listed_count + SPARE_ENTRIES);
	bpf->rodata->read_requests = options->read_requests;
	if (options->read_requests)
		bpf_map__set_max_entries(bpf->maps.traced_processes,
					 options->scope == SCOPE_LISTED
						 ? options->listed_count + SPARE_ENTRIES
						 : MAX_TRACED_PROCESSES);
	choose_counted(bpf, events);
	choose_pauses(bpf, options->watch_pauses && host_watchpoints_follow_writes());

	int rc = choose_waits(bpf, options, events, err);
	if (rc < 0)
		return rc;
	rc = jprof_bpf__load(bpf);
	return rc < 0 ? refused(rc, err) : 0;
}

static int attach_resume_probe(struct jprof_bpf *bpf, struct error *err)
{
	/* GCC renames the function when it drops an argument. */
	static const char *const names[] = { "finish_task_switch.isra.0", "finish_task_switch" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		bpf->links.on_resume_probe =
			bpf_program__attach_kprobe(bpf->progs.on_resume_probe, false, names[i]);
		if (bpf->links.on_resume_probe)
			return 0;
	}
	return error_set(err, -errno,
			 "before Linux 6.16, wall, offcpu and lock need a kprobe on "
			 "finish_task_switch, which was refused (%m): add CAP_PERFMON, or use -e "
			 "sched:sched_switch to see where threads block");
}

int programs_attach(struct jprof_bpf *bpf, struct error *err)
{
	int rc = bpf_program__autoload(bpf->progs.on_resume_probe) ? attach_resume_probe(bpf, err)
								   : 0;

	if (rc < 0)
		return rc;
	if (bpf_program__autoload(bpf->progs.note_own_cgroups))
		last_cgroups_find_own(bpf);
	rc = jprof_bpf__attach(bpf);
	return rc < 0 ? refused(rc, err) : 0;
}

static uint64_t skipped_runs(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	if (bpf_program__autoload(program))
		bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
	return info.recursion_misses;
}

struct skipped_runs programs_skipped(const struct jprof_bpf *bpf)
{
	uint64_t recovered = bpf->bss->recovered_hits;
	uint64_t first = skipped_runs(bpf->progs.on_tracepoint);
	struct skipped_runs skipped = {
		.lifetimes = skipped_runs(bpf->progs.on_fork) + skipped_runs(bpf->progs.on_exec) +
			     skipped_runs(bpf->progs.on_exit),
		.hits = first - MIN(first, recovered),
	};
	uint64_t by_both = MIN(skipped.hits, skipped_runs(bpf->progs.on_skipped_tracepoint));

	/* Hits that both programs missed are shared out like those that the second recovered. */
	for (size_t i = 0; recovered && i < MAX_EVENTS; i++)
		skipped.hits_in_scope[i] = (__uint128_t)by_both *
					   bpf->bss->recovered_in_scope[SOURCE_FIRST_EVENT + i] /
					   recovered;
	return skipped;
}
