#include "record/tracker.h"

#include <signal.h>
#include <stdio.h>

#include "arch/host.h"
#include "base/clock.h"
#include "base/log.h"
#include "profile/intern.h"
#include "target/cgroup.h"

/* Samples keep coming while a process tears down its memory. */
#define LINGER_NS (200 * NS_PER_MS)
#define JVM_START_NS NS_PER_SECOND
/* Any process on the host can make perf lose events, by mapping code fast enough. */
#define CATCHING_UP_TERMS ((struct allowance_terms){ .one_in = 200, .burst_ns = 100 * NS_PER_MS })

struct tracker {
	struct tracker_options options;
	struct capture *capture;
	struct table processes; /* by pid */
	VEC(struct tracked_process *) starting; /* whose images are; each holds a reference */
	uint64_t last_serial;
	bool has_left_out;
	bool has_said_map_is_full;
	bool missed_image_events;
	struct allowance catching_up;
	uint64_t jvms;
	char first_jvm[64];
	struct observed_process others; /* has no frames until it is asked for */
	struct label labels_of_others[RECORDER_MAX_PROCESS_LABELS];
};

struct tracker *tracker_new(const struct tracker_options *options)
{
	struct tracker *tracker = xnew(struct tracker);

	tracker->options = *options;
	return tracker;
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	vec_for_each(tracked, &tracker->starting)
		tracked_release(*tracked);
	vec_free(&tracker->starting);
	table_for_each(slot, &tracker->processes)
		tracked_release(slot->pointer);
	table_clear(&tracker->processes, NULL);
	frames_free(tracker->others.frames);
	free(tracker);
}

void tracker_use_capture(struct tracker *tracker, struct capture *capture)
{
	tracker->capture = capture;
}

struct tracked_process *tracker_next(const struct tracker *tracker,
				     const struct tracked_process *last)
{
	const struct table_slot *slot = table_next(
		&tracker->processes, last ? table_find(&tracker->processes, last->pid) : NULL);

	return slot ? slot->pointer : NULL;
}

bool tracker_is_behind(const struct tracker *tracker)
{
	return tracker->missed_image_events;
}

bool tracker_has_left_out(const struct tracker *tracker)
{
	return tracker->has_left_out;
}

uint64_t tracker_jvm_count(const struct tracker *tracker)
{
	return tracker->jvms;
}

const char *tracker_first_jvm(const struct tracker *tracker)
{
	return tracker->first_jvm;
}

struct tracked_process *tracker_find(const struct tracker *tracker, uint32_t pid)
{
	return table_get(&tracker->processes, pid);
}

static void mark_exited(struct tracked_process *tracked)
{
	if (tracked && !tracked->exited)
		tracked->exited = monotonic_ns();
}

int tracker_configure(struct tracker *tracker, struct tracked_process *tracked)
{
	const struct process_config config = {
		.born_by = tracked->born_by,
		.sampling = tracked->left_out	      ? PROCESS_LEFT_OUT
			    : tracked->before_command ? PROCESS_SAMPLED_AFTER_EXEC
						      : PROCESS_SAMPLED,
		.is_jvm = image_jvm(tracked->image) != NULL,
		.is_traced = tracked->is_traced,
		.jvm = tracked->offsets,
	};
	int rc = tracked->exited ? 0 : capture_configure(tracker->capture, tracked->pid, &config);

	tracked->is_configured =
		config.sampling != PROCESS_SAMPLED || config.is_jvm || config.is_traced;
	tracked->configuring_failed = rc < 0;
	if (rc < 0 && !tracker->has_said_map_is_full)
		log_warning("BPF has no room for process %u (%s): it is sampled wholly once others "
			    "have ended",
			    tracked->pid, strerror(-rc));
	tracker->has_said_map_is_full |= rc < 0;
	return rc;
}

static struct tracked_process *add(struct tracker *tracker, struct process *process,
				   uint64_t born_by)
{
	struct tracked_process *tracked = xnew(struct tracked_process);
	struct table_slot *slot = table_insert(&tracker->processes, process_pid(process));

	tracked->image = image_new(process, &tracker->options.image);
	tracked->pid = process_pid(process);
	tracked->serial = ++tracker->last_serial;
	tracked->born_by = born_by;
	tracked->references = 1;
	if (slot->pointer) {
		mark_exited(slot->pointer);
		tracked_release(slot->pointer);
	}
	return slot->pointer = tracked;
}

struct tracked_process *tracker_add(struct tracker *tracker, struct process *process)
{
	return add(tracker, process, monotonic_ns());
}

