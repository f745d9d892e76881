#include "cli/record_arguments.h"

#include "base/spelling.h"
#include "cli/command.h"
#include "cli/usage.h"

enum {
	KEY_STATS = 0x100,
	KEY_REQUESTS,
	KEY_RECOMPILE = 0x180,
	KEY_RECOMPILE_TIMEOUT,
	KEY_JMH,
};

static const struct argp_option option_list[] = {
	{ "duration", 'd', "TIME", 0,
	  "Stop after 30, 0.5, 500ms or 2m (default: at Ctrl-C, or when the target ends)", 2 },
	{ "recompile", KEY_RECOMPILE, NULL, 0,
	  "First make one warm JVM exact: it discards its compiled code, and is slow until it has "
	  "compiled that again",
	  0 },
	{ "recompile-timeout", KEY_RECOMPILE_TIMEOUT, "TIME", 0,
	  "Wait at most this long for that (default 60s)", 0 },
	{ "jmh", KEY_JMH, NULL, 0,
	  "For JMH's -prof jprof: keep only the iterations that it announces on standard input",
	  0 },
	{ NULL, 0, NULL, 0, "What to write:", 3 },
	{ "stats", KEY_STATS, "FILE", 0, "Write sample counts and jprof's own cost as JSON", 0 },
	{ "requests", KEY_REQUESTS, NULL, 0,
	  "Print the slowest requests, and where their time went; the default events are then "
	  "wall and lock",
	  0 },
	{ 0 },
};

static const char forms[] = "-p PID[,PID...]\n"
			    "-a | --cgroup DIR\n"
			    "-- COMMAND [ARG...]";

static const char description[] =
	"Profile Java, native and kernel code together, with no JVM flag or restart.\v"
	"Examples:\n"
	"  sudo jprof -p 4242 -d 30              30 seconds, saved as a flame graph\n"
	"  sudo jprof -p shop.jar -o cpu.html    a JVM by name, until Ctrl-C\n"
	"  sudo jprof -F 999 -- java Main        a command, from start to end\n"
	"  sudo jprof -p 4242 -e wall            where threads wait, as well as run\n"
	"  sudo jprof -p 4242 -d 30 --requests   why the slowest requests were slow\n"
	"  sudo jprof -a -d 10 -o host.pb.gz     the whole host, for pprof\n"
	"  sudo jprof -p 4242 -d 30 | flamegraph.pl > cpu.svg\n"
	"\n"
	"With no -o, folded stacks go to standard output. On a terminal, and with a\n"
	"COMMAND, they go to jprof-PID-TIME.html and .folded instead.\n"
	"See also 'jprof SUBCOMMAND --help' and 'man jprof'.";

static _Noreturn void reject_argument(const char *word, bool is_first)
{
	size_t count;
	const struct command *const *commands = commands_all(&count);
	cleanup(freep) const char **names = xcalloc(count + 1, sizeof(*names));

	for (size_t i = 0; i < count; i++)
		names[i] = commands[i]->name;
	const char *closest = spelling_closest(word, names, count);

	if (closest && strcmp(closest, word) == 0)
		usage_error("'%s' must come first: jprof %s [OPTION...]", word, word);
	if (closest && is_first)
		usage_error("unknown command '%s': did you mean '%s'?", word, closest);
	if (*word && !word[strspn(word, "0123456789,")])
		usage_error("unexpected argument '%s': give pids as -p PID[,PID...]", word);
	usage_error("%s '%s': to profile a program, put -- before it; see 'jprof --help'",
		    is_first ? "unknown command" : "unexpected argument", word);
}

static void check_recompile(struct record_arguments *arguments)
{
	struct target_options *target = &arguments->target;

	if (!arguments->recompile) {
		if (arguments->recompile_timeout_ns)
			usage_error(
				"--recompile-timeout needs --recompile: add it, or leave this out");
		return;
	}
	if (target->exact_inlining_given && !target->recorder.exact_inlining)
		usage_error("--recompile and --no-exact-inlining exclude each other: keep one");
	if (!arguments->command && target->processes.count != 1)
		usage_error("--recompile slows a JVM for a while, so it takes one at a time: give "
			    "-p one pid or name");
	target->exact_inlining_given = target->recorder.exact_inlining = true;
}

