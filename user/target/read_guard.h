/*
 * A read of another process's memory blocks for as long as it takes to fetch an absent page, which
 * on a dead network or FUSE file system is for ever. A guard reads resident pages directly, and
 * leaves the others to a thread that can be abandoned.
 */
#pragma once

#include <sys/types.h>

#include "base/macros.h"

struct read_guard;

/* For the process of @thread. NULL if its page map cannot be opened. */
struct read_guard *read_guard_new(pid_t thread);
void read_guard_free(struct read_guard *guard); /* accepts NULL */

/* Whether an abandoned read still blocks. It holds a lock that other reads may queue behind. */
bool read_guard_is_stuck(struct read_guard *guard); /* accepts NULL */

/* As pread() of /proc/PID/mem, but 0 on failure, and if the process is stuck or too slow. */
size_t read_guard_read(struct read_guard *guard, int memory_fd, uint64_t address, void *out,
		       size_t size);
