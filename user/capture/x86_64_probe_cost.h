/* What a uprobe costs the thread that hits it, measured on jprof's own code. */
#pragma once

#include "capture/capture.h"

#define PROBED_CODE_SIZE 2

/* The kernel emulates a few instructions. For any other it takes a second trap. */
bool probe_needs_step(const uint8_t code[static PROBED_CODE_SIZE]);

/* Nanoseconds a hit; 0 if that fails. The caller closes *@link, unless it is negative. */
uint64_t probe_measure_cost(const struct capture *capture, bool with_step, int *link);
