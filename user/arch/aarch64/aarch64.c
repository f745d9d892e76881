#include "arch/aarch64/aarch64.h"

#include <elf.h>

/* A signal's frame and elf_prstatus both have x0 to x30, SP and PC in DWARF's order. */
#define REGISTER(name, dwarf)                                     \
	{                                                         \
		name, dwarf, 312 + 8 * (dwarf), 112 + 8 * (dwarf) \
	}
#define X(number) [A64_X(number)] = REGISTER("x" #number, number)
#define PRESERVED(number) [A64_X(number)] = { SAVED_VALUE, A64_X(number), 0 }

static const struct arch_register registers[A64_REGISTER_COUNT] = {
	X(0),
	X(1),
	X(2),
	X(3),
	X(4),
	X(5),
	X(6),
	X(7),
	X(8),
	X(9),
	X(10),
	X(11),
	X(12),
	X(13),
	X(14),
	X(15),
	X(16),
	X(17),
	X(18),
	X(19),
	X(20),
	X(21),
	X(22),
	X(23),
	X(24),
	X(25),
	X(26),
	X(27),
	X(28),
	[A64_FP] = REGISTER("x29", 29),
	[A64_LR] = REGISTER("x30", 30),
	[A64_SP] = REGISTER("sp", 31),
	[A64_PC] = REGISTER("pc", 32),
};

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.debian_name = "arm64",
	.jdk_folder = "aarch64",
	.netty_name = "aarch_64",
	.elf_machine = EM_AARCH64,

	.registers = registers,
	.register_count = A64_REGISTER_COUNT,
	.rule_register_count = A64_RULE_REGISTER_COUNT,
	.link_register = A64_LR,
	.thread_pointer_in_core = { NT_ARM_TLS, 0 },

	.decode = a64_decode_flow,
	.describe = a64_describe,
	.holds_constant = a64_holds_constant,
	.follows_call = a64_follows_call,
	.far_target = a64_far_target,
	.open_printer = a64_open_printer,
	/* Linux maps nothing above 48 bits unless a program asks it to. */
	.signature_bits = ~0ULL << 48,
	.signature_mask_in_core = { NT_ARM_PAC_MASK, 8 }, /* the first word is for data */

	.entry_rule = {
		.kind = RULE_FRAME,
		.cfa = { .base = A64_SP },
		.saved = {
			[A64_PC] = { SAVED_VALUE, A64_LR, 0 },
			[A64_SP] = { SAVED_VALUE, BASE_CFA, 0 },
			[A64_FP] = { SAVED_VALUE, A64_FP, 0 },
			PRESERVED(19), PRESERVED(20), PRESERVED(21), PRESERVED(22), PRESERVED(23),
			PRESERVED(24), PRESERVED(25), PRESERVED(26), PRESERVED(27), PRESERVED(28),
		},
	},
	.frame_pointer_rule = {
		.kind = RULE_FRAME,
		.cfa = { .base = A64_FP, .offset = -LINK_FP },
		.saved = {
			[A64_PC] = { SAVED_AT, BASE_CFA, LINK_RETURN_ADDRESS },
			[A64_SP] = { SAVED_VALUE, BASE_CFA, 0 },
			[A64_FP] = { SAVED_AT, BASE_CFA, LINK_FP },
		},
	},
	.has_locals_above_frame_pointer = true,
	.infer_rule = a64_infer_rule,
	.amend_rule = a64_amend_rule,
	.is_new_thread = a64_is_new_thread,
	.is_coroutine_exit = a64_is_coroutine_exit,
	.thread_pointer_of = a64_thread_pointer_of,
	.tls = { .descriptor = R_AARCH64_TLSDESC,
		 .module = R_AARCH64_TLS_DTPMOD,
		 .offset = R_AARCH64_TLS_TPREL,
		 .control_block_size = TLS_HEADER_SIZE,
		 .glibc_vector = 0,
		 .musl_vector = -8 },
	.read_plt_entry = a64_read_plt_entry,
	.entry_routine_size = a64_entry_routine_size,

	.link = { LINK_RETURN_ADDRESS, LINK_FP },
	.interpreter = {
		.return_address = SLOT_RETURN_ADDRESS,
		.caller_fp = SLOT_CALLER_FP,
		.sender_sp = SLOT_SENDER_SP,
		.last_sp = -16,
		.method = -24,
		.locals = -64,
		.bytecode = -72,
		.bytecode_without_mirror = -56,
		.bytecode_register = A64_BYTECODE,
		.sender_sp_register = NO_REGISTER,
		.method_register = A64_METHOD,
		.overlaps_caller = true,
	},
	.continuation_entry_size = 80,
	.fp_in_debug_info = 29,
	.find_jvm_rules = a64_find_jvm_rules,
	.exits_by_vtable = a64_exits_by_vtable,

	.find_return_barrier = a64_find_return_barrier,
	.copied_global = a64_copied_global,
	.loaded_global = a64_loaded_global,
	.zgc_address = a64_zgc_address,
};
