/* The kernel types that are particular to aarch64. Included by kernel.h. */
#pragma once

/* It starts with user_pt_regs, whose layout is ABI, so it is not relocated. */
struct pt_regs {
	unsigned long regs[31], sp, pc, pstate;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} __attribute__((preserve_access_index)) uw;
} __attribute__((preserve_access_index));
