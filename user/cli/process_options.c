#include "cli/process_options.h"

#include "cli/usage.h"

enum {
	KEY_LABEL = 0x580,
	KEY_INCLUDE_PROCESS,
	KEY_EXCLUDE_PROCESS,
};

static const struct argp_option option_list[] = {
	{ NULL, 0, NULL, 0, "Labels, and which processes to keep (each is repeatable):", 3 },
	{ "label", KEY_LABEL, "KEY=VALUE", 0, "Add a label to every sample", 0 },
	{ "include-process", KEY_INCLUDE_PROCESS, "[KEY=]RE", 0,
	  "Keep only processes whose label KEY, or else service or name, matches RE as a whole",
	  0 },
	{ "exclude-process", KEY_EXCLUDE_PROCESS, "[KEY=]RE", 0,
	  "Leave out those that match, such as namespace=kube-.*", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	bool includes = key == KEY_INCLUDE_PROCESS;
	struct error err;

	if (key != KEY_LABEL && !includes && key != KEY_EXCLUDE_PROCESS)
		return ARGP_ERR_UNKNOWN;
	if (key == KEY_LABEL && labeler_add_label(state->input, value, &err) < 0)
		usage_error("--label '%.80s': %s", value, err.message);
	if (key != KEY_LABEL && labeler_add_rule(state->input, value, includes, &err) < 0)
		usage_error("--%s-process '%.80s': %s", includes ? "include" : "exclude", value,
			    err.message);
	return 0;
}

const struct argp process_options_argp = { .options = option_list, .parser = parse_option };
