#include "record/recorder.h"

#include <malloc.h>
#include <poll.h>
#include <sys/syscall.h>

#include "capture/kernel_faults.h"
#include "record/code_keeper.h"
#include "record/drain.h"
#include "record/events/probes.h"
#include "record/events/source.h"
#include "record/jmh_gate.h"
#include "record/pace.h"
#include "record/targets.h"

#define UPKEEP_NS NS_PER_SECOND
#define IDLE_NS (10 * NS_PER_SECOND)

struct recorder {
	struct recording *recording;
	VEC(int) listed; /* a pidfd for each listed process that still runs */
	char *target_name;
	uint64_t next_upkeep, next_forgetting;
	uint64_t window_start_unix;
	struct recorder_stats before_window;
	bool must_evict;
};

int recorder_check(const struct recorder_options *options, struct error *err)
{
	int rc = kernel_check(options->allow_unsafe_kernel, options->frequency, err);

	if (rc == 0 && !options->allow_unsafe_kernel)
		rc = kernel_check_events(&options->events, err);
	for (size_t i = 0; rc == 0 && i < options->pid_count; i++) {
		cleanup(process_freep) struct process *process = NULL;

		rc = process_open(options->pids[i], &process, err);
	}
	return rc;
}

int recorder_new(const struct recorder_options *options, struct recorder **out, struct error *err)
{
	cleanup(recorder_freep) struct recorder *recorder = xnew(struct recorder);
	int rc = recording_new(options, &recorder->recording, err);

	if (rc < 0)
		return rc;
	for (size_t i = 0; i < options->pid_count; i++) {
		int pidfd = (int)syscall(SYS_pidfd_open, options->pids[i], 0);

		/* One that has gone already makes for a short run, as one that goes later does. */
		if (pidfd < 0 && errno != ESRCH)
			return error_set(err, -errno, "cannot follow process %d: %m",
					 options->pids[i]);
		if (pidfd >= 0)
			vec_push(&recorder->listed, pidfd);
	}
	recorder->target_name = targets_name(options, recorder->recording->tracker);
	*out = take(recorder);
	return 0;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	recording_free(recorder->recording);
	vec_for_each(pidfd, &recorder->listed)
		close(*pidfd);
	vec_free(&recorder->listed);
	free(recorder->target_name);
	free(recorder);
}

static uint64_t unix_time_of(uint64_t monotonic)
{
	return clock_ns(CLOCK_REALTIME) - (monotonic_ns() - monotonic);
}

void recorder_start(struct recorder *recorder)
{
	recording_start(recorder->recording);
	recorder->window_start_unix = unix_time_of(recorder->recording->started);
	recorder->next_upkeep = recorder->recording->started + UPKEEP_NS;
}

static void upkeep(struct recorder *recorder, uint64_t now)
{
	struct recording *recording = recorder->recording;

	recorder->next_upkeep = now + UPKEEP_NS;
	capture_rescan_cpus(recording->capture);
	tracker_upkeep(recording->tracker, now - MIN(now, IDLE_NS));
	if (now >= recorder->next_forgetting) {
		aggregate_forget_idle(recording->aggregate);
		recorder->next_forgetting = now + IDLE_NS / 2;
	}
}

/* Sleeps for at most @duration, and tells whether @wake_fd is readable. */
static bool wait_for_work(struct recorder *recorder, uint64_t duration, int wake_fd)
{
	struct pollfd waits[] = {
		{ .fd = wake_fd, .events = POLLIN },
		{ .fd = capture_wake_fd(recorder->recording->capture), .events = POLLIN },
		{ .fd = recorder->listed.count ? recorder->listed.items[recorder->listed.count - 1]
					       : -1,
		  .events = POLLIN },
	};
	const struct timespec timeout = timespec_of(duration);

	ppoll(waits, ARRAY_SIZE(waits), &timeout, NULL);
	if (waits[2].revents)
		close(recorder->listed.items[--recorder->listed.count]);
	return waits[0].revents;
}

/* Returns the time by which they want to be updated again. */
static uint64_t update_sources(struct recording *recording)
{
	uint64_t next = UINT64_MAX;

	vec_for_each(source, &recording->sources) {
		uint64_t wanted =
			(*source)->type->update ? (*source)->type->update(*source) : UINT64_MAX;

		next = MIN(next, wanted);
	}
	return next;
}

bool recorder_run(struct recorder *recorder, uint64_t deadline, int wake_fd)
{
	struct recording *recording = recorder->recording;

	for (bool woken = false;;) {
		drain(recording);
		bool is_jvm_starting = tracker_advance_all(recording->tracker);
		uint64_t wake = update_sources(recording), now = monotonic_ns();

		if (now >= recorder->next_upkeep)
			upkeep(recorder, now);
		if (!recorder->target_name)
			recorder->target_name =
				targets_name(&recording->options, recording->tracker);
		if (recording->options.pid_count && !recorder->listed.count)
			return false;
		if (woken || now >= deadline)
			return true;
		uint64_t interval =
			is_jvm_starting ? PACE_FASTEST_NS : pace_interval(recording, now);
		uint64_t next_variation = capture_vary_timers(recording->capture);

		wake = MIN(MIN(wake, now + interval), MIN(deadline, next_variation));
		woken = wait_for_work(recorder, wake - MIN(wake, now), wake_fd);
	}
}

void recorder_stop(struct recorder *recorder)
{
	recording_stop(recorder->recording);
}

bool recorder_jmh_has_ended(struct recorder *recorder)
{
	return recorder->recording->jmh_gate && !jmh_gate_listen(recorder->recording->jmh_gate);
}

