#include "capture/cpus.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "capture/perf_event.h"

struct cpu {
	int timer; /* -1 while the CPU is offline */
	uint64_t elapsed; /* the timer's count at the last scan */
	struct image_watch images;
	VEC(int) counters;
};

struct cpus {
	struct cpus_options options;
	bool sampling;
	struct cpu cpu[];
};

static void close_cpu(struct cpu *cpu)
{
	closep(&cpu->timer);
	image_watch_close(&cpu->images);
	vec_for_each(link, &cpu->counters)
		close(*link);
	vec_free(&cpu->counters);
	*cpu = (struct cpu){ .timer = -1 };
}

static int open_counters(const struct cpus_options *options, struct cpu *cpu, int number)
{
	for (size_t i = 0; i < options->events->count; i++) {
		const struct event *event = &options->events->items[i];
		struct perf_event_attr attributes = {
			.type = event->perf_type,
			.config = event->perf_config,
			.sample_period = event->period,
		};

		if (event->kind != EVENT_COUNTER)
			continue;
		int link = perf_event_link(perf_event_open_cpu(&attributes, number),
					   options->counter_program, SOURCE_FIRST_EVENT + i);
		if (link < 0)
			return link;
		vec_push(&cpu->counters, link);
	}
	return 0;
}

static int open_cpu(struct cpus *cpus, int number)
{
	const struct cpus_options *options = &cpus->options;
	struct cpu *cpu = &cpus->cpu[number];
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		/* With no period it never interrupts, but still tells that the CPU is online. */
		.sample_period = options->program < 0 ? 0 : options->period_ns,
		.exclude_idle = 1,
		.disabled = !cpus->sampling,
	};
	cleanup(closep) int timer = perf_event_open_cpu(&attributes, number);

	if (timer < 0)
		return timer;
	if (options->program >= 0 && ioctl(timer, PERF_EVENT_IOC_SET_BPF, options->program) < 0)
		return -errno;
	int rc = image_watch_open(&cpu->images, number, options->wake_on_image_events)
			 ?: open_counters(options, cpu, number);
	if (rc < 0)
		return rc;
	struct epoll_event readable = { .events = EPOLLIN | EPOLLET };
	epoll_ctl(options->epoll, EPOLL_CTL_ADD, cpu->images.fd, &readable);
	cpu->timer = take_fd(timer);
	return 0;
}

int cpus_open(const struct cpus_options *options, struct cpus **out, struct error *err)
{
	struct cpus *cpus = xcalloc(1, sizeof(*cpus) + options->count * sizeof(struct cpu));

	cpus->options = *options;
	for (int i = 0; i < options->count; i++)
		cpus->cpu[i].timer = -1;
	for (int i = 0; i < options->count; i++) {
		int rc = open_cpu(cpus, i);

		if (rc < 0 && rc != -ENODEV) {
			cpus_free(cpus);
			return error_set(
				err, rc,
				"cannot open a perf event on CPU %d: %m; run `jprof doctor`", i);
		}
	}
	*out = cpus;
	return 0;
}

void cpus_free(struct cpus *cpus)
{
	for (int i = 0; cpus && i < cpus->options.count; i++)
		close_cpu(&cpus->cpu[i]);
	free(cpus);
}

void cpus_set_sampling(struct cpus *cpus, bool on)
{
	cpus->sampling = on;
	for (int i = 0; i < cpus->options.count; i++) {
		if (cpus->cpu[i].timer >= 0)
			ioctl(cpus->cpu[i].timer,
			      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
}

/* An event does not come back with its CPU: its clock just stays where it stopped. */
static bool is_ticking(struct cpu *cpu)
{
	uint64_t before = cpu->elapsed;

	return cpu->timer >= 0 && read(cpu->timer, &cpu->elapsed, sizeof(cpu->elapsed)) > 0 &&
	       cpu->elapsed != before;
}

void cpus_rescan(struct cpus *cpus)
{
	for (int i = 0; cpus->sampling && i < cpus->options.count; i++) {
		if (!is_ticking(&cpus->cpu[i])) {
			close_cpu(&cpus->cpu[i]);
			open_cpu(cpus, i);
		}
	}
}

void cpus_read_image_events(struct cpus *cpus, image_event_list *events)
{
	for (int i = 0; i < cpus->options.count; i++) {
		if (cpus->cpu[i].images.buffer)
			image_watch_read(&cpus->cpu[i].images, events);
	}
}
