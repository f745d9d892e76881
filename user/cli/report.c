/* jprof report: merges, filters, converts and compares saved profiles. */
#include "base/log.h"
#include "cli/command.h"
#include "cli/completeness.h"
#include "cli/label_notes.h"
#include "cli/pattern_hints.h"
#include "cli/report_inputs.h"
#include "cli/request_notes.h"
#include "cli/run_result.h"
#include "cli/usage.h"
#include "cli/view_options.h"
#include "format/destination.h"
#include "format/figures_text.h"
#include "format/findings_text.h"
#include "format/input.h"
#include "format/label_table.h"
#include "format/merger.h"
#include "format/request_table.h"
#include "format/summary.h"
#include "profile/requests.h"

enum {
	OPTION_BASE = 0x100,
	OPTION_TOP,
	OPTION_SORT,
	OPTION_LABELS,
	OPTION_REQUESTS,
	OPTION_SLOWER_THAN,
	OPTION_BASE_REST,
};

struct report {
	struct view_arguments view;
	struct store_query_options store;
	path_list inputs;
	path_list bases;
	size_t rows; /* 0: --top was not given */
	enum summary_order order;
	bool lists_labels, lists_requests;
	uint64_t slower_than_ns; /* 0: not given */
	bool compares_with_rest;
	const char *table_option; /* one that asks for a table, even on a pipe; NULL: none does */
	int stdin_uses;
};

static const struct argp_option option_table[] = {
	{ "base", OPTION_BASE, "FILE", 0, "Show what changed since this profile. Repeatable", 0 },
	{ "event", 'e', "EVENT", 0, "The event to show, of a file that has several", 0 },
	{ "top", OPTION_TOP, "N", 0, "Print the N hottest methods, even to a pipe", 0 },
	{ "sort", OPTION_SORT, "self|total", 0,
	  "Print the table in this order; with --base, by that change", 0 },
	{ "labels", OPTION_LABELS, NULL, 0,
	  "Print each label's values with their shares, in place of the methods", 0 },
	{ "requests", OPTION_REQUESTS, NULL, 0,
	  "Print the slowest requests, and where their time went, in place of the methods", 0 },
	{ "slower-than", OPTION_SLOWER_THAN, "TIME", 0,
	  "Keep only the samples of requests that lasted longer, such as 250ms", 0 },
	{ "base-rest", OPTION_BASE_REST, NULL, 0, "Compare those with the other requests", 0 },
	{ 0 },
};

static void add_path(struct report *report, path_list *paths, const char *path)
{
	if (strcmp(path, "-") == 0 && report->stdin_uses++)
		usage_error("standard input can be read only once: name a file for the other");
	vec_push(paths, path);
}

static bool has_base(const struct report *report)
{
	return report->bases.count || report->store.base.given || report->compares_with_rest;
}

static void check_request_arguments(struct report *report)
{
	bool is_own_base = report->bases.count == 1 && report->inputs.count == 1 &&
			   !report->store.base.given &&
			   strcmp(report->bases.items[0], report->inputs.items[0]) == 0;

	/* The slow requests would be compared with themselves, which nobody means. */
	if (report->slower_than_ns && is_own_base) {
		report->bases.count = 0;
		report->compares_with_rest = true;
	}
	if (report->compares_with_rest && !report->slower_than_ns)
		usage_error(
			"--base-rest compares slow requests with the others: say which are slow, "
			"as in --slower-than 250ms");
	if (report->compares_with_rest && (report->bases.count || report->store.base.given))
		usage_error("--base-rest is a base itself: leave out the other one");
	if (report->lists_requests && has_base(report))
		usage_error("--requests lists those of one profile: leave out the base, or compare "
			    "with --slower-than TIME --base-rest");
	if (report->lists_requests && (report->lists_labels || report->order != ORDER_DEFAULT))
		usage_error("--requests and %s ask for different tables: keep one",
			    report->lists_labels ? "--labels" : "--sort");
	report->store.needs_history = report->lists_requests || report->slower_than_ns ||
				      report->lists_labels ||
				      view_groups_by_id(&report->view.options);
}

static void check_arguments(struct report *report)
{
	bool has_input = report->inputs.count || report->store.path;

	if (!has_input && isatty(STDIN_FILENO))
		usage_error("no profile to read: name a %s file, or pipe one in",
			    input_format_list().text);
	if (!has_input)
		add_path(report, &report->inputs, "-");
	check_request_arguments(report);
	for (size_t i = 0; i < report->view.outputs.count; i++) {
		const char *path = report->view.outputs.items[i];
		struct error err;
		const struct output_format *format = output_format_of(path, &err);

		report->store.shows_history |=
			format && format->holds_all_events && !has_base(report);
		if (format && has_base(report) && !format->shows_diff)
			usage_error("%s cannot hold a comparison: with --base write %s", path,
				    output_format_list(OUTPUT_SHOWS_DIFF, "").text);
		if (report->table_option && strcmp(path, "-") == 0)
			usage_error("%s and -o - both need standard output: choose one",
				    report->table_option);
	}
	if (report->lists_labels && has_base(report))
		usage_error("--labels lists those of one profile: leave out the base, or compare "
			    "with --group-by KEY");
	report->view.options.without_ids = has_base(report);
}

