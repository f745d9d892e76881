/*
 * From Linux 6.13 a program's stack is one for each CPU. But a thread can be preempted in a
 * uprobe's program, or a system call's. The next thread then overwrites its pointers, and the
 * kernel oopses. A program that has a tail call stays on its thread's stack, so these make one that
 * leads nowhere.
 */
#pragma once

#include "kernel.h"

#include <bpf/bpf_helpers.h>

struct no_programs {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
};

/* Such a map serves one type of program. */
struct no_programs no_probes SEC(".maps"), no_tracepoints SEC(".maps");

static __always_inline void keep_own_stack(void *context, struct no_programs *nowhere)
{
	bpf_tail_call(context, nowhere, 0);
}
