#include "capture/capture.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/cpus.h"
#include "capture/decoder.h"
#include "capture/ring.h"
#include "jprof.skel.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU

struct capture {
	enum scope scope;
	struct jprof_bpf *bpf;
	int cpu_count;
	struct cpus *cpus;
	int epoll;
	struct ring rings[MAX_RINGS];
	int ring_count;
	struct decoder *decoder;
	image_event_list images; /* read, but later than every record handed over so far */
};

DEFINE_CLEANUP(struct capture *, capture_free)

__attribute__((format(printf, 2, 0))) static int print_libbpf(enum libbpf_print_level level,
							      const char *format, va_list arguments)
{
	return level != LIBBPF_DEBUG && log_debug_enabled() ? vfprintf(stderr, format, arguments)
							    : 0;
}

static int open_rings(struct capture *capture, struct error *err)
{
	capture->ring_count = MIN(howmany(capture->cpu_count, CPUS_PER_RING), MAX_RINGS);
	for (int i = 0; i < capture->ring_count; i++) {
		struct epoll_event readable = { .events = EPOLLIN | EPOLLET };
		int rc = ring_open(&capture->rings[i], err);

		if (rc < 0)
			return rc;
		epoll_ctl(capture->epoll, EPOLL_CTL_ADD, capture->rings[i].fd, &readable);
	}
	return 0;
}

static int load_programs(struct capture *capture, const struct capture_options *options,
			 struct error *err)
{
	struct stat own_namespace;

	if (stat("/proc/self/ns/pid", &own_namespace) < 0)
		return error_set(err, -errno, "cannot read /proc/self/ns/pid: %m; mount /proc");
	libbpf_set_print(print_libbpf);
	struct jprof_bpf *bpf = capture->bpf = jprof_bpf__open();
	if (!bpf)
		return error_set(err, -errno, "cannot open the BPF object: %m");
	bpf->rodata->scope = options->scope;
	bpf->rodata->cpu_period = options->period_ns;
	bpf->rodata->stack_limit = options->stack_limit;
	if (own_namespace.st_ino != INITIAL_PID_NAMESPACE)
		bpf->rodata->pid_namespace = own_namespace.st_ino;

	int rc = bpf_map__set_inner_map_fd(bpf->maps.rings, capture->rings[0].fd);
	if (rc == 0)
		rc = jprof_bpf__load(bpf);
	for (int i = 0; rc == 0 && i < capture->ring_count; i++)
		rc = bpf_map_update_elem(bpf_map__fd(bpf->maps.rings), &i, &capture->rings[i].fd,
					 0);
	if (rc == 0)
		rc = jprof_bpf__attach(bpf);
	if (rc < 0)
		return error_set(
			err, rc,
			"the kernel refused the BPF programs: %m; run `jprof doctor`, or set "
			"JPROF_DEBUG=1 to see the verifier's log");
	return 0;
}

static int set_cgroup(struct capture *capture, const char *path, struct error *err)
{
	cleanup(closep) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs file_system;
	int zero = 0;

	if (fd < 0 || fstatfs(fd, &file_system) < 0)
		return error_set(
			err, -errno,
			"cannot open the cgroup %s: %m; give a folder under /sys/fs/cgroup", path);
	if (file_system.f_type != CGROUP2_SUPER_MAGIC)
		return error_set(
			err, -EINVAL,
			"%s is not a cgroup v2 folder; `findmnt -t cgroup2` shows where they are",
			path);
	int rc = bpf_map_update_elem(bpf_map__fd(capture->bpf->maps.sampled_cgroup), &zero, &fd, 0);
	return rc < 0 ? error_set(err, rc, "cannot follow the cgroup %s: %m", path) : 0;
}

int capture_open(const struct capture_options *options, struct capture **out, struct error *err)
{
	cleanup(capture_freep) struct capture *capture = xnew(struct capture);

	capture->scope = options->scope;
	capture->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (capture->epoll < 0)
		return error_set(err, -errno, "cannot create an epoll descriptor: %m");
	capture->cpu_count = libbpf_num_possible_cpus();
	if (capture->cpu_count < 0)
		return error_set(err, capture->cpu_count, "cannot count the CPUs: %m; mount /sys");
	capture->decoder = decoder_new(capture->cpu_count);

	int rc = open_rings(capture, err);
	if (rc == 0)
		rc = load_programs(capture, options, err);
	if (rc == 0 && options->scope == SCOPE_CGROUP)
		rc = set_cgroup(capture, options->cgroup, err);
	if (rc < 0)
		return rc;

	const struct cpus_options cpus = {
		.count = capture->cpu_count,
		.program = bpf_program__fd(capture->bpf->progs.on_cpu_clock),
		.period_ns = options->period_ns,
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

int capture_add_process(struct capture *capture, uint32_t pid, const struct process_config *config)
{
	return bpf_map_update_elem(bpf_map__fd(capture->bpf->maps.processes), &pid, config,
				   BPF_ANY);
}

void capture_configure(struct capture *capture, uint32_t pid, const struct process_config *config)
{
	bool listed = capture->scope == SCOPE_LISTED || capture->scope == SCOPE_DESCENDANTS;

	bpf_map_update_elem(bpf_map__fd(capture->bpf->maps.processes), &pid, config,
			    listed ? BPF_EXIST : BPF_ANY);
}

void capture_set_sampling(struct capture *capture, bool on)
{
	cpus_set_sampling(capture->cpus, on);
}

void capture_rescan_cpus(struct capture *capture)
{
	cpus_rescan(capture->cpus);
}

int capture_wake_fd(const struct capture *capture)
{
	return capture->epoll;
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
	}
	return total;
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
	case RECORD_FORK:
		handler->fork(handler->context, record->pid, fork->child);
		break;
	case RECORD_EXEC:
		handler->exec(handler->context, record->pid);
		break;
	case RECORD_EXIT:
		handler->exit(handler->context, record->pid);
		/* User space may have configured it just after it left. */
		if (capture->scope >= SCOPE_CGROUP)
			bpf_map_delete_elem(bpf_map__fd(capture->bpf->maps.processes),
					    &record->pid);
		break;
	}
}

static void hand_over_records(struct capture *capture, uint64_t limit,
			      const struct capture_handler *handler)
{
	for (struct ring *ring; (ring = oldest_ring(capture, limit)); ring_pop(ring))
		hand_over(capture, ring_peek(ring), handler);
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
	images->count -= done;
	if (done)
		memmove(images->items, images->items + done,
			images->count * sizeof(*images->items));
}
