/* The command line of the profiling command, which is also jprof's front page of help. */
#pragma once

#include "cli/process_options.h"
#include "cli/target_options.h"
#include "cli/view_options.h"

struct record_arguments {
	struct target_options target;
	struct view_arguments view;
	struct labeler *labeler;
	char **command; /* what follows "--", or NULL */
	uint64_t duration_ns; /* 0: no limit */
	const char *stats_path;
	bool lists_requests;
	bool recompile;
	uint64_t recompile_timeout_ns; /* 0: not given */
};

/* Fills in the zeroed @arguments. Exits on wrong usage, and after --help or --version. */
void record_arguments_parse(struct record_arguments *arguments, int argc, char **argv);
void record_arguments_free(struct record_arguments *arguments);
