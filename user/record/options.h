/* What to record, and how. */
#pragma once

#include <sys/types.h>

#include "capture/event.h"
#include "record/label_hook.h"
#include "replay/saver.h"

#define DEFAULT_PROBE_LIMIT 20

struct recorder_options {
	/* What to sample: one of these three. */
	bool all;
	const char *cgroup; /* a cgroup v2 folder */
	const pid_t *pids;
	size_t pid_count;
	/* @pids holds one process that has yet to exec: sample it and its children from then. */
	bool launched;
	const char *command; /* what it will run */
	struct events events;
	unsigned int probe_limit; /* percent of a process's CPU time for uprobes; 0: the default */
	unsigned int frequency; /* samples per second per running thread */
	size_t stack_limit; /* the most bytes of a stack to copy; 0: the default */
	unsigned int walking_threads; /* the most to use; 0: one for each CPU, up to eight */
	bool native_lines;
	bool keeps_code; /* for a run of one window */
	bool follows_jmh; /* likewise; see jmh_gate.h, whose lines come on standard input */
	size_t max_moments; /* in the history of a window; 0: the default */
	bool keeps_only_requests; /* in that history */
	bool infers_hot_only; /* see inference_keep_to_hot_code() */
	bool keeps_few_figures; /* rare readings of each JVM, and sums of its short pauses */
	bool exact_inlining; /* turn DebugNonSafepoints on in each JVM */
	bool no_traces; /* read no request */
	bool allow_unsafe_kernel; /* run even on a kernel that the events can stop */
	const char *code_map; /* "auto", "live", "agent" or a file; NULL: "auto" */
	struct sample_saver saver;

	recorder_describe *describe; /* optional */
	void *describe_context;
	const char *host; /* optional: the label that it gives every process */
};

#define RECORDER_DEFAULT_STACK_LIMIT MIB
#define RECORDER_MAX_STACK_LIMIT (16 * MIB)