static void check_requests(const struct record_arguments *arguments)
{
	if (!arguments->lists_requests)
		return;
	if (arguments->target.recorder.no_traces)
		usage_error("--requests needs the trace context that --no-traces leaves unread: "
			    "keep one");
	vec_for_each(path, &arguments->view.outputs) {
		if (strcmp(*path, "-") == 0)
			usage_error("--requests and -o - both need standard output: choose one");
	}
	if (arguments->stats_path && strcmp(arguments->stats_path, "-") == 0)
		usage_error("--requests and --stats - both need standard output: choose one");
}

static void check_combination(struct record_arguments *arguments)
{
	struct target_options *target = &arguments->target;

	if (arguments->command && target_options_has_target(target))
		usage_error(
			"a command excludes -p, -a and --cgroup: keep one, and use -d for a time");
	if (!arguments->command && !target_options_has_target(target))
		usage_error("nothing to profile: give -p PID, -a, --cgroup DIR or -- COMMAND; see "
			    "'jprof list' and 'jprof --help'");
	vec_for_each(path, &arguments->view.outputs) {
		if (arguments->stats_path && strcmp(*path, arguments->stats_path) == 0)
			usage_error("-o and --stats both name '%s': give each its own file", *path);
	}
	if (target->recorder.follows_jmh && target->processes.count != 1)
		usage_error("--jmh is for the profiler in jprof-jmh.jar: run JMH with -prof jprof");
	check_recompile(arguments);
	check_requests(arguments);
	if (!target->exact_inlining_given)
		target->recorder.exact_inlining = arguments->command;
	target->recorder.native_lines = arguments->view.options.lines;
	target->recorder.keeps_code = arguments->view.options.keeps_code;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct record_arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->target;
		state->child_inputs[1] = &arguments->view;
		state->child_inputs[2] = arguments->labeler;
		return 0;
	case 'd':
		arguments->duration_ns = usage_duration("-d", value);
		return 0;
	case KEY_STATS:
		arguments->stats_path = value;
		return 0;
	case KEY_JMH:
		arguments->target.recorder.follows_jmh = true;
		return 0;
	case KEY_REQUESTS:
		arguments->lists_requests = true;
		arguments->target.default_events = "wall,lock";
		return 0;
	case KEY_RECOMPILE:
		arguments->recompile = true;
		return 0;
	case KEY_RECOMPILE_TIMEOUT:
		arguments->recompile_timeout_ns = usage_duration("--recompile-timeout", value);
		return 0;
	case ARGP_KEY_ARG:
		if (!state->quoted)
			reject_argument(value, state->next == 2);
		arguments->command = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		if (state->quoted && !arguments->command)
			usage_error("-- needs a command after it: add one, or leave it out");
		check_combination(arguments);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* Puts the subcommands before the examples. argp frees what this returns, unless it is @text. */
static char *filter_help(int key, const char *text, void *input __attribute__((unused)))
{
	if (key != ARGP_KEY_HELP_POST_DOC)
		return (char *)text;
	size_t count, length;
	const struct command *const *commands = commands_all(&count);
	char *help = NULL;
	FILE *out = open_memstream(&help, &length);

	if (!out)
		return (char *)text;
	fputs("Subcommands:\n", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fprintf(out, "\n%s", text);
	fclose(out);
	return help;
}

void record_arguments_parse(struct record_arguments *arguments, int argc, char **argv)
{
	const struct argp_child children[] = {
		{ .argp = &target_options_argp },
		{ .argp = &view_argp, .group = 3 },
		{ .argp = &process_options_argp, .group = 4 },
		{ 0 },
	};
	const struct argp argp = { option_list, parse_option, forms,
				   description, children,     .help_filter = filter_help };

	arguments->labeler = labeler_new();
	usage_parse(NULL, &argp, argc, argv, arguments);
}

void record_arguments_free(struct record_arguments *arguments)
{
	target_options_free(&arguments->target);
	view_arguments_free(&arguments->view);
	labeler_free(arguments->labeler);
}
