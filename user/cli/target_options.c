#include "cli/target_options.h"

#include "base/parse.h"
#include "base/text.h"
#include "cli/event_options.h"
#include "cli/target_name.h"
#include "cli/usage.h"
#include "target/cgroup.h"

#define MAX_FREQUENCY 1000000
#define MIN_STACK_LIMIT (4 * KIB)

enum {
	KEY_CGROUP = 0x200,
	KEY_CODE_MAP,
	KEY_EXACT_INLINING,
	KEY_NO_EXACT_INLINING,
	KEY_NO_TRACES,
	KEY_STACK_LIMIT,
	KEY_PROBE_LIMIT,
	KEY_ALLOW_UNSAFE_KERNEL,
	KEY_SAVE_INCOMPLETE,
	KEY_SAVE_SAMPLES,
};

static const struct argp_option option_list[] = {
	{ NULL, 0, NULL, 0, "What to profile:", 1 },
	{ "pid", 'p', "PID[,PID...]", 0,
	  "Running processes; a main class or jar that matches one JVM works too", 0 },
	{ "all", 'a', NULL, 0, "Every process that jprof's pid namespace can see", 0 },
	{ "cgroup", KEY_CGROUP, "DIR", 0,
	  "Everything in a cgroup v2 subtree, later arrivals included", 0 },
	{ NULL, 0, NULL, 0, "How to sample:", 2 },
	{ "event", 'e', "EVENT[=PERIOD],...", 0,
	  "What to sample: cpu (default), wall, offcpu, lock, alloc, a perf event (page-faults), a "
	  "tracepoint (syscalls:sys_enter_write) or a function (libc:malloc)",
	  0 },
	{ "probe-limit", KEY_PROBE_LIMIT, "PERCENT", 0,
	  "Stop probing a process for alloc or a function past this share of its CPU time (default "
	  "20)",
	  0 },
	{ "frequency", 'F', "HZ", 0,
	  "Samples per second per running or waiting thread (default 99; 19 for the daemon)", 0 },
	{ "code-map", KEY_CODE_MAP, "SOURCE", 0,
	  "What names compiled code: auto (default), live, agent, or a journal or perf map file",
	  0 },
	{ "exact-inlining", KEY_EXACT_INLINING, NULL, 0,
	  "Turn on DebugNonSafepoints in each JVM, for code compiled from now on", 0 },
	{ "no-exact-inlining", KEY_NO_EXACT_INLINING, NULL, 0,
	  "Leave that flag alone (the default for JVMs that jprof did not start)", 0 },
	{ "no-traces", KEY_NO_TRACES, NULL, 0,
	  "Do not read OpenTelemetry's trace ids and endpoints", 0 },
	{ "stack-limit", KEY_STACK_LIMIT, "BYTES", 0,
	  "Copy at most this much of a stack, from 4K to 16M (default 1M)", 0 },
	{ "allow-unsafe-kernel", KEY_ALLOW_UNSAFE_KERNEL, NULL, 0,
	  "Run even where a known fault of the kernel can stop the machine", 0 },
	{ "save-incomplete", KEY_SAVE_INCOMPLETE, "DIR", 0,
	  "Save up to 1000 incomplete samples for a bug report; see `jprof replay`", 0 },
	{ "save-samples", KEY_SAVE_SAMPLES, "DIR", 0, "The same, with the complete ones too", 0 },
	{ 0 },
};

/* No name looks like "-5", "1.5" or "12 13": those are mistyped pids. */
static void add_processes(struct target_options *options, const char *list)
{
	cleanup(freep) char *copy = xstrdup(list);
	char *rest = copy;

	/* Newlines separate pids too, for -p "$(pgrep java)". */
	for (const char *word; (word = strsep(&rest, ",\n"));) {
		uint64_t pid;

		word += strspn(word, " ");
		if (target_is_numeric(word) && !parse_unsigned(word, 1, INT_MAX, &pid))
			usage_error("-p takes pids or names between commas, such as 4242,4243, "
				    "not '%s'",
				    list);
		vec_push(&options->processes, xstrdup(word));
	}
}

