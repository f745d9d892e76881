/* Names for kernel addresses: the kernel itself, modules and BPF programs. */
#pragma once

#include "profile/frames.h"

struct kernel_symbols;

/* Starts to load in the background. Never fails: hidden addresses cost only the names. */
struct kernel_symbols *kernel_symbols_new(void);
void kernel_symbols_free(struct kernel_symbols *symbols); /* accepts NULL */

/* Call while CAP_SYS_ADMIN is held: BPF programs that come later are all named "[bpf]". */
void kernel_symbols_measure_bpf(struct kernel_symbols *symbols);

/* Waits for at most @timeout_ns (0: not at all), and tells whether lookups can be made. */
bool kernel_symbols_ready(struct kernel_symbols *symbols, uint64_t timeout_ns);

/* The FRAME_KERNEL frame for @address. Cached; kernel_symbols_forget_frames() drops the cache. */
frame_id kernel_symbols_frame(struct kernel_symbols *symbols, struct frames *frames,
			      uint64_t address, bool is_return_address);
void kernel_symbols_forget_frames(struct kernel_symbols *symbols);
