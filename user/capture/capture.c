#include "capture/capture.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "capture/cpus.h"
#include "capture/decoder.h"
#include "capture/event_check.h"
#include "capture/last_cgroups.h"
#include "capture/perf_event.h"
#include "capture/programs.h"
#include "capture/ring.h"
#include "target/cgroup.h"

/* Records that have been handed over may fill this share of a ring before BPF gets it back. */
#define RING_HELD_ONE_IN 4

struct capture {
	const struct events *events;
	struct jprof_bpf *bpf;
	perf_fd_list tracepoints; /* links, whose events are never enabled */
	int probe_type;
	int cpu_count;
	struct cpus *cpus;
	int epoll;
	struct ring rings[MAX_RINGS];
	int ring_count;
	struct decoder *decoder;
	image_event_list images; /* read, but later than every record handed over so far */
};

DEFINE_CLEANUP(struct capture *, capture_free)

static int open_rings(struct capture *capture, size_t size, struct error *err)
{
	capture->ring_count = MIN(howmany(capture->cpu_count, CPUS_PER_RING), MAX_RINGS);
	for (int i = 0; i < capture->ring_count; i++) {
		struct epoll_event readable = { .events = EPOLLIN | EPOLLET };
		int rc = ring_open(&capture->rings[i], size, err);

		if (rc < 0)
			return rc;
		if (epoll_ctl(capture->epoll, EPOLL_CTL_ADD, capture->rings[i].fd, &readable) < 0)
			return error_set(err, -errno, "cannot poll the BPF ring buffer: %m");
		rc = bpf_map_update_elem(bpf_map__fd(capture->bpf->maps.rings), &i,
					 &capture->rings[i].fd, 0);
		if (rc < 0)
			return error_set(err, rc,
					 "cannot hand BPF its ring: %m; run `jprof doctor`");
	}
	return 0;
}

const struct events *capture_events(const struct capture_options *options)
{
	static const struct events cpu = { { { .kind = EVENT_CPU } }, 1 };

	return options->events ?: &cpu;
}

static int check_events(struct capture *capture, struct error *err)
{
	capture->probe_type = event_check_sources(capture->events, err);
	return MIN(capture->probe_type, 0);
}

/* The rings come second, because libbpf holds 12 MiB of the kernel's BTF while it loads. */
static int load_programs(struct capture *capture, const struct capture_options *options,
			 struct error *err)
{
	int rc = programs_load(options, &capture->bpf, err)
			 ?: open_rings(capture, options->ring_size, err);

	return rc ?: programs_attach(capture->bpf, err);
}

/* A tracepoint runs its programs on every CPU, whichever one its perf event is on. */
static int attach_tracepoint(struct capture *capture, const struct event *event,
			     const struct bpf_program *program, uint64_t cookie)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_TRACEPOINT,
					      .config = event->perf_config,
					      .disabled = 1 };
	int link = perf_event_link(perf_event_open_cpu(&attributes, sched_getcpu()),
				   bpf_program__fd(program), cookie);

	if (link >= 0)
		vec_push(&capture->tracepoints, link);
	return MIN(link, 0);
}

static int attach_tracepoints(struct capture *capture, struct error *err)
{
	for (size_t i = 0; i < capture->events->count; i++) {
		const struct event *event = &capture->events->items[i];
		uint64_t source = SOURCE_FIRST_EVENT + i;
		bool has_second = event_is_system_call(event);

		if (event->kind != EVENT_TRACEPOINT)
			continue;
		int rc = attach_tracepoint(capture, event, capture->bpf->progs.on_tracepoint,
					   source | (has_second ? COOKIE_HAS_SECOND : 0));

		if (rc == 0 && has_second)
			rc = attach_tracepoint(capture, event,
					       capture->bpf->progs.on_skipped_tracepoint, source);
		if (rc < 0)
			return error_set(err, rc,
					 "the kernel does not let BPF use the tracepoint %s: %m; "
					 "choose another",
					 event->name);
	}
	return 0;
}

static int set_cgroup(struct capture *capture, const char *path, struct error *err)
{
	cleanup(closep) int fd = cgroup_open(path, err);
	int zero = 0;

	if (fd < 0)
		return fd;
	int rc = bpf_map_update_elem(bpf_map__fd(capture->bpf->maps.sampled_cgroup), &zero, &fd, 0);
	return rc < 0 ? error_set(err, rc, "cannot follow the cgroup %s: %m", path) : 0;
}