static size_t parse_stack_limit(const char *text)
{
	uint64_t bytes = usage_size("--stack-limit", text);

	if (bytes < MIN_STACK_LIMIT || bytes > RECORDER_MAX_STACK_LIMIT)
		usage_error("--stack-limit takes a size from %luK to %luM, not '%s'",
			    MIN_STACK_LIMIT / KIB, RECORDER_MAX_STACK_LIMIT / MIB, text);
	return bytes;
}

static int count_targets(const struct target_options *options)
{
	return options->recorder.all + !!options->recorder.cgroup + !!options->processes.count;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct target_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		options->recorder.frequency = options->recorder.frequency ?: DEFAULT_FREQUENCY;
		return 0;
	case 'p':
		add_processes(options, value);
		break;
	case 'a':
		options->recorder.all = true;
		break;
	case KEY_CGROUP:
		if (options->recorder.cgroup)
			usage_error("--cgroup was given twice: name one folder that holds both");
		options->recorder.cgroup = value;
		break;
	case 'e':
		event_options_parse(&options->recorder.events, value);
		return 0;
	case KEY_PROBE_LIMIT:
		options->recorder.probe_limit = usage_number("--probe-limit", value, 1, 100);
		return 0;
	case ARGP_KEY_END:
		if (!options->recorder.events.count)
			event_options_parse(&options->recorder.events,
					    options->default_events ?: "cpu");
		return 0;
	case 'F':
		options->recorder.frequency = usage_number("-F", value, 1, MAX_FREQUENCY);
		return 0;
	case KEY_CODE_MAP:
		options->recorder.code_map = value;
		return 0;
	case KEY_EXACT_INLINING:
	case KEY_NO_EXACT_INLINING:
		options->recorder.exact_inlining = key == KEY_EXACT_INLINING;
		options->exact_inlining_given = true;
		return 0;
	case KEY_NO_TRACES:
		options->recorder.no_traces = true;
		return 0;
	case KEY_STACK_LIMIT:
		options->recorder.stack_limit = parse_stack_limit(value);
		return 0;
	case KEY_SAVE_INCOMPLETE:
	case KEY_SAVE_SAMPLES:
		options->recorder.saver =
			(struct sample_saver){ .folder = value,
					       .complete_too = key == KEY_SAVE_SAMPLES };
		return 0;
	case KEY_ALLOW_UNSAFE_KERNEL:
		options->recorder.allow_unsafe_kernel = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	if (count_targets(options) > 1)
		usage_error("-p, -a and --cgroup exclude each other: keep one");
	return 0;
}

const struct argp target_options_argp = { .options = option_list, .parser = parse_option };

bool target_options_has_target(const struct target_options *options)
{
	return count_targets(options) > 0;
}

static void add_pid(struct target_options *options, pid_t pid)
{
	vec_for_each(known, &options->pids) {
		if (*known == pid)
			return;
	}
	vec_push(&options->pids, pid);
}

static int check_cgroup(const char *folder, struct error *err)
{
	cleanup(closep) int fd = cgroup_open(folder, err);

	return fd < 0 ? fd : 0;
}

static int check_code_map(const char *source, bool has_pids, struct error *err)
{
	static const char *const keywords[] = { "auto", "live", "agent" };

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		if (strcmp(source, keywords[i]) == 0)
			return 0;
	}
	/* An absolute path may also be one inside a listed process's root. */
	if (access(source, R_OK) < 0 && !(errno == ENOENT && source[0] == '/' && has_pids))
		return error_set(err, -errno,
				 "--code-map %s: %m: give auto, live, agent or a readable file",
				 source);
	return 0;
}

int target_options_resolve(struct target_options *options, struct error *err)
{
	struct recorder_options *recorder = &options->recorder;

	vec_for_each(word, &options->processes) {
		pid_t pid = 0;
		int rc = target_find_pid(*word, &pid, err);

		if (rc < 0)
			return rc;
		add_pid(options, pid);
	}
	recorder->pids = options->pids.items;
	recorder->pid_count = options->pids.count;

	int rc = recorder->cgroup ? check_cgroup(recorder->cgroup, err) : 0;

	return rc == 0 && recorder->code_map
		       ? check_code_map(recorder->code_map, recorder->pid_count, err)
		       : rc;
}

void target_options_free(struct target_options *options)
{
	vec_for_each(word, &options->processes)
		free(*word);
	vec_free(&options->processes);
	vec_free(&options->pids);
}
