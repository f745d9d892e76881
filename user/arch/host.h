/* The CPU that this build runs on. Only code that deals with the running kernel needs it. */
#pragma once

#include "arch/arch.h"

/* That of every live process. A walk takes its own from its process, core or replay case. */
const struct arch *host_arch(void);

/* Whether a hypervisor may interrupt this kernel to say that a page has arrived. */
bool host_has_async_page_faults(void);

/* Whether a watchpoint traps after its write, so that BPF sees the value and needs no step. */
bool host_watchpoints_follow_writes(void);

#define PROBED_CODE_SIZE 4

/* The kernel emulates a few instructions under a uprobe. For any other it takes a second trap. */
bool host_uprobe_needs_step(const uint8_t code[static PROBED_CODE_SIZE]);

/* These do nothing, and start with an instruction of each kind, to measure a uprobe on. */
__attribute__((visibility("hidden"))) void host_emulated_function(void);
__attribute__((visibility("hidden"))) void host_stepped_function(void);
