/* The profiling command: check everything, sample, write, and say how it went. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/terminal.h"
#include "cli/command.h"
#include "cli/event_options.h"
#include "cli/interrupts.h"
#include "cli/label_notes.h"
#include "cli/launch.h"
#include "cli/pattern_hints.h"
#include "cli/recompile.h"
#include "cli/record_arguments.h"
#include "cli/record_outputs.h"
#include "cli/run_result.h"
#include "record/needs.h"
#include "target/cpu_quota.h"
#include "target/jvm_list.h"

#define STATUS_INTERVAL_NS (250 * NS_PER_MS)

struct run {
	struct record_arguments arguments;
	struct record_outputs outputs;
	struct launch launch;
	struct interrupts *interrupts;
	struct recorder *recorder;
	struct recorder_options labelling; /* only its hook is set */
	bool left_processes_out;
	struct run_result result;
	char executable[PATH_MAX]; /* empty unless there is one target */
	struct cpu_quota quota; /* likewise */
	uint64_t program_start;
	uint64_t sampling_start;
};

static void run_close(struct run *run)
{
	recorder_free(run->recorder);
	cpu_quota_free(&run->quota);
	interrupts_free(run->interrupts);
	if (run->launch.pid)
		launch_finish(&run->launch);
	record_outputs_free(&run->outputs);
	record_arguments_free(&run->arguments);
}

static int choose_target(struct run *run, struct error *err)
{
	struct recorder_options *options = &run->arguments.target.recorder;
	int rc = target_options_resolve(&run->arguments.target, err);

	if (rc < 0 || !run->arguments.command)
		return rc;
	options->pids = &run->launch.pid;
	options->pid_count = 1;
	options->launched = true;
	options->command = run->arguments.command[0];
	return launch_hold(run->arguments.command, &run->launch, err);
}

static char *describe_target(const struct run *run)
{
	const struct recorder_options *options = &run->arguments.target.recorder;
	char name[JVM_MAIN_SIZE];

	if (options->all)
		return xstrdup("every process");
	if (options->cgroup)
		return xasprintf("cgroup %s", options->cgroup);
	if (options->pid_count > 1)
		return xasprintf("%zu processes", options->pid_count);
	if (options->launched || !jvm_main_name(options->pids[0], name))
		snprintf(name, sizeof(name), "%s", run->launch.program ?: "a process");
	return xasprintf("%s (pid %d)", name, options->pids[0]);
}

static void announce(const struct run *run)
{
	cleanup(freep) char *target = describe_target(run);
	cleanup(freep) char *manner = event_options_describe(
		&run->arguments.target.recorder.events, run->arguments.target.recorder.frequency);

	if (run->arguments.duration_ns)
		log_info("profiling %s %s for %g s", target, manner,
			 (double)run->arguments.duration_ns / NS_PER_SECOND);
	else
		log_info("profiling %s %s until %s", target, manner,
			 run->launch.pid ? "it ends" : "Ctrl-C");
}

/* Notes what the labeler leaves out, which may explain an empty profile. */
static int label_process(void *context, struct process *process, const char *cgroups,
			 struct frames *frames, struct label *labels)
{
	struct run *run = context;
	int count = run->labelling.describe(run->labelling.describe_context, process, cgroups,
					    frames, labels);

	run->left_processes_out |= count < 0;
	return count;
}

static bool writes_files(const struct record_arguments *arguments)
{
	return view_arguments_write_files(&arguments->view) ||
	       (arguments->stats_path && strcmp(arguments->stats_path, "-") != 0);
}

/* No JVM is changed for a run that the kernel would refuse. A command is exact from its start. */
static int recompile_if_asked(const struct run *run, struct error *err)
{
	const struct record_arguments *arguments = &run->arguments;
	const struct recorder_options *options = &arguments->target.recorder;

	if (!arguments->recompile || options->launched)
		return 0;
	return recorder_check(options, err)
		       ?: recompile_jvm(options->pids[0], &options->events,
					arguments->recompile_timeout_ns
						?: DEFAULT_RECOMPILE_TIMEOUT_NS,
					err);
}

static int start(struct run *run, struct error *err)
{
	struct recorder_options *options = &run->arguments.target.recorder;

	labeler_install(run->arguments.labeler, &run->labelling);
	options->describe = label_process;
	options->describe_context = run;
	options->host = run->labelling.host;
	privileges_plan(recorder_needs(options) |
			(writes_files(&run->arguments) ? NEEDS_OF_FILES : 0));

	int rc = interrupts_new(run->launch.pid, &run->interrupts, err);

	if (rc == 0)
		rc = recorder_check(options, err) ?: recorder_new(options, &run->recorder, err);
	if (rc == 0)
		recorder_start(run->recorder);
	run->sampling_start = monotonic_ns();
	if (rc == 0 && run->launch.pid)
		rc = launch_release(&run->launch, err);
	if (rc == 0)
		announce(run);
	return rc;
}

static void show_progress(const struct run *run)
{
	struct recorder_stats stats = recorder_stats(run->recorder);
	uint64_t elapsed = (monotonic_ns() - run->sampling_start) / NS_PER_SECOND;
	char total[32] = "", quality[64] = "", line[200];

	if (run->arguments.duration_ns)
		snprintf(total, sizeof(total), " of %g",
			 (double)run->arguments.duration_ns / NS_PER_SECOND);
	if (stats.samples)
		snprintf(quality, sizeof(quality), ", %.1f%% complete, %" PRIu64 " lost",
			 run_result_percent(stats.ends[WALK_COMPLETE], stats.samples), stats.lost);
	snprintf(line, sizeof(line),
		 "  %" PRIu64 "%s s: %" PRIu64 " samples%s (Ctrl-C saves and ends)", elapsed, total,
		 stats.samples, quality);
	terminal_show_status(line);
}