/* Puts the image @process in the place of @old. */
static struct tracked_process *
add_after_exec(struct tracker *tracker, const struct tracked_process *old, struct process *process)
{
	/* BPF resets its entry too, unless the kernel skips that, or we have written it since. */
	bool is_stale = old->is_configured || old->configuring_failed;
	uint64_t left_out_until = old->left_out ? monotonic_ns() : old->left_out_until;
	struct tracked_process *tracked = add(tracker, process, old->born_by);

	tracked->left_out_until = left_out_until;
	if (is_stale)
		tracker_configure(tracker, tracked);
	return tracked;
}

struct tracked_process *tracker_open(struct tracker *tracker, uint32_t pid)
{
	struct tracked_process *tracked = tracker_find(tracker, pid);
	struct process *process;
	struct error ignored;

	if (tracked || process_open((pid_t)pid, &process, &ignored) < 0)
		return tracked;
	return tracker_add(tracker, process);
}

static size_t read_nothing(struct memory *memory, uint64_t address, void *out, size_t size)
{
	(void)memory, (void)address, (void)out, (void)size;
	return 0;
}

static void free_nothing(struct memory *memory)
{
	(void)memory;
}

static struct process *stand_in(uint32_t pid, const char *name)
{
	static struct memory nothing = { read_nothing, free_nothing };

	return process_new(host_arch(), (pid_t)pid, name, &nothing, "/");
}

/* A kernel thread has no image, and a process may be gone before we first hear of it. */
static struct process *open_or_stand_in(uint32_t pid, const char *name)
{
	struct process *process;
	struct error ignored;

	return process_open((pid_t)pid, &process, &ignored) == 0 ? process : stand_in(pid, name);
}

struct tracked_process *tracker_for_sample(struct tracker *tracker, const struct sample *sample)
{
	struct tracked_process *tracked = tracker_find(tracker, sample->pid);

	if (!tracked || sample->process_start > tracked->born_by ||
	    (tracked->start && tracked->start != sample->process_start))
		tracked = add(tracker, open_or_stand_in(sample->pid, sample->comm),
			      sample->process_start);
	tracked->start = sample->process_start;
	return tracked;
}

void tracker_fork(struct tracker *tracker, uint32_t parent_pid, uint32_t child, uint64_t time)
{
	struct tracked_process *parent = tracker_find(tracker, parent_pid),
			       *known = tracker_find(tracker, child);

	if (known && known->awaits_fork && !known->exited) {
		known->awaits_fork = false;
		return;
	}
	if (!parent)
		parent = add(tracker, open_or_stand_in(parent_pid, "?"), time);
	add(tracker, process_forked(image_process(parent->image), (pid_t)child), time);
}

/*
 * The kernel skips a BPF program while another thread is preempted in it, and BPF's map can be
 * full. Perf tells of every fork all the same, just before BPF would.
 */
static void follow_perf_fork(struct tracker *tracker, const struct image_event *fork)
{
	struct tracked_process *parent = tracker_find(tracker, fork->parent),
			       *predecessor = tracker_find(tracker, fork->pid);

	if (predecessor && predecessor->born_by >= fork->time)
		return;
	mark_exited(predecessor);
	if (!tracker->options.follows_forks || !parent || parent->exited)
		return;
	struct tracked_process *child =
		add(tracker, process_forked(image_process(parent->image), (pid_t)fork->pid),
		    fork->time);

	child->awaits_fork = true;
	if (!capture_has_heard_of(tracker->capture, fork->pid, fork->time))
		tracker_configure(tracker, child);
}

static void watch(struct tracker *tracker, struct tracked_process *tracked)
{
	vec_for_each(other, &tracker->starting) {
		if (*other == tracked)
			return;
	}
	tracked_hold(tracked);
	vec_push(&tracker->starting, tracked);
}

/* Finds a JVM that entered the scope after its fork. Under alloc or lock it sends no sample until
 * it has been read. */
static void meet_newcomer(struct tracker *tracker, uint32_t pid)
{
	struct tracked_process *tracked = tracker_open(tracker, pid);

	if (tracked && image_jvm_state(tracked->image) != JVM_NONE)
		watch(tracker, tracked);
}

/* Perf misses an exec on a CPU that has just come online, or while its buffer is full. */
void tracker_exec_ended(struct tracker *tracker, uint32_t pid)
{
	struct tracked_process *tracked = tracker_find(tracker, pid);

	if (!tracked)
		meet_newcomer(tracker, pid);
	else if (tracked->in_exec)
		tracked->in_exec = false;
	else if (!tracked->exited)
		add_after_exec(tracker, tracked, open_or_stand_in(pid, "?"));
}

