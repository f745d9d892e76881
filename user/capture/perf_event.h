#pragma once

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Opens an event for every task on @cpu. Returns its descriptor, or -errno: -ENODEV if offline. */
static inline int perf_event_open_cpu(struct perf_event_attr *attributes, int cpu)
{
	attributes->size = sizeof(*attributes);
	long fd = syscall(SYS_perf_event_open, attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}
