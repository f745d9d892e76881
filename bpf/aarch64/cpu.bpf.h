/* What the capture needs to know about aarch64. */
#pragma once

#include "kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RED_ZONE 0
#define INSTRUCTION_SIZE 4
/* A thread's control block lies under its thread pointer, and its static variables above. */
#define CONTROL_BLOCK_UNDER_POINTER 2560
#define MAX_STACK_ABOVE_POINTER (256UL * 1024)

/* The context of a perf_event program starts with the registers that the event interrupted. */
static __always_inline bool interrupted_the_kernel(const struct pt_regs *context)
{
	return (__s64)context->pc < 0;
}

static __always_inline __u64 registers_sp(const struct pt_regs *registers)
{
	return registers->sp;
}

/* At a function's first instruction. */
#define ARGUMENT_1(registers) ((registers)->regs[0])
#define ARGUMENT_2(registers) ((registers)->regs[1])
#define ARGUMENT_3(registers) ((registers)->regs[2])
#define ARGUMENT_4(registers) ((registers)->regs[3])
#define RESULT(registers) 0 /* of the last call: the first argument has replaced it */

/* A first thread sets its own, and the kernel notes that only when the thread next leaves a CPU. */
static __always_inline __u64 thread_pointer(const struct task_struct *task)
{
	return task->thread.uw.tp_value;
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

	return copy && pc - copy <= INSTRUCTION_SIZE ? step->vaddr + pc - copy : pc;
}

static __always_inline void copy_registers(__u64 *out, struct task_struct *task,
					   const struct pt_regs *registers)
{
#pragma clang loop unroll(full)
	for (int i = 0; i < 31; i++)
		out[i] = registers->regs[i];
	out[31] = registers->sp;
	out[32] = undisplaced(task, registers->pc);
}

/*
 * Reads through the result come after the read that gave @earlier. BPF has no fence for that, but
 * this CPU keeps the order of a read whose address depends on another.
 */
static __always_inline const void *read_after(const void *pointer, __u64 earlier)
{
	asm volatile("%0 &= 0" : "+r"(earlier) : : "memory");
	return (const char *)pointer + earlier;
}

/* A reference of generational ZGC holds its address above 16 bits of colour. */
static __always_inline __u64 zgc_address(__u64 reference)
{
	return reference >> 16;
}
