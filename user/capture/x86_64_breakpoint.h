/* Samples that land in the trap of one of our own uprobes. */
#pragma once

#include "capture/sample.h"

#define PROBED_CODE_SIZE 2

struct breakpoint {
	uint64_t address;
	uint8_t code[PROBED_CODE_SIZE]; /* that it replaces */
};

/* The kernel emulates a few instructions. For any other it takes a second trap. */
bool breakpoint_needs_step(const uint8_t code[static PROBED_CODE_SIZE]);

/* Whether the PC of @sample is past @breakpoint, though the instruction there has not run yet. */
bool breakpoint_has_skipped(const struct breakpoint *breakpoint, const struct sample *sample);