static enum summary_order parse_order(const char *text)
{
	if (strcmp(text, "self") != 0 && strcmp(text, "total") != 0)
		usage_error("--sort takes self or total, not '%s'", text);
	return strcmp(text, "self") == 0 ? ORDER_SELF : ORDER_TOTAL;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct report *report = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &report->view;
		state->child_inputs[1] = &report->store;
		return 0;
	case ARGP_KEY_ARG:
		add_path(report, &report->inputs, value);
		return 0;
	case OPTION_BASE:
		add_path(report, &report->bases, value);
		report->store.has_base_files = true;
		return 0;
	case 'e':
		report->view.options.event = value;
		return 0;
	case OPTION_TOP:
		report->rows = usage_number("--top", value, 1, UINT32_MAX);
		report->table_option = "--top";
		return 0;
	case OPTION_SORT:
		report->order = parse_order(value);
		report->table_option = "--sort";
		return 0;
	case OPTION_LABELS:
		report->lists_labels = true;
		report->table_option = "--labels";
		return 0;
	case OPTION_REQUESTS:
		report->lists_requests = true;
		report->table_option = "--requests";
		return 0;
	case OPTION_SLOWER_THAN:
		report->slower_than_ns = usage_duration("--slower-than", value);
		return 0;
	case OPTION_BASE_REST:
		report->compares_with_rest = true;
		return 0;
	case ARGP_KEY_END:
		check_arguments(report);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* argp frees the text that this returns, unless it is @text. */
static char *name_formats(int key, const char *text, void *input __attribute__((unused)))
{
	if (key != ARGP_KEY_HELP_PRE_DOC)
		return (char *)text;
	return xasprintf(
		"Merge, filter, convert or compare %s files, from jprof or other tools. %s",
		input_format_list().text, text);
}

static const struct argp report_argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "[FILE...]",
	.help_filter = name_formats,
	.doc = "With no FILE, or -, read standard input. With no -o, print the hottest methods to "
	       "a terminal, and folded stacks to a pipe.\v"
	       "Examples:\n"
	       "  jprof report app.pb.gz                      the hottest methods\n"
	       "  jprof report *.folded -o all.html           merge into a flame graph\n"
	       "  jprof report app.pb.gz --include HashMap -o maps.svg\n"
	       "  jprof report new.pb.gz --base old.pb.gz -o diff.html\n"
	       "  jprof report app.pb.gz --since +30s --match 'thread=http-*'\n"
	       "  jprof report app.pb.gz --requests           the slowest requests\n"
	       "  jprof report app.pb.gz --slower-than 250ms --base-rest -o why.html\n"
	       "  perf script | jprof report -o perf.html\n"
	       "  jprof report --store /var/lib/jprof --since 1h --match service=cart",
	.children = (const struct argp_child[]){ { .argp = &view_argp },
						 { .argp = &store_options_argp },
						 { 0 } },
};

/* Puts in place of *@profile its slow requests, and in *@rest the others unless that is NULL. */
static int keep_slow_requests(const struct report *report, struct profile **profile,
			      const char *what, struct profile **rest, struct error *err)
{
	int rc = request_notes_check(*profile, what, err);

	if (rc < 0)
		return rc;

	cleanup(profile_freep) struct profile *all = *profile;

	*profile = profile_of_slow_requests(all, report->slower_than_ns, false);
	if (rest)
		*rest = profile_of_slow_requests(all, report->slower_than_ns, true);
	if (!report->lists_requests)
		request_notes_log_choice(all, what, report->slower_than_ns, rest);
	return 0;
}

static int choose_requests(const struct report *report, struct profile **profile,
			   struct profile **base, struct error *err)
{
	if (!report->slower_than_ns)
		return report->lists_requests && !report->store.period.given
			       ? request_notes_check(*profile, "profile", err)
			       : 0;

	int rc = *base ? keep_slow_requests(report, base, "base", NULL, err) : 0;

	return rc
		       ?: keep_slow_requests(report, profile, "profile",
					     report->compares_with_rest ? base : NULL, err);
}

static int load(const struct report *report, struct profile **profile, struct profile **base,
		struct error *err)
{
	const struct view_options *options = &report->view.options;
	const struct report_inputs inputs = { &report->inputs, &report->bases, &report->store,
					      options->event };
	int rc = report_inputs_read(&inputs, profile, base, err)
			 ?: choose_requests(report, profile, base, err);

	if (rc == 0 && *base)
		rc = check_comparable(*profile, *base, options->event, err);
	return rc ?: label_notes_check_groups(*profile, options, err);
}

static bool shows_nothing(const struct profile *profile, const struct view_options *options)
{
	bool filters = view_has_filters(options);
	cleanup(profile_freep) struct profile *kept =
		filters ? profile_filter(profile, options) : NULL;

	return profile_total(kept ? kept : profile, view_event(profile, options)) == 0;
}

