#include "cli/record_outputs.h"

#include <time.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/request_notes.h"
#include "format/destination.h"
#include "format/figures_text.h"
#include "format/findings_text.h"
#include "format/output.h"
#include "format/request_table.h"
#include "format/summary.h"

/* The word for the target in the default file names. */
static char *target_tag(const struct recorder_options *target)
{
	if (target->pid_count)
		return xasprintf("%d", target->pids[0]);
	return xstrdup(target->all ? "all" : "cgroup");
}

static void name_default_files(struct record_outputs *outputs)
{
	/* Folded stacks have no requests to ask about later. */
	const char *const extensions[] = { "html", outputs->arguments->lists_requests ? "pb.gz"
										      : "folded" };
	cleanup(freep) char *tag = target_tag(&outputs->arguments->target.recorder);
	time_t now = time(NULL);
	bool in_use = true;

	/* The files of another run that began in the same second must not be replaced. */
	for (; in_use; now++) {
		char stamp[32];

		strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime(&now));
		record_outputs_free(outputs);
		in_use = false;
		for (size_t i = 0; i < ARRAY_SIZE(extensions); i++) {
			outputs->default_paths[i] =
				xasprintf("jprof-%s-%s.%s", tag, stamp, extensions[i]);
			in_use |= access(outputs->default_paths[i], F_OK) == 0;
		}
	}
}

static bool is_stdout(const char *path)
{
	return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0);
}

static void add_defaults(struct record_outputs *outputs, struct record_arguments *arguments)
{
	if (!arguments->command && !arguments->lists_requests && !isatty(STDOUT_FILENO) &&
	    !is_stdout(arguments->stats_path)) {
		vec_push(&arguments->view.outputs, "-");
		return;
	}
	name_default_files(outputs);
	for (size_t i = 0; i < ARRAY_SIZE(outputs->default_paths); i++)
		vec_push(&arguments->view.outputs, outputs->default_paths[i]);
}

/* The formats that hold every event are also those that hold the times of single samples. */
static bool keeps_everything(const struct record_arguments *arguments)
{
	vec_for_each(path, &arguments->view.outputs) {
		struct error unknown;
		const struct output_format *format = output_format_of(*path, &unknown);

		if (!format || format->holds_all_events)
			return true;
	}
	return false;
}

static void warn_of_unseen_events(const struct record_arguments *arguments)
{
	const struct events *events = &arguments->target.recorder.events;

	if (events->count > 1)
		log_warning("this output shows only the first event, %s: add %s to keep the others",
			    events->items[0].name,
			    output_format_list(OUTPUT_HOLDS_ALL_EVENTS, "-o FILE").text);
}

int record_outputs_prepare(struct record_outputs *outputs, struct record_arguments *arguments)
{
	struct error err;

	outputs->arguments = arguments;
	if (!arguments->view.outputs.count)
		add_defaults(outputs, arguments);
	int status = view_arguments_check(&arguments->view);

	arguments->target.recorder.keeps_only_requests = !keeps_everything(arguments);
	if (status == STATUS_OK && !keeps_everything(arguments) && !arguments->lists_requests)
		warn_of_unseen_events(arguments);
	if (status != STATUS_OK || !arguments->stats_path ||
	    destination_check(arguments->stats_path, &err) == 0)
		return status;
	log_error("%s", err.message);
	return STATUS_FAILURE;
}

void record_outputs_free(struct record_outputs *outputs)
{
	for (size_t i = 0; i < ARRAY_SIZE(outputs->default_paths); i++)
		free(take(outputs->default_paths[i]));
}

/* The terminal on which the table of methods would not mix with a profile, or NULL. */
static FILE *summary_stream(const struct record_arguments *arguments)
{
	vec_for_each(path, &arguments->view.outputs) {
		if (is_stdout(*path))
			return NULL;
	}
	if (!arguments->command && isatty(STDOUT_FILENO))
		return stdout;
	return isatty(STDERR_FILENO) ? stderr : NULL;
}

static void show_hottest(const struct record_arguments *arguments,
			 const struct output_request *request)
{
	FILE *out = summary_stream(arguments);

	if (!out)
		return;
	summary_print(out, request, SUMMARY_ROWS);
	figures_print(out, request);
	findings_print(out, request);
	fflush(out);
	request_notes_advertise(request->profile);
}

/* A profile without requests is still a profile, so the run does not fail. */
static void show_requests(const struct output_request *request)
{
	struct error err;

	if (request_notes_check(request->profile, "profile", &err) < 0)
		log_warning("%s", err.message);
	else
		request_notes_print_table(stdout, request, REQUEST_ROWS);
}

/* Saves a profile that no output took, since what was profiled may not happen again. */
static void rescue(const struct output_request *request)
{
	static const char extension[] = ".pb.gz";
	cleanup(freep) char *path =
		xasprintf("%s/jprof-XXXXXX%s", getenv("TMPDIR") ?: P_tmpdir, extension);
	cleanup(closep) int fd = mkstemps(path, (int)strlen(extension));
	struct error err;

	if (fd < 0)
		return;
	if (output_write(path, request, &err) == 0)
		log_info("saved the profile as %s instead: convert it with 'jprof report'", path);
	else
		unlink(path);
}

int record_outputs_write(const struct record_outputs *outputs, const struct profile *profile)
{
	const struct view_arguments *view = &outputs->arguments->view;
	const struct output_request request = { .profile = profile, .options = &view->options };
	VEC(const char *) files = { 0 };
	size_t failures = 0;

	vec_for_each(path, &view->outputs) {
		struct error err;
		int rc = output_write(*path, &request, &err);

		if (rc == 0 && !destination_is_stream(*path))
			vec_push(&files, *path);
		/* A reader such as `head` may leave early. */
		if (rc < 0 && rc != -EPIPE) {
			log_error("%s", err.message);
			failures++;
		}
	}
	if (failures == view->outputs.count)
		rescue(&request);
	if (outputs->arguments->lists_requests)
		show_requests(&request);
	else
		show_hottest(outputs->arguments, &request);
	if (view_groups_by_id(&view->options))
		request_notes_log_thinned_ids(profile);
	vec_for_each(path, &files)
		log_info("wrote %s", *path);
	vec_free(&files);
	return failures ? STATUS_FAILURE : STATUS_OK;
}

bool record_outputs_hide_everything(const struct record_outputs *outputs,
				    const struct profile *profile)
{
	const struct view_options *options = &outputs->arguments->view.options;
	size_t count;

	if (!view_has_filters(options))
		return false;
	cleanup(profile_freep) struct profile *kept = profile_filter(profile, options);

	profile_entries(kept, &count);
	return !count;
}
