/* What the capture needs to know about x86-64. */
#pragma once

#include "kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RED_ZONE 128
#define LONGEST_INSTRUCTION 15
/* A thread's control block starts at its thread pointer. */
#define CONTROL_BLOCK_UNDER_POINTER 0
#define MAX_STACK_ABOVE_POINTER (16UL * 1024)

/* The context of a perf_event program starts with the registers that the event interrupted. */
static __always_inline bool interrupted_the_kernel(const struct pt_regs *context)
{
	return (__s64)context->ip < 0;
}

static __always_inline __u64 registers_sp(const struct pt_regs *registers)
{
	return registers->sp;
}

/* At a function's first instruction. */
#define ARGUMENT_1(registers) ((registers)->di)
#define ARGUMENT_2(registers) ((registers)->si)
#define ARGUMENT_3(registers) ((registers)->dx)
#define ARGUMENT_4(registers) ((registers)->cx)
#define RESULT(registers) ((registers)->ax) /* of the last call, unless it has been overwritten */

static __always_inline __u64 thread_pointer(const struct task_struct *task)
{
	return task->thread.fsbase;
}

/*
 * The kernel runs the instruction that a uprobe has displaced in a page of its own. This gives the
 * address that @pc stands for there.
 */
static __always_inline __u64 undisplaced(struct task_struct *task, __u64 pc)
{
	if (!bpf_core_field_exists(task->utask))
		return pc;
	struct uprobe_task *step = task->utask;
	__u64 copy = step ? step->xol_vaddr : 0;

	return copy && pc - copy <= LONGEST_INSTRUCTION ? step->vaddr + pc - copy : pc;
}

static __always_inline void copy_registers(__u64 *out, struct task_struct *task,
					   const struct pt_regs *registers)
{
	out[0] = registers->ax;
	out[1] = registers->dx;
	out[2] = registers->cx;
	out[3] = registers->bx;
	out[4] = registers->si;
	out[5] = registers->di;
	out[6] = registers->bp;
	out[7] = registers->sp;
	out[8] = registers->r8;
	out[9] = registers->r9;
	out[10] = registers->r10;
	out[11] = registers->r11;
	out[12] = registers->r12;
	out[13] = registers->r13;
	out[14] = registers->r14;
	out[15] = registers->r15;
	out[16] = undisplaced(task, registers->ip);
}

/* Reads through the result come after the read that gave @earlier. This CPU keeps their order. */
static __always_inline const void *read_after(const void *pointer,
					      __u64 earlier __attribute__((unused)))
{
	asm volatile("" ::: "memory");
	return pointer;
}

/* A reference of generational ZGC holds its address above the one "remapped" bit that is set. */
static __always_inline __u64 zgc_address(__u64 reference)
{
	__u64 remapped = reference >> 12 & 15;

	return remapped ? reference / (remapped << 13) : 0;
}