static void explain(const struct profile *profile, const char *what, bool is_chosen,
		    const struct view_options *options)
{
	event_id event = view_event(profile, options);

	if (!profile_total(profile, event) && is_chosen)
		log_warning("the %s is empty: no samples of %s have the chosen time and labels",
			    what, profile_event(profile, event)->name);
	else if (!profile_total(profile, event))
		log_warning("the %s is empty: its input has no samples", what);
	else if (shows_nothing(profile, options))
		log_warning("the %s is empty: no stack passes --include and --exclude", what);
}

static void mention_other_events(const struct profile *profile)
{
	char others[256] = "";

	for (event_id event = 1; event < profile_event_count(profile); event++)
		snprintf(others + strlen(others), sizeof(others) - strlen(others), "%s%s",
			 event > 1 ? ", " : "", profile_event(profile, event)->name);
	if (*others)
		log_info("showing %s; -e chooses another event: %s",
			 profile_event(profile, 0)->name, others);
}

static bool writes_to_stream(const struct report *report)
{
	for (size_t i = 0; i < report->view.outputs.count; i++) {
		if (destination_is_stream(report->view.outputs.items[i]))
			return true;
	}
	return false;
}

static void print_table(const struct report *report, const struct output_request *request)
{
	static const char *const notes[] = {
		[SUMMARY_HAS_CAUSES] = "* marks a cause: with its stacks set aside, the shares "
				       "that only follow from it are as before",
		[SUMMARY_NO_CHANGE] = "no method's share has changed by more than chance explains",
		[SUMMARY_UNTESTED] = "a file does not say how many samples it has, so some of "
				     "these changes may be noise",
	};
	size_t rows = report->rows ?: SUMMARY_ROWS;

	if (report->lists_requests) {
		request_notes_print_table(stdout, request, report->rows ?: REQUEST_ROWS);
		return;
	}
	if (report->lists_labels) {
		if (!label_table_print(stdout, request, rows))
			log_info("no sample has a label");
		return;
	}

	enum summary_outcome outcome = summary_print_sorted(stdout, request, rows, report->order);

	fflush(stdout);
	if (notes[outcome])
		log_info("%s", notes[outcome]);
}

static bool names_ids(const struct report *report)
{
	const struct selection selection = store_period_selection(&report->store.period, 0);

	return selection_names_ids(&selection);
}

static int present(struct report *report, const struct profile *profile, const struct profile *base)
{
	struct view_options *options = &report->view.options;
	const struct output_request request = { profile, base, options };
	bool terminal = isatty(STDOUT_FILENO);

	if (!options->event && !report->lists_requests)
		mention_other_events(profile);
	/* The base may list its events in another order. */
	options->event = profile_event(profile, view_event(profile, options))->name;
	explain(profile, "profile", report->store.period.given || report->slower_than_ns, options);
	pattern_hints_log(profile, options);
	if (report->lists_labels || view_groups_by_id(options) || names_ids(report))
		request_notes_log_thinned_ids(profile);
	if (options->keeps_code && !profile_code(profile))
		log_warning("the profile holds no machine code: give --asm when you record it");
	if (base)
		explain(base, "base", report->store.base.given || report->slower_than_ns, options);
	if (!report->view.outputs.count && !terminal && !report->table_option)
		vec_push(&report->view.outputs, "-");

	int status = view_arguments_write(&report->view, profile, base);
	bool talks = terminal && !writes_to_stream(report);

	if (report->table_option || talks)
		print_table(report, &request);
	if (command_flush_output() != STATUS_OK)
		return STATUS_FAILURE;
	if ((report->table_option || talks) && !report->lists_labels && !report->lists_requests) {
		figures_print(terminal ? stdout : stderr, &request);
		findings_print(terminal ? stdout : stderr, &request);
	}
	if (report->table_option || talks) {
		completeness_log_file(profile, "", talks);
		if (base)
			completeness_log_file(base, " in the base", talks);
	}
	if (talks && !report->lists_requests && !report->slower_than_ns && !names_ids(report))
		request_notes_advertise(profile);
	if (talks)
		run_result_log_exact_share(profile_info(profile)->exact,
					   profile_info(profile)->compiled);
	for (size_t i = 0; talks && status == STATUS_OK && i < report->view.outputs.count; i++)
		log_info("wrote %s", report->view.outputs.items[i]);
	return status;
}

static void report_free(struct report *report)
{
	view_arguments_free(&report->view);
	store_options_free(&report->store);
	vec_free(&report->inputs);
	vec_free(&report->bases);
}

static int run_report(int argc, char **argv)
{
	cleanup(report_free) struct report report = { 0 };
	cleanup(profile_freep) struct profile *profile = NULL;
	cleanup(profile_freep) struct profile *base = NULL;
	struct error err;

	usage_parse("report", &report_argp, argc, argv, &report);

	int status = view_arguments_check(&report.view);
	if (status != STATUS_OK)
		return status;

	if (load(&report, &profile, &base, &err) < 0) {
		log_error("%s", err.message);
		return STATUS_FAILURE;
	}
	return present(&report, profile, base);
}

static const struct command command = {
	.name = "report",
	.summary = "Merge, filter, convert or compare saved profiles",
	.run = run_report,
};
REGISTER_COMMAND(command);
