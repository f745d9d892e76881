/* The child of `jprof -- COMMAND`. It is held before its exec, so that no sample is missed. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct launch {
	pid_t pid; /* 0: none */
	int channel; /* to the held child; -1 once it runs */
	const char *program;
};

/*
 * Forks a child that becomes the user behind sudo, and waits. Call it before blocking signals,
 * starting threads or opening anything, so that the command inherits only what jprof did. If jprof
 * dies before launch_release(), the command never runs; after it, the command is unaffected.
 */
int launch_hold(char *const *argv, struct launch *out, struct error *err);

/* Lets the child exec, and reports why if it cannot. */
int launch_release(struct launch *launch, struct error *err);

/* Whether the command has ended, after waiting for that if @wait. Its pid stays reserved. */
bool launch_ended(const struct launch *launch, bool wait);

/* Waits for the command, or dismisses a held child. Returns its status as a shell would. */
int launch_finish(struct launch *launch);
