/* The options that say what to sample and how, for every command that runs a recorder. */
#pragma once

#include <argp.h>

#include "base/vec.h"
#include "record/recorder.h"

#define DEFAULT_FREQUENCY 99

/* All zeroes before parsing, but for a default frequency of the command's own. */
struct target_options {
	/* Ready for recorder_new() after target_options_resolve(). No target is set by default. */
	struct recorder_options recorder;
	const char *default_events; /* as for -e; NULL: cpu */
	bool exact_inlining_given; /* in either direction */
	VEC(char *) processes; /* each pid or name given to -p */
	VEC(pid_t) pids;
};

/* An argp child. Its input is a struct target_options. Allows at most one kind of target. */
extern const struct argp target_options_argp;

/* Whether -p, -a or --cgroup was given. */
bool target_options_has_target(const struct target_options *options);

/* Turns names into pids, and checks the cgroup and the code map's file. */
int target_options_resolve(struct target_options *options, struct error *err);

void target_options_free(struct target_options *options);
