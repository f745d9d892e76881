/*
 * Has BPF send a RECORD_PAUSE as each collection pause of a JVM begins and ends. A hardware
 * watchpoint on its VM thread does that: it changes nothing in the JVM, and is free between pauses.
 */
#pragma once

#include <stdint.h>

#include "capture/perf_event.h"
#include "jprof_record.h"

struct pause_watch_tools {
	int program, places; /* descriptors; @program is negative if this CPU has no watchpoints */
};

/* Returns a descriptor, or -errno: -ESRCH if the JVM has no VM thread yet. */
int pause_watch_open(struct pause_watch_tools tools, uint32_t pid,
		     const struct pause_places *places);
/* Stops the watch @fd, and adds it to @ended, which is for perf_events_close(). */
void pause_watch_end(struct pause_watch_tools tools, uint32_t pid, int fd, perf_fd_list *ended);
