#include "arch/x86_64/x86_64.h"

#include <elf.h>

/* The place of a word of ucontext_t's gregs, and of one of elf_prstatus's user_regs_struct. */
#define IN_CONTEXT(index) (40 + 8 * (index))
#define IN_STATUS(index) (112 + 8 * (index))
#define FS_BASE_IN_STATUS IN_STATUS(21)

static const struct arch_register registers[X86_REGISTER_COUNT] = {
	[X86_RAX] = { "rax", 0, IN_CONTEXT(13), IN_STATUS(10) },
	[X86_RDX] = { "rdx", 1, IN_CONTEXT(12), IN_STATUS(12) },
	[X86_RCX] = { "rcx", 2, IN_CONTEXT(14), IN_STATUS(11) },
	[X86_RBX] = { "rbx", 3, IN_CONTEXT(11), IN_STATUS(5) },
	[X86_RSI] = { "rsi", 4, IN_CONTEXT(9), IN_STATUS(13) },
	[X86_RDI] = { "rdi", 5, IN_CONTEXT(8), IN_STATUS(14) },
	[X86_RBP] = { "rbp", 6, IN_CONTEXT(10), IN_STATUS(4) },
	[X86_RSP] = { "rsp", 7, IN_CONTEXT(15), IN_STATUS(19) },
	[X86_R8] = { "r8", 8, IN_CONTEXT(0), IN_STATUS(9) },
	[X86_R9] = { "r9", 9, IN_CONTEXT(1), IN_STATUS(8) },
	[X86_R10] = { "r10", 10, IN_CONTEXT(2), IN_STATUS(7) },
	[X86_R11] = { "r11", 11, IN_CONTEXT(3), IN_STATUS(6) },
	[X86_R12] = { "r12", 12, IN_CONTEXT(4), IN_STATUS(3) },
	[X86_R13] = { "r13", 13, IN_CONTEXT(5), IN_STATUS(2) },
	[X86_R14] = { "r14", 14, IN_CONTEXT(6), IN_STATUS(1) },
	[X86_R15] = { "r15", 15, IN_CONTEXT(7), IN_STATUS(0) },
	[X86_RIP] = { "rip", 16, IN_CONTEXT(16), IN_STATUS(16) },
};

static uint64_t thread_pointer_of(struct memory *memory __attribute__((unused)), uint64_t pthread)
{
	return pthread;
}

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.debian_name = "amd64",
	.jdk_folder = "amd64",
	.netty_name = "x86_64",
	.elf_machine = EM_X86_64,

	.registers = registers,
	.register_count = X86_REGISTER_COUNT,
	.rule_register_count = X86_RULE_REGISTER_COUNT,
	.link_register = NO_REGISTER,
	.thread_pointer_in_core = { NT_PRSTATUS, FS_BASE_IN_STATUS },

	.decode = x86_decode_flow,
	.describe = x86_describe,
	.holds_constant = x86_holds_constant,
	.follows_call = x86_follows_call,
	.far_target = x86_far_target,
	.open_printer = x86_open_printer,
	.breakpoint_advance = 1,

	.entry_rule = {
		.kind = RULE_FRAME,
		.cfa = { .base = X86_RSP, .offset = -LINK_RETURN_ADDRESS },
		.saved = {
			[X86_RIP] = { SAVED_AT, BASE_CFA, LINK_RETURN_ADDRESS },
			[X86_RSP] = { SAVED_VALUE, BASE_CFA, 0 },
			[X86_RBP] = { SAVED_VALUE, X86_RBP, 0 },
			[X86_RBX] = { SAVED_VALUE, X86_RBX, 0 },
			[X86_R12] = { SAVED_VALUE, X86_R12, 0 },
			[X86_R13] = { SAVED_VALUE, X86_R13, 0 },
			[X86_R14] = { SAVED_VALUE, X86_R14, 0 },
			[X86_R15] = { SAVED_VALUE, X86_R15, 0 },
		},
	},
	.frame_pointer_rule = {
		.kind = RULE_FRAME,
		.cfa = { .base = X86_RBP, .offset = -LINK_FP },
		.saved = {
			[X86_RIP] = { SAVED_AT, BASE_CFA, LINK_RETURN_ADDRESS },
			[X86_RSP] = { SAVED_VALUE, BASE_CFA, 0 },
			[X86_RBP] = { SAVED_AT, BASE_CFA, LINK_FP },
		},
	},
	.infer_rule = x86_infer_rule,
	.is_new_thread = x86_is_new_thread,
	.is_coroutine_exit = x86_is_coroutine_exit,
	.thread_pointer_of = thread_pointer_of,
	.thread_pointer_holds_itself = true,
	.tls = { .descriptor = R_X86_64_TLSDESC,
		 .module = R_X86_64_DTPMOD64,
		 .offset = R_X86_64_TPOFF64,
		 .glibc_vector = 8,
		 .musl_vector = 8 },
	.read_plt_entry = x86_read_plt_entry,
	.entry_routine_size = x86_entry_routine_size,

	.link = { LINK_RETURN_ADDRESS, LINK_FP },
	.interpreter = {
		.return_address = SLOT_RETURN_ADDRESS,
		.caller_fp = SLOT_CALLER_FP,
		.sender_sp = -8,
		.last_sp = -16,
		.method = -24,
		.locals = -56,
		.bytecode = -64,
		.bytecode_without_mirror = -56,
		.bytecode_register = X86_BYTECODE,
		.sender_sp_register = X86_SENDER_SP,
		.method_register = X86_METHOD,
	},
	.continuation_entry_size = 80,
	.fp_in_debug_info = 5,
	.find_jvm_rules = x86_find_jvm_rules,
	.exits_by_vtable = x86_exits_by_vtable,

	.find_return_barrier = x86_find_return_barrier,
	.copied_global = x86_copied_global,
	.loaded_global = x86_loaded_global,
	.zgc_address = x86_zgc_address,
};
