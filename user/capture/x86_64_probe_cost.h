/* What a uprobe costs the thread that hits it, measured on jprof's own code. */
#pragma once

#include "capture/capture.h"

/* Nanoseconds a hit; 0 if that fails. The caller closes *@link, unless it is negative. */
uint64_t probe_measure_cost(const struct capture *capture, bool with_step, int *link);
