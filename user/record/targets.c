#include "record/targets.h"

#include <stdio.h>

#include "base/log.h"
#include "record/preload.h"
#include "target/cgroup.h"
#include "target/jvm_list.h"

/* A JVM that we meet only through a sample is sampled without its epoch until we have read it. */
static void open_running_jvms(const struct recorder_options *options, struct tracker *tracker)
{
	jvm_list jvms = jvm_list_find_unnamed();

	vec_for_each(jvm, &jvms) {
		struct process *process;
		struct error ignored;

		if ((options->all || cgroup_holds(options->cgroup, jvm->pid)) &&
		    process_open(jvm->pid, &process, &ignored) == 0)
			image_load_files(tracker_add(tracker, process)->image);
	}
	vec_free(&jvms);
}

int targets_open(const struct recorder_options *options, struct tracker *tracker, struct error *err)
{
	if (options->all || options->cgroup)
		open_running_jvms(options, tracker);
	for (size_t i = 0; i < options->pid_count; i++) {
		struct process *process;
		int rc = process_open(options->pids[i], &process, err);

		if (rc < 0)
			return rc;
		struct tracked_process *tracked = tracker_add(tracker, process);

		tracked->before_command = options->launched;
		if (!options->launched)
			image_load_files(tracked->image);
	}
	return 0;
}

static int read_target(const struct recorder_options *options, struct tracker *tracker,
		       struct tracked_process *tracked, struct error *err)
{
	/* It may have mapped more before perf began to tell us. */
	image_refresh_mappings(tracked->image);
	if (!tracker_describe(tracker, tracked))
		return 0;
	int rc = tracker_advance(tracker, tracked, err);

	tracker_find_requests(tracker, tracked, true);
	if (rc == 0 && options->pid_count == 1 && events_have(&options->events, EVENT_LOCK) &&
	    image_jvm_state(tracked->image) == JVM_NONE)
		return error_set(err, -ENOEXEC,
				 "process %d is not a JVM, which -e lock needs: use -e offcpu "
				 "for native locks",
				 options->pids[0]);
	return rc;
}

int targets_configure(const struct recorder_options *options, struct tracker *tracker,
		      struct native_files *files, struct error *err)
{
	for (size_t i = 0; i < options->pid_count; i++) {
		int rc = tracker_configure(tracker, tracker_find(tracker, options->pids[i]));

		if (rc < 0)
			return error_set(err, rc, "cannot sample process %d: %m", options->pids[i]);
	}
	if (options->launched && options->exact_inlining)
		preload_libjvm(files, options->command);
	if (options->launched)
		return 0;
	native_files_wait(files, LOAD_WAIT_NS);
	tracker_for_each(tracked, tracker) {
		int rc = read_target(options, tracker, tracked, err);

		if (rc < 0 && options->pid_count)
			return rc;
		if (rc < 0)
			log_warning("%s", err->message);
	}
	return 0;
}

char *targets_name(const struct recorder_options *options, const struct tracker *tracker)
{
	char name[JVM_MAIN_SIZE];

	if (options->all)
		return xstrdup("all processes");
	if (options->cgroup)
		return xasprintf("cgroup %s", options->cgroup);
	if (options->pid_count > 1)
		return xasprintf("%zu processes", options->pid_count);
	const struct tracked_process *tracked = tracker_find(tracker, options->pids[0]);

	if (!tracked || (options->launched && !tracked->start))
		return NULL;
	/* Any other program may have rewritten its first argument to show secrets. */
	snprintf(name, sizeof(name), "%s", process_name(image_process(tracked->image)));
	if (strcmp(name, "java") == 0)
		jvm_main_name(options->pids[0], name);
	return xasprintf("%s (pid %d)", name, options->pids[0]);
}