/* Asked again and again, since a script may exec the program, and that may be gone at the end. */
static void look_at_target(struct run *run)
{
	const struct recorder_options *options = &run->arguments.target.recorder;

	if (options->pid_count != 1)
		return;

	cleanup(freep) char *link = xasprintf("/proc/%d/exe", options->pids[0]);
	ssize_t length = readlink(link, run->executable, sizeof(run->executable) - 1);

	if (length > 0)
		run->executable[length] = '\0';
	cpu_quota_look(&run->quota, options->pids[0]);
}

static enum run_end sample(struct run *run)
{
	uint64_t duration = run->arguments.duration_ns;
	uint64_t deadline = duration ? run->sampling_start + duration : UINT64_MAX;

	look_at_target(run);
	for (;;) {
		uint64_t pause = MIN(deadline, monotonic_ns() + STATUS_INTERVAL_NS);
		bool alive = recorder_run(run->recorder, pause, interrupts_fd(run->interrupts));

		if (alive)
			look_at_target(run);
		if (interrupts_signalled(run->interrupts))
			return RUN_INTERRUPTED;
		if (!alive || (run->launch.pid && launch_ended(&run->launch, false)))
			return RUN_TARGET_ENDED;
		if (monotonic_ns() >= deadline || recorder_jmh_has_ended(run->recorder))
			return RUN_TIME_UP;
		/* A command has the terminal to itself, so there is no progress line then. */
		if (!run->launch.pid)
			show_progress(run);
	}
}

static void stop(struct run *run, enum run_end end)
{
	const struct recorder_options *options = &run->arguments.target.recorder;
	uint64_t duration = monotonic_ns() - run->sampling_start;

	recorder_stop(run->recorder);
	terminal_clear_status();
	if (end == RUN_TARGET_ENDED && !run->launch.pid)
		log_info("the target ended after %.1f s", (double)duration / NS_PER_SECOND);
	run->result = (struct run_result){
		.stats = recorder_stats(run->recorder),
		.end = end,
		.duration_ns = duration,
		.events = &options->events,
		.frequency = options->frequency,
		.asked_for_exact =
			options->exact_inlining && run->arguments.target.exact_inlining_given,
		.can_raise_limit = options->stack_limit < RECORDER_MAX_STACK_LIMIT,
		.left_processes_out = run->left_processes_out,
		.follows_jmh = options->follows_jmh,
	};
}

/* Returns an exit status. */
static int save(struct run *run)
{
	const struct profile *profile = recorder_final_profile(run->recorder);
	const char *stats_path = run->arguments.stats_path;
	const struct quota_periods periods = cpu_quota_periods(&run->quota);
	struct error err;

	profile_info(profile)->executable =
		frames_intern_string(profile_frames(profile), run->executable);
	profile_info(profile)->quota_periods = periods.all;
	profile_info(profile)->throttled_periods = periods.throttled;

	int status = record_outputs_write(&run->outputs, profile);

	run->result.all_filtered_out = record_outputs_hide_everything(&run->outputs, profile);
	for (size_t i = 0; i < run->result.events->count; i++) {
		run->result.weights[i] = profile_sums(profile, i).weight;
		run->result.completeness[i] =
			(struct event_completeness){ run->result.events->items[i].name,
						     profile_completeness(profile, i) };
	}
	pattern_hints_log(profile, &run->arguments.view.options);
	if (label_notes_check_groups(profile, &run->arguments.view.options, &err) < 0)
		log_warning("%s", err.message);
	if (recorder_check_probed(run->recorder, &err) < 0 ||
	    recorder_check_jmh(run->recorder, &err) < 0) {
		log_error("%s", err.message);
		status = STATUS_FAILURE;
	}
	run_result_measure_cost(&run->result, run->program_start);
	if (stats_path && run_result_write_stats(&run->result, stats_path, &err) < 0) {
		log_error("%s", err.message);
		status = STATUS_FAILURE;
	}
	return status;
}

/* Waits for the command, once the profile is written. Returns the command's status. */
static int await_command(struct run *run)
{
	recorder_free(take(run->recorder));
	if (run->result.end != RUN_TARGET_ENDED && !launch_ended(&run->launch, false))
		log_info("sampling is over; waiting for pid %d to end", run->launch.pid);
	launch_ended(&run->launch, true);
	interrupts_free(take(run->interrupts));

	int status = launch_finish(&run->launch);

	if (status != STATUS_OK)
		log_info("the command ended with status %d", status);
	return status;
}

static int fail(const struct error *err)
{
	log_error("%s", err->message);
	return STATUS_FAILURE;
}

int record_command(int argc, char **argv)
{
	cleanup(run_close) struct run run = { .program_start = monotonic_ns() };
	struct error err;

	record_arguments_parse(&run.arguments, argc, argv);
	if (choose_target(&run, &err) < 0)
		return fail(&err);
	int status = record_outputs_prepare(&run.outputs, &run.arguments);

	if (status != STATUS_OK)
		return status;
	if (recompile_if_asked(&run, &err) < 0 || start(&run, &err) < 0)
		return fail(&err);
	stop(&run, sample(&run));
	status = save(&run);

	int command_status = run.launch.pid ? await_command(&run) : STATUS_OK;

	run_result_log_notes(&run.result);
	run_result_log_trust(&run.result);
	return command_status ?: status;
}