int recorder_check_jmh(const struct recorder *recorder, struct error *err)
{
	const struct jmh_gate *gate = recorder->recording->jmh_gate;

	return gate ? jmh_gate_check(gate, err) : 0;
}

int recorder_check_probed(const struct recorder *recorder, struct error *err)
{
	const struct probes *probes = recorder->recording->probes;

	return probes ? probes_check_found(probes, err) : 0;
}

/* The queued records that are sure to become a sample each. */
static uint64_t waiting_samples(const struct recording *recording)
{
	size_t count;
	struct queued_sample *const *waiting = walk_queue_waiting(recording->queue, &count);
	uint64_t sure = 0;

	/* A wait may come to no sample, and a process in an exec may yet be left out. */
	for (size_t i = 0; i < count; i++)
		sure += waiting[i]->sample.event != SOURCE_WAIT &&
			!(waiting[i]->sample.flags & RECORD_IN_EXEC);
	return sure;
}

struct recorder_stats recorder_stats(struct recorder *recorder)
{
	struct recording *recording = recorder->recording;
	const struct tally *tally = &recording->tally;
	const struct capture_counters counters = capture_read_counters(recording->capture);
	const struct skipped_runs skipped = capture_skipped(recording->capture);
	struct recorder_stats stats = tally->stats;

	stats.lost = tally->lost_records + counters.lost;
	stats.taken = stats.samples + stats.lost + waiting_samples(recording);
	/* Once all is drained, a record that was neither counted nor lost shows as one too many. */
	if (recording->stopped)
		stats.taken += counters.taken + tally->listed_records - tally->counted_records -
			       stats.lost;
	stats.unwatched = counters.unwatched;
	stats.skipped_hits = skipped.hits;
	stats.skipped_lifetimes = skipped.lifetimes;
	for (enum record_source source = 0; source < SOURCE_COUNT; source++)
		stats.thinning = MAX(stats.thinning, capture_thinning(recording->capture, source));
	stats.jvms = tracker_jvm_count(recording->tracker);
	tell_sources(recording, add_stats, &stats);
	/* Counters cannot be cut to the time that JMH measured. */
	if (recording->jmh_gate)
		memset(stats.totals, 0, sizeof(stats.totals));
	return stats;
}

static struct recorder_stats fill_info(struct recorder *recorder, uint64_t end)
{
	const struct recording *recording = recorder->recording;
	const struct recorder_stats stats = recorder_stats(recorder),
				    *before = &recorder->before_window;
	struct profile *profile = aggregate_profile(recording->aggregate);
	struct frames *frames = profile_frames(profile);
	cleanup(freep) char *jvm = xasprintf("HotSpot %s", tracker_first_jvm(recording->tracker));

	*profile_info(profile) = (struct profile_info){
		.start_unix_ns = recorder->window_start_unix,
		.duration_ns = end - recording->window_start,
		.target = frames_intern_string(frames, recorder->target_name),
		.jvm = stats.jvms == 1 ? frames_intern_string(frames, jvm) : 0,
		.several_processes =
			recording->options.pid_count != 1 || recording->tally.several_processes,
		.samples = stats.samples - before->samples,
		.complete = stats.ends[WALK_COMPLETE] - before->ends[WALK_COMPLETE],
		.lost = stats.lost - before->lost,
		.approximate = stats.approximate - before->approximate,
		.compiled = stats.compiled - before->compiled,
		.exact = stats.exact - before->exact,
	};
	return stats;
}

/* Between two windows no source holds a frame of an image, so its frames may be renumbered. */
static void shed_memory(struct recorder *recorder)
{
	struct recording *recording = recorder->recording;

	if (recorder->must_evict)
		tracker_evict(recording->tracker);
	recording->tally.stats.renewals += tracker_compact_frames(recording->tracker);
	if (recorder->must_evict) {
		native_files_drop_unused(recording->files);
		malloc_trim(0);
	}
	recorder->must_evict = false;
}

struct profile *recorder_final_profile(struct recorder *recorder)
{
	const struct recording *recording = recorder->recording;
	struct profile *profile = aggregate_profile(recording->aggregate);

	aggregate_settle(recording->aggregate);
	fill_info(recorder, recording->stopped);
	if (recording->jmh_gate)
		jmh_gate_recount(recording->jmh_gate, profile_info(profile));
	if (recording->code_keeper)
		code_keeper_fill(recording->code_keeper, profile);
	/* Writing takes memory, and no walk will need the caches again. */
	recorder->must_evict = true;
	shed_memory(recorder);
	return profile;
}

struct profile *recorder_take_window(struct recorder *recorder)
{
	struct recording *recording = recorder->recording;

	/* A waiting sample holds on to its image and that image's files. */
	if (recorder->must_evict)
		walk_queue_finish(recording->queue, 0);
	uint64_t end = recording->stopped ?: recording_end_window(recording);

	recorder->before_window = fill_info(recorder, end);
	struct profile *window = aggregate_take(recording->aggregate);

	recording_begin_window(recording, end);
	recorder->window_start_unix = unix_time_of(end);
	shed_memory(recorder);
	return window;
}

void recorder_slow_down(struct recorder *recorder, unsigned int halvings)
{
	struct recording *recording = recorder->recording;

	recording->halvings = halvings;
	recording->most_halvings = MAX(recording->most_halvings, halvings);
	capture_slow_down(recording->capture, halvings);
}

size_t recorder_memory_to_end_window(const struct recorder *recorder)
{
	return recording_memory_to_end_window(recorder->recording);
}

void recorder_evict_with_window(struct recorder *recorder)
{
	recorder->must_evict = true;
}
