/* jprof daemon */
#include "daemon/daemon.h"
#include "format/profile_type.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/process_options.h"
#include "cli/target_options.h"
#include "cli/usage.h"
#include "profile/host_labels.h"

#define DAEMON_FREQUENCY 19
#define MAX_TENANT_LENGTH 150
#define HOUR (3600 * NS_PER_SECOND)
#define MIN_INTERVAL (100 * NS_PER_MS)
#define MAX_AGE (HOUR * 24 * 365 * 100)

enum {
	KEY_STORE = 0x500,
	KEY_INTERVAL,
	KEY_MAX_SIZE,
	KEY_MAX_AGE,
	KEY_MAX_CPU,
	KEY_MAX_MEMORY,
	KEY_LISTEN,
	KEY_PYROSCOPE,
	KEY_PYROSCOPE_HEADERS,
	KEY_OTLP,
	KEY_OTLP_HEADERS,
	KEY_TENANT,
	KEY_DROP_LABEL,
	KEY_KEEP_LABEL,
};

struct arguments {
	struct target_options target;
	struct labeler *labeler;
	struct daemon_options daemon;
};

static const struct argp_option option_list[] = {
	{ NULL, 0, NULL, 0, "The store:", 4 },
	{ "store", KEY_STORE, "DIR", 0, "Where to keep windows: a new or empty folder, or a store",
	  0 },
	{ "interval", KEY_INTERVAL, "TIME", 0, "Length of a window (default 10s)", 0 },
	{ "max-size", KEY_MAX_SIZE, "BYTES", 0, "Delete the oldest windows above this (default 1G)",
	  0 },
	{ "max-age", KEY_MAX_AGE, "TIME", 0, "Delete windows older than this (default 7d)", 0 },
	{ "duration", 'd', "TIME", 0, "Stop after this long (default: at SIGINT or SIGTERM)", 0 },
	{ NULL, 0, NULL, 0, "Uploads and monitoring:", 5 },
	{ "pyroscope", KEY_PYROSCOPE, "URL", 0, "Upload to Grafana Pyroscope", 0 },
	{ "pyroscope-headers", KEY_PYROSCOPE_HEADERS, "FILE", 0,
	  "Headers to send, such as Authorization, as 'Name: value' lines", 0 },
	{ "otlp", KEY_OTLP, "URL", 0,
	  "Upload over OTLP/HTTP (default: OTEL_EXPORTER_OTLP_ENDPOINT, if set)", 0 },
	{ "otlp-headers", KEY_OTLP_HEADERS, "FILE", 0, "As --pyroscope-headers", 0 },
	{ "tenant", KEY_TENANT, "ID", 0, "Send X-Scope-OrgID: ID", 0 },
	{ "drop-label", KEY_DROP_LABEL, "KEY", 0, "Keep this label out of uploads; repeatable", 0 },
	{ "keep-label", KEY_KEEP_LABEL, "KEY", 0,
	  "Upload holder, pid, tid, vtid or thread too; repeatable", 0 },
	{ "listen", KEY_LISTEN, "[IP:]PORT", 0,
	  "Serve /metrics and /healthz, on loopback unless an IP is given", 0 },
	{ NULL, 0, NULL, 0, "Its own budget:", 6 },
	{ "max-cpu", KEY_MAX_CPU, "PERCENT", 0,
	  "Lower the rate above this share of all CPUs (default 2; 100: never)", 0 },
	{ "max-memory", KEY_MAX_MEMORY, "BYTES", 0,
	  "Stay below this (default: 3/4 of the cgroup's limit, or 1G)", 0 },
	{ 0 },
};

static void parse_store_option(int key, const char *value, struct daemon_options *daemon)
{
	if (key == KEY_STORE)
		daemon->store.path = value;
	else if (key == KEY_MAX_SIZE)
		daemon->store.max_bytes = usage_size("--max-size", value);
	else if (key == KEY_MAX_AGE)
		daemon->store.max_age_ns = MIN(usage_duration("--max-age", value), MAX_AGE);
	else if (key == 'd')
		daemon->duration_ns = MIN(usage_duration("-d", value), MAX_AGE);
	else
		daemon->interval_ns = usage_duration("--interval", value);
	if (daemon->interval_ns < MIN_INTERVAL || daemon->interval_ns > HOUR)
		usage_error("--interval takes a time from 100ms to 1h, not '%s'", value);
}

static double parse_cpu_percent(const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (end != text + strspn(text, "0123456789.") || (*end && strcmp(end, "%") != 0) ||
	    percent <= 0 || percent > 100)
		usage_error(
			"--max-cpu takes a percentage of all CPUs, such as 0.5 or 2, or 100 for "
			"no bound, not '%s'",
			text);
	return percent;
}

static void set_url(struct http_options *options, const char *option, const char *url)
{
	if (options->url)
		usage_error("%s was given twice: keep one, and fan out with a collector", option);
	options->url = url;
}

/*
 * An unknown key is an error only if it looks mistyped: it may be a --label that other hosts have.
 */
static void check_dropped_labels(const struct arguments *arguments)
{
	vec_for_each(key, &arguments->daemon.uploaded_labels.dropped) {
		const char *closest;

		if (labeler_has_key(arguments->labeler, *key, &closest) ||
		    strcmp(*key, LABEL_SPAN_NAME) == 0)
			continue;
		if (closest)
			usage_error("--drop-label %s: there is no such label; did you mean %s?",
				    *key, closest);
		log_warning("--drop-label %s: no sample has such a label", *key);
	}
}

