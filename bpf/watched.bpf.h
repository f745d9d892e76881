/* The threads whose waits are watched. */
#pragma once

#include "ring.bpf.h"

const volatile bool watch_waits;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct thread_wait);
} waits SEC(".maps");