void tracker_exit(struct tracker *tracker, uint32_t pid)
{
	struct tracked_process *tracked = tracker_find(tracker, pid);

	mark_exited(tracked);
	/* Most short-lived processes are never sampled, and their descriptors add up. */
	if (tracked && !tracked->start && !tracked->wanted) {
		table_remove(&tracker->processes, pid);
		tracked_release(tracked);
	}
}

static void catch_up(struct tracker *tracker)
{
	uint64_t now = monotonic_ns();

	if (!tracker->missed_image_events ||
	    allowance_is_spent(&tracker->catching_up, CATCHING_UP_TERMS, now))
		return;
	uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	tracker_for_each(tracked, tracker)
		image_refresh_mappings(tracked->image);
	tracker->missed_image_events = false;
	allowance_spend(&tracker->catching_up, CATCHING_UP_TERMS, now,
			clock_ns(CLOCK_THREAD_CPUTIME_ID) - before);
}

void tracker_image_event(struct tracker *tracker, const struct image_event *event)
{
	if (event->type == IMAGE_EVENTS_LOST) {
		tracker->missed_image_events = true;
		catch_up(tracker);
		return;
	}
	if (event->type == IMAGE_FORK) {
		follow_perf_fork(tracker, event);
		return;
	}
	struct tracked_process *tracked = tracker_find(tracker, event->pid);
	if (!tracked || tracked->exited)
		return;
	if (event->type == IMAGE_EXEC) {
		add_after_exec(tracker, tracked,
			       process_execed(image_process(tracked->image), event->name))
			->in_exec = true;
		return;
	}
	enum jvm_state before = image_jvm_state(tracked->image);
	image_add_mapping(tracked->image, &event->mapping);
	if (image_jvm_state(tracked->image) == before || tracked->left_out)
		return;
	/* A child that was moved out before it became a JVM must get no uprobe, and no write. */
	if (tracker->options.cgroup && !cgroup_holds(tracker->options.cgroup, (pid_t)tracked->pid))
		tracker_exit(tracker, tracked->pid);
	else
		watch(tracker, tracked);
}

static void leave_out(struct tracker *tracker, struct tracked_process *tracked)
{
	tracked->left_out = tracker->has_left_out = true;
	tracker_configure(tracker, tracked);
}

/* BPF notes a process's cgroups as it exits. Reading /proc first leaves no gap between the two. */
static char *find_cgroups(const struct tracker *tracker, const struct tracked_process *tracked)
{
	char text[CGROUP_TEXT_SIZE];
	bool exists = cgroup_read_paths((pid_t)tracked->pid, text, sizeof(text));

	if (exists && !tracked->start)
		return xstrdup(text);
	return capture_last_cgroups(tracker->capture, tracked->pid, tracked->start)
		       ?: xstrdup(text);
}

bool tracker_describe(struct tracker *tracker, struct tracked_process *tracked)
{
	if (tracked->left_out || tracked->labels.count)
		return !tracked->left_out;

	struct frames *frames = image_frames(tracked->image);
	struct process *process = image_process(tracked->image);
	struct label labels[RECORDER_MAX_PROCESS_LABELS];
	cleanup(freep) char *cgroups =
		tracker->options.describe ? find_cgroups(tracker, tracked) : NULL;
	int count = cgroups ? tracker->options.describe(tracker->options.describe_context, process,
							cgroups, frames, labels)
			    : 0;

	if (count < 0) {
		leave_out(tracker, tracked);
		return false;
	}
	vec_append(&tracked->labels, labels, count);
	vec_push(&tracked->labels, number_label(frames, LABEL_PID, tracked->pid));
	vec_push(&tracked->labels, text_label(frames, LABEL_PROCESS, process_name(process)));
	return true;
}

bool tracker_is_in_scope(const struct tracker *tracker, struct tracked_process *tracked)
{
	char text[CGROUP_TEXT_SIZE];

	if (!tracker->options.cgroup)
		return true;
	if (!cgroup_read_paths((pid_t)tracked->pid, text, sizeof(text)))
		return !tracked->is_outside;
	uint64_t hash = XXH3_64bits(text, strlen(text));

	/* The tree can be large, so it is searched only after a move. */
	if (hash != tracked->cgroups_hash)
		tracked->is_outside = !cgroup_holds(tracker->options.cgroup, (pid_t)tracked->pid);
	tracked->cgroups_hash = hash;
	return !tracked->is_outside;
}

struct observed_process tracker_other_processes(struct tracker *tracker)
{
	const struct tracker_options *options = &tracker->options;

	if (tracker->others.frames)
		return tracker->others;
	cleanup(process_freep) struct process *others = stand_in(INT32_MAX, "other processes");
	struct frames *frames = frames_new();
	int count = options->describe ? options->describe(options->describe_context, others, "",
							  frames, tracker->labels_of_others)
				      : 0;