int capture_open(const struct capture_options *options, struct capture **out, struct error *err)
{
	cleanup(capture_freep) struct capture *capture = xnew(struct capture);

	capture->events = capture_events(options);
	capture->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (capture->epoll < 0)
		return error_set(err, -errno, "cannot create an epoll descriptor: %m");
	capture->cpu_count = libbpf_num_possible_cpus();
	if (capture->cpu_count < 0)
		return error_set(err, capture->cpu_count, "cannot count the CPUs: %m; mount /sys");
	capture->decoder = decoder_new(capture->cpu_count);

	int rc = check_events(capture, err);
	if (rc == 0)
		rc = load_programs(capture, options, err) ?: attach_tracepoints(capture, err);
	if (rc == 0 && options->scope == SCOPE_CGROUP)
		rc = set_cgroup(capture, options->cgroup, err);
	if (rc < 0)
		return rc;

	const struct cpus_options cpus = {
		.count = capture->cpu_count,
		.program = bpf_program__fd(capture->bpf->progs.on_cpu_clock),
		.period_ns = options->period_ns,
		.events = capture->events,
		.counter_program = bpf_program__fd(capture->bpf->progs.on_counter),
		.epoll = capture->epoll,
		.wake_on_image_events = options->wake_on_image_events,
	};
	rc = cpus_open(&cpus, &capture->cpus, err);
	if (rc == 0)
		*out = take(capture);
	return rc;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	cpus_free(capture->cpus);
	perf_events_close(&capture->tracepoints);
	jprof_bpf__destroy(capture->bpf);
	for (int i = 0; i < capture->ring_count; i++)
		ring_close(&capture->rings[i]);
	closep(&capture->epoll);
	decoder_free(capture->decoder);
	vec_for_each(event, &capture->images)
		free(event->name);
	vec_free(&capture->images);
	free(capture);
}

int capture_configure(struct capture *capture, uint32_t pid, const struct process_config *config)
{
	return bpf_map_update_elem(bpf_map__fd(capture->bpf->maps.processes), &pid, config,
				   BPF_ANY);
}

int capture_trace(struct capture *capture, uint32_t pid, const struct request_offsets *offsets)
{
	return bpf_map_update_elem(bpf_map__fd(capture->bpf->maps.traced_processes), &pid, offsets,
				   BPF_ANY);
}

bool capture_has_heard_of(const struct capture *capture, uint32_t pid, uint64_t time)
{
	struct process_config config;

	return bpf_map_lookup_elem(bpf_map__fd(capture->bpf->maps.processes), &pid, &config) == 0 &&
	       config.born_by >= time;
}

void capture_forget(struct capture *capture, uint32_t pid)
{
	bpf_map_delete_elem(bpf_map__fd(capture->bpf->maps.processes), &pid);
	bpf_map_delete_elem(bpf_map__fd(capture->bpf->maps.traced_processes), &pid);
}

char *capture_last_cgroups(const struct capture *capture, uint32_t pid, uint64_t start)
{
	return last_cgroups_find(capture->bpf, pid, start);
}

void capture_set_sampling(struct capture *capture, bool on)
{
	capture->bpf->bss->sampling_since = monotonic_ns();
	capture->bpf->bss->sampling = on;
	cpus_set_sampling(capture->cpus, on);
}

uint64_t capture_vary_timers(struct capture *capture)
{
	return cpus_vary_timers(capture->cpus);
}

void capture_slow_down(struct capture *capture, unsigned int halvings)
{
	capture->bpf->bss->halvings = halvings;
}

void capture_rescan_cpus(struct capture *capture)
{
	cpus_rescan(capture->cpus);
}

int capture_wake_fd(const struct capture *capture)
{
	return capture->epoll;
}

int capture_list_threads(struct capture *capture, uint64_t least_wait_ns, bool skip_known_stacks,
			 struct thread_list *list)
{
	capture->bpf->bss->skip_known_stacks = skip_known_stacks;
	capture->bpf->bss->listing++;
	capture->bpf->bss->least_listed_wait = least_wait_ns;
	return thread_list_read(list, bpf_link__fd(capture->bpf->links.list_thread));
}

void capture_ask_for_sample(struct capture *capture, uint64_t key)
{
	capture->bpf->bss->asked[ASKED_SLOT(key)] = key;
}

void capture_catch_switches(struct capture *capture)
{
	struct jprof_bpf *bpf = capture->bpf;

	if (!bpf->links.on_leave)
		bpf->links.on_leave = bpf_program__attach(bpf->progs.on_leave);
}

thread_clock_list capture_list_clocks(const struct capture *capture)
{
	return thread_clocks_read(bpf_link__fd(capture->bpf->links.list_thread_clock));
}

bool capture_is_still_waiting(const struct capture *capture, const struct record_thread *thread)
{
	int waits = bpf_map__fd(capture->bpf->maps.waits);
	struct thread_wait now;

	return bpf_map_lookup_elem(waits, &thread->host_tid, &now) == 0 &&
	       now.since == thread->wait.since;
}

