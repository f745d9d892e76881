#include "arch/host.h"

#include <cpuid.h>

#include "arch/x86_64/x86_64.h"

#define KVM_SIGNATURE "KVMKVMKVM\0\0"
#define KVM_ASYNC_PAGE_FAULT_INTERRUPTS (1U << 14)

enum opcode {
	REX_B = 0x41,
	PUSH = 0x50, /* plus the register */
	NOP = 0x90,
	CALL = 0xe8,
	JUMP = 0xe9,
	SHORT_JUMP = 0xeb,
};

__asm__(".pushsection .text\n"
	".globl host_emulated_function; .hidden host_emulated_function\n"
	".type host_emulated_function, @function\n"
	"host_emulated_function: .cfi_startproc\n"
	"	push %rbp; .cfi_adjust_cfa_offset 8\n"
	"	pop %rbp; .cfi_adjust_cfa_offset -8\n"
	"	ret; .cfi_endproc\n"
	".globl host_stepped_function; .hidden host_stepped_function\n"
	".type host_stepped_function, @function\n"
	"host_stepped_function: .cfi_startproc\n"
	"	xor %eax, %eax\n"
	"	ret; .cfi_endproc\n"
	".popsection");

const struct arch *host_arch(void)
{
	return &arch_x86_64;
}

bool host_watchpoints_follow_writes(void)
{
	return true;
}

/* KVM's leaves come second when it also poses as Hyper-V. */
bool host_has_async_page_faults(void)
{
	for (unsigned int leaf = 0x40000000; leaf <= 0x40000100; leaf += 0x100) {
		unsigned int answer, name[3];

		__cpuid(leaf, answer, name[0], name[1], name[2]);
		if (memcmp(name, KVM_SIGNATURE, sizeof(name)) != 0)
			continue;
		__cpuid(leaf + 1, answer, name[0], name[1], name[2]);
		return answer & KVM_ASYNC_PAGE_FAULT_INTERRUPTS;
	}
	return false;
}

static bool is_push(uint8_t opcode)
{
	return (opcode & ~7) == PUSH;
}

bool host_uprobe_needs_step(const uint8_t code[static PROBED_CODE_SIZE])
{
	return !is_push(code[code[0] == REX_B]) && code[0] != NOP && code[0] != CALL &&
	       code[0] != JUMP && code[0] != SHORT_JUMP;
}
