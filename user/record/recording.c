#include "record/recording.h"

#include "base/clock.h"
#include "base/privileges.h"
#include "capture/ring.h"
#include "native/kernel_symbols.h"
#include "profile/history.h"
#include "record/code_keeper.h"
#include "record/drain.h"
#include "record/events/sources.h"
#include "record/jmh_gate.h"
#include "record/resources.h"
#include "record/targets.h"

static enum scope scope_of(const struct recorder_options *options)
{
	if (options->all)
		return SCOPE_ALL;
	return options->cgroup	   ? SCOPE_CGROUP
	       : options->launched ? SCOPE_DESCENDANTS
				   : SCOPE_LISTED;
}

static int open_capture(struct recording *recording, struct error *err)
{
	const struct recorder_options *options = &recording->options;
	const struct events *events = &options->events;
	const struct capture_options capture = {
		.scope = scope_of(options),
		.cgroup = options->cgroup,
		.listed_count = options->pid_count,
		.events = events,
		.period_ns = recording->period,
		.list_clocks = events_use_clock(events),
		.read_requests = !options->no_traces,
		.watch_pauses = true,
		.stack_limit = options->stack_limit ?: RECORDER_DEFAULT_STACK_LIMIT,
		.ring_size = ring_size_for(options->stack_limit),
		.wake_on_image_events = (options->exact_inlining || events_use_probes(events)) &&
					scope_of(options) != SCOPE_LISTED,
	};

	return capture_open(&capture, &recording->capture, err);
}

static struct tracker *new_tracker(const struct recording *recording)
{
	const struct recorder_options *options = &recording->options;

	return tracker_new(&(struct tracker_options){
		.image = { .files = recording->files,
			   .code_map = options->code_map,
			   .exact_inlining = options->exact_inlining,
			   .infers_hot_only = options->infers_hot_only,
			   .reads_requests = !options->no_traces,
			   .guard_reads = options->pid_count != 1 },
		.describe = options->describe,
		.describe_context = options->describe_context,
		.follows_forks = options->launched,
		.cgroup = options->cgroup,
	});
}

static struct aggregate *new_aggregate(const struct recording *recording)
{
	const struct events *events = &recording->options.events;
	struct profile_event described[MAX_EVENTS];

	for (size_t i = 0; i < events->count; i++)
		described[i] = event_describe(&events->items[i], recording->period);

	struct aggregate *aggregate = aggregate_new(described, events->count);

	aggregate_limit_history(aggregate, recording->options.max_moments ?: HISTORY_MAX_MOMENTS,
				recording->options.keeps_only_requests);
	return aggregate;
}

int recording_new(const struct recorder_options *options, struct recording **out, struct error *err)
{
	int rc = sample_saver_start(&options->saver, err);

	if (rc < 0)
		return rc;
	raise_descriptor_limit();

	cleanup(recording_freep) struct recording *recording = xnew(struct recording);

	recording->options = *options;
	recording->period = NS_PER_SECOND / options->frequency;
	recording->files =
		native_files_new(&(struct native_options){ .lines = options->native_lines });
	recording->kernel_symbols = kernel_symbols_new();
	recording->tracker = new_tracker(recording);
	recording->aggregate = new_aggregate(recording);
	recording->sink = aggregate_sink(recording->aggregate);
	if (options->keeps_code) {
		recording->code_keeper =
			code_keeper_new(&recording->options.events, recording->sink);
		recording->sink = code_keeper_sink(recording->code_keeper);
	}
	if (options->follows_jmh) {
		recording->jmh_gate = jmh_gate_new(STDIN_FILENO, recording->sink);
		recording->sink = jmh_gate_sink(recording->jmh_gate);
	}
	/* Their files load while the kernel verifies our programs. */
	rc = targets_open(options, recording->tracker, err);
	if (rc < 0)
		return rc;
	bool is_raised = priority_raise();

	recording->queue = walk_queue_new(recording);
	if (is_raised)
		priority_stop_inheriting();
	rc = open_capture(recording, err);
	privileges_drop();
	if (rc < 0)
		return rc;
	tracker_use_capture(recording->tracker, recording->capture);
	rc = targets_configure(options, recording->tracker, recording->files, err)
		     ?: event_sources_open(recording, err);
	if (rc == 0)
		*out = take(recording);
	return rc;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	walk_queue_free(recording->queue);
	event_sources_close(recording);
	capture_free(recording->capture);
	tracker_free(recording->tracker);
	jmh_gate_free(recording->jmh_gate);
	code_keeper_free(recording->code_keeper);
	aggregate_free(recording->aggregate);
	kernel_symbols_free(recording->kernel_symbols);
	native_files_free(recording->files);
	table_clear(&recording->virtual_balances, free);
	free(recording);
}

void recording_begin_window(struct recording *recording, uint64_t start)
{
	recording->window_start = start;
	table_clear(&recording->virtual_balances, free);
	recording->most_halvings = recording->halvings;
	aggregate_start_timeline(recording->aggregate, start);
}

void recording_start(struct recording *recording)
{
	recording->started = monotonic_ns();
	recording_begin_window(recording, recording->started);
	tell_sources(recording, before_sampling);
	capture_set_sampling(recording->capture, true);
	tell_sources(recording, after_sampling_starts);
}

static void complete_window(struct recording *recording, uint64_t end)
{
	tell_sources(recording, complete_window, end);
	aggregate_settle(recording->aggregate);
	tell_sources(recording, check_profile);
}

uint64_t recording_end_window(struct recording *recording)
{
	uint64_t end = monotonic_ns();

	tell_sources(recording, before_window_ends, false);
	tell_sources(recording, after_window_ends);
	drain(recording);
	complete_window(recording, end);
	return end;
}

void recording_stop(struct recording *recording)
{
	tell_sources(recording, before_window_ends, true);
	capture_set_sampling(recording->capture, false);
	recording->stopped = monotonic_ns();
	tell_sources(recording, after_window_ends);
	drain(recording);
	walk_queue_finish(recording->queue, LOAD_WAIT_NS);
	complete_window(recording, recording->stopped);
	if (!recording->jmh_gate)
		return;
	jmh_gate_finish(recording->jmh_gate);
	jmh_gate_cut_figures(recording->jmh_gate,
			     profile_history(aggregate_profile(recording->aggregate)),
			     recording->window_start);
}

uint64_t recording_lost(const struct recording *recording)
{
	return recording->tally.lost_records + capture_read_counters(recording->capture).lost;
}

size_t recording_memory_to_end_window(const struct recording *recording)
{
	return 2 * profile_memory(aggregate_profile(recording->aggregate));
}
