/*
 * The signals that end a profiling run. A thread of their own takes them, so no system call is
 * interrupted, and a jprof that is stuck (on a FIFO with no reader, say) can still be ended.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct interrupts;

/*
 * Call before any other thread starts. Signals that @command (0: none) did not get from the
 * terminal are passed on to it; do not reap it before interrupts_free().
 */
int interrupts_new(pid_t command, struct interrupts **out, struct error *err);
void interrupts_free(struct interrupts *interrupts); /* accepts NULL; signals stay blocked */
DEFINE_CLEANUP(struct interrupts *, interrupts_free)

/* Becomes readable for good on SIGINT, SIGTERM or SIGHUP, or when the command ends. */
int interrupts_fd(const struct interrupts *interrupts);
bool interrupts_signalled(const struct interrupts *interrupts);