/* The rules of Grafana's servers for X-Scope-OrgID. */
static const char *checked_tenant(const char *id)
{
	char closest[MAX_TENANT_LENGTH + 1];
	size_t length = 0;

	for (const char *c = id + strspn(id, " \t"); *c && length < MAX_TENANT_LENGTH; c++) {
		if (isalnum((unsigned char)*c) || strchr("!-_.*'()", *c))
			closest[length++] = *c;
		else if (c[strspn(c, " \t\r\n")])
			closest[length++] = '-';
	}
	closest[length] = '\0';
	bool is_usable = length && strcmp(closest, ".") != 0 && strcmp(closest, "..") != 0;

	if (!is_usable || strcmp(closest, id) != 0)
		usage_error(
			"--tenant takes up to %d letters, digits and !-_.*'(), such as '%s', not "
			"'%.200s'",
			MAX_TENANT_LENGTH, is_usable ? closest : "team-a", id);
	return id;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	struct daemon_options *daemon = &arguments->daemon;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->target;
		state->child_inputs[1] = arguments->labeler;
		break;
	case KEY_STORE:
	case KEY_INTERVAL:
	case KEY_MAX_SIZE:
	case KEY_MAX_AGE:
	case 'd':
		parse_store_option(key, value, daemon);
		break;
	case KEY_MAX_CPU:
		daemon->budget.cpu_percent = parse_cpu_percent(value);
		break;
	case KEY_MAX_MEMORY:
		daemon->budget.memory = usage_size("--max-memory", value);
		if (daemon->budget.memory < BUDGET_LEAST_MEMORY)
			usage_error("--max-memory takes a size of at least 64M, not '%s'", value);
		break;
	case KEY_LISTEN:
		daemon->listen = value;
		break;
	case KEY_PYROSCOPE:
		set_url(&daemon->pyroscope, "--pyroscope", value);
		break;
	case KEY_PYROSCOPE_HEADERS:
		daemon->pyroscope.headers_file = value;
		break;
	case KEY_OTLP:
		set_url(&daemon->otlp, "--otlp", value);
		break;
	case KEY_OTLP_HEADERS:
		daemon->otlp.headers_file = value;
		break;
	case KEY_TENANT:
		daemon->pyroscope.tenant = daemon->otlp.tenant = checked_tenant(value);
		break;
	case KEY_DROP_LABEL:
		if (!label_key_is_valid(value) || strcmp(value, LABEL_SERVICE) == 0)
			usage_error("--drop-label takes a key other than service, such as pod, not "
				    "'%s'",
				    value);
		vec_push(&daemon->uploaded_labels.dropped, value);
		break;
	case KEY_KEEP_LABEL:
		if (!outgoing_drops_by_default(value))
			usage_error(
				"--keep-label takes holder, pid, tid, vtid or thread, not '%s'; "
				"other labels are uploaded anyway",
				value);
		vec_push(&daemon->uploaded_labels.kept, value);
		break;
	case ARGP_KEY_END:
		if (!daemon->store.path || !*daemon->store.path)
			usage_error("the daemon needs a store: add --store DIR");
		check_dropped_labels(arguments);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_child children[] = {
	{ .argp = &target_options_argp },
	{ .argp = &process_options_argp },
	{ 0 },
};

static const struct argp argp = {
	.options = option_list,
	.parser = parse_option,
	.args_doc = "--store DIR",
	.doc = "Profile all day, in the foreground: every process unless told otherwise, at 19 Hz."
	       "\vExamples:\n"
	       "  jprof daemon --store /var/lib/jprof --listen 9464\n"
	       "  jprof daemon --store /var/lib/jprof --pyroscope http://pyroscope:4040\n"
	       "  jprof report --store /var/lib/jprof --since 1h -o hour.html",
	.children = children,
};

static int run_daemon(struct arguments *arguments, struct error *err)
{
	cleanup(daemon_freep) struct daemon *daemon = NULL;
	struct target_options *target = &arguments->target;

	target->recorder.all |= !target_options_has_target(target);
	labeler_install(arguments->labeler, &target->recorder);
	int rc = daemon_new(&arguments->daemon, &daemon, err);
	if (rc < 0)
		return rc == -EINVAL ? STATUS_USAGE : STATUS_FAILURE;
	rc = target_options_resolve(target, err) ?: daemon_run(daemon, &target->recorder, err);
	return rc < 0 ? STATUS_FAILURE : STATUS_OK;
}

static int run(int argc, char **argv)
{
	struct arguments arguments = {
		.target.recorder.frequency = DAEMON_FREQUENCY,
		.labeler = labeler_new(),
		.daemon = { .store = { .max_bytes = 1024 * MIB, .max_age_ns = HOUR * 24 * 7 },
			    .budget.cpu_percent = BUDGET_DEFAULT_CPU_PERCENT,
			    .interval_ns = 10 * NS_PER_SECOND },
	};
	struct error err;

	usage_parse("daemon", &argp, argc, argv, &arguments);
	int status = run_daemon(&arguments, &err);
	if (status != STATUS_OK)
		log_error("%s", err.message);
	vec_free(&arguments.daemon.uploaded_labels.dropped);
	vec_free(&arguments.daemon.uploaded_labels.kept);
	labeler_free(arguments.labeler);
	target_options_free(&arguments.target);
	return status;
}

static const struct command command = {
	.name = "daemon",
	.summary = "Profile a host all day, into a store and to Pyroscope or OTLP",
	.run = run,
};
REGISTER_COMMAND(command);