struct uprobe_tools capture_uprobe_tools(const struct capture *capture)
{
	return (struct uprobe_tools){
		.perf_type = capture->probe_type,
		.function_program = bpf_program__fd(capture->bpf->progs.on_function),
		.allocation_program = bpf_program__fd(capture->bpf->progs.on_allocation),
		.hit_counts = bpf_map__fd(capture->bpf->maps.probe_hits),
		.cpu_count = capture->cpu_count,
	};
}

struct pause_watch_tools capture_pause_watch_tools(const struct capture *capture)
{
	return (struct pause_watch_tools){ bpf_program__fd(capture->bpf->progs.on_pause),
					   bpf_map__fd(capture->bpf->maps.watched_jvms) };
}

uint64_t capture_thinning(const struct capture *capture, enum record_source source)
{
	return 1ULL << capture->bpf->bss->thinning[source].highest_level;
}

struct capture_counters capture_read_counters(const struct capture *capture)
{
	cleanup(freep) struct capture_counters *per_cpu =
		xcalloc(capture->cpu_count, sizeof(*per_cpu));
	struct capture_counters total = { 0 };
	int zero = 0;

	bpf_map_lookup_elem(bpf_map__fd(capture->bpf->maps.counters), &zero, per_cpu);
	for (int i = 0; i < capture->cpu_count; i++) {
		total.taken += per_cpu[i].taken;
		total.lost += per_cpu[i].lost;
		total.unwatched += per_cpu[i].unwatched;
	}
	return total;
}

struct skipped_runs capture_skipped(const struct capture *capture)
{
	return programs_skipped(capture->bpf);
}

/* The ring whose next record is the oldest, if that is from before @limit. */
static struct ring *oldest_ring(struct capture *capture, uint64_t limit)
{
	struct ring *oldest = NULL;

	for (int i = 0; i < capture->ring_count; i++) {
		const struct record_header *record = ring_peek(&capture->rings[i]);

		if (record && record->time < limit) {
			limit = record->time;
			oldest = &capture->rings[i];
		}
	}
	return oldest;
}

static void hand_over(struct capture *capture, const struct record_header *record,
		      const struct capture_handler *handler)
{
	const struct record_lifetime *fork = (const struct record_lifetime *)record;

	switch (record->type) {
	case RECORD_SAMPLE:
		handler->sample(
			handler->context,
			decoder_sample(capture->decoder, (const struct record_sample *)record));
		break;
	case RECORD_CHUNK:
		decoder_keep_chunk(capture->decoder, (const struct record_chunk *)record);
		break;
	case RECORD_STACK_PART:
		decoder_keep_stack_part(capture->decoder, (const struct record_chunk *)record);
		break;
	case RECORD_FORK:
		handler->fork(handler->context, record->pid, fork->child, record->time);
		break;
	case RECORD_EXEC:
		handler->exec(handler->context, record->pid);
		break;
	case RECORD_EXIT:
		handler->exit(handler->context, record->pid);
		/* User space may have configured it just after it left. */
		capture_forget(capture, record->pid);
		break;
	default:
		handler->other(handler->context, record);
	}
}

static void release_records(struct capture *capture, const struct capture_handler *handler)
{
	if (handler->before_release)
		handler->before_release(handler->context);
	for (int i = 0; i < capture->ring_count; i++)
		ring_release(&capture->rings[i]);
}

static void hand_over_records(struct capture *capture, uint64_t limit,
			      const struct capture_handler *handler)
{
	for (struct ring *ring; (ring = oldest_ring(capture, limit));) {
		hand_over(capture, ring_peek(ring), handler);
		ring_advance(ring);
		if (ring_held(ring) >= ring->size / RING_HELD_ONE_IN)
			release_records(capture, handler);
	}
}

static int compare_times(const void *a, const void *b)
{
	const struct image_event *first = a, *second = b;

	return (first->time > second->time) - (first->time < second->time);
}

void capture_drain(struct capture *capture, const struct capture_handler *handler)
{
	image_event_list *images = &capture->images;
	struct epoll_event woken[16];
	size_t done = 0;

	epoll_wait(capture->epoll, woken, ARRAY_SIZE(woken), 0);
	/* Every image event that a record from before now depends on is in its buffer by now. */
	uint64_t now = monotonic_ns();
	cpus_read_image_events(capture->cpus, images);
	if (images->count)
		qsort(images->items, images->count, sizeof(*images->items), compare_times);
	for (; done < images->count && images->items[done].time < now; done++) {
		hand_over_records(capture, images->items[done].time, handler);
		handler->image(handler->context, &images->items[done]);
		free(images->items[done].name);
	}
	hand_over_records(capture, now, handler);
	release_records(capture, handler);
	images->count -= done;
	if (done)
		memmove(images->items, images->items + done,
			images->count * sizeof(*images->items));
}
