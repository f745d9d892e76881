/* A core file from the kernel or from gcore, as a process that stands still. */
#pragma once

#include <time.h>

#include "target/core_memory.h"
#include "target/process.h"

struct core {
	struct core_notes notes; /* has at least one thread */
	struct process *process; /* the caller may take it, but must free it before the core */
	time_t written;
	uint64_t size, whole_size; /* of the file; the first is less if it is truncated */

	struct arch arch; /* with the signature bits of the machine that wrote it */
	int fd;
	struct root *root;
	struct core_memory memory;
};

/*
 * The files that the process had mapped are looked up under the folder @sysroot. Warns of those
 * that are missing or of another build, and of whatever the core itself has lost.
 */
int core_open(const char *path, const char *sysroot, struct core **out, struct error *err);
void core_free(struct core *core); /* accepts NULL */
DEFINE_CLEANUP(struct core *, core_free)

/* The signal that killed the process, in its first thread; 0 for a snapshot of one that ran on. */
int core_fatal_signal(const struct core *core);