	tracker->others =
		(struct observed_process){ frames, tracker->labels_of_others, MAX(count, 0) };
	return tracker->others;
}

void tracker_find_requests(struct tracker *tracker, struct tracked_process *tracked, bool is_urgent)
{
	const struct request_offsets *offsets =
		tracked->exited ? NULL : image_find_requests(tracked->image, is_urgent);

	if (!offsets)
		return;
	int rc = capture_trace(tracker->capture, tracked->pid, offsets);

	if (rc < 0) {
		log_warning("BPF has no room for the requests of process %u (%s): its samples lack "
			    "their trace ids",
			    tracked->pid, strerror(-rc));
	} else if (!tracked->is_traced) {
		tracked->is_traced = true;
		tracker_configure(tracker, tracked);
	}
}

int tracker_advance(struct tracker *tracker, struct tracked_process *tracked, struct error *err)
{
	struct image *image = tracked->image;
	bool had_jvm = image_jvm(image);
	int rc = image_advance(image, err);

	tracked->wanted = true;
	if (image_is_starting(image))
		watch(tracker, tracked);
	if (!image_jvm(image))
		return rc;
	if (!had_jvm && tracker->jvms++ == 0)
		snprintf(tracker->first_jvm, sizeof(tracker->first_jvm), "%s",
			 image_jvm(image)->release);
	if (!tracked->exited &&
	    memcmp(&tracked->offsets, &image_jvm(image)->offsets, sizeof(tracked->offsets)) != 0) {
		tracked->offsets = image_jvm(image)->offsets;
		tracker_configure(tracker, tracked);
	}
	return rc;
}

bool tracker_prepare(struct tracker *tracker, struct tracked_process *tracked)
{
	struct error err;

	if (!tracker_describe(tracker, tracked))
		return false;
	if ((!tracked->wanted || image_is_starting(tracked->image)) &&
	    tracker_advance(tracker, tracked, &err) < 0)
		log_warning("%s", err.message);
	tracker_find_requests(tracker, tracked, false);
	return true;
}

bool tracker_advance_all(struct tracker *tracker)
{
	bool starting = false;
	size_t kept = 0;

	for (size_t i = 0; i < tracker->starting.count; i++) {
		struct tracked_process *tracked = tracker->starting.items[i];
		struct error err;

		if (!tracked->exited && tracker_describe(tracker, tracked) &&
		    tracker_advance(tracker, tracked, &err) < 0)
			log_warning("%s", err.message);
		if (tracked->exited || tracked->left_out || !image_is_starting(tracked->image)) {
			tracked_release(tracked);
			continue;
		}
		starting |= monotonic_ns() - image_libjvm_time(tracked->image) < JVM_START_NS;
		tracker->starting.items[kept++] = tracked;
	}
	tracker->starting.count = kept;
	return starting;
}

void tracker_evict(struct tracker *tracker)
{
	size_t total = 0;

	tracker_for_each(tracked, tracker) {
		image_drop_files(tracked->image);
		total += image_memory(tracked->image);
	}
	tracker_for_each(tracked, tracker) {
		if (image_memory(tracked->image) >= total / tracker->processes.count)
			image_evict(tracked->image);
	}
}

size_t tracker_compact_frames(struct tracker *tracker)
{
	size_t count = 0;

	tracker_for_each(tracked, tracker)
		count += tracked_compact_frames(tracked);
	return count;
}

void tracker_upkeep(struct tracker *tracker, uint64_t idle_since)
{
	uint64_t now = monotonic_ns();
	VEC(struct tracked_process *) gone = { 0 };

	catch_up(tracker);
	tracker_for_each(tracked, tracker) {
		image_trim(tracked->image);
		tracked_forget_threads(tracked, idle_since);
		if (tracked->exited) {
			if (now - tracked->exited > LINGER_NS)
				vec_push(&gone, tracked);
		} else if (kill((pid_t)tracked->pid, 0) < 0 && errno == ESRCH) {
			/* The record of its exit was skipped or lost, or it had left the cgroup. */
			mark_exited(tracked);
			capture_forget(tracker->capture, tracked->pid);
		} else if (tracked->configuring_failed) {
			tracker_configure(tracker, tracked);
		}
		/* Its first sample of a rare event must find BPF ready. */
		if (tracked->wanted && !tracked->left_out &&
		    (image_jvm(tracked->image) || tracked->is_traced))
			tracker_find_requests(tracker, tracked, false);
	}
	vec_for_each(tracked, &gone) {
		table_remove(&tracker->processes, (*tracked)->pid);
		tracked_release(*tracked);
	}
	vec_free(&gone);
}
