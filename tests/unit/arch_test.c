/* The walk follows its CPU's table, also where that differs from the table of this machine. */
#include <signal.h>
#include <sys/procfs.h>
#include <sys/ucontext.h>
#include <sys/user.h>

#include "replay_cases.h"

#include "arch/host.h"
#include "unwind/native_step.h"

#define SIGNATURE_BITS 0x007f000000000000ULL
#define SIGNATURE 0x0035000000000000ULL
#define LINK_REGISTER (MAX_REGISTERS - 1)
#define STACK 0x7000
#define LEAF 0x10000
#define CALLER 0x20000

#ifdef __x86_64__
#define PLACES(name, in_context)                                            \
	{                                                                   \
#name, offsetof(ucontext_t, uc_mcontext.gregs[in_context]), \
			offsetof(struct elf_prstatus, pr_reg) +             \
				offsetof(struct user_regs_struct, name)     \
	}

static void registers_lie_where_the_system_headers_say(unused_state)
{
	static const struct {
		const char *name;
		size_t in_signal_context, in_core;
	} by_dwarf[] = {
		PLACES(rax, REG_RAX), PLACES(rdx, REG_RDX), PLACES(rcx, REG_RCX),
		PLACES(rbx, REG_RBX), PLACES(rsi, REG_RSI), PLACES(rdi, REG_RDI),
		PLACES(rbp, REG_RBP), PLACES(rsp, REG_RSP), PLACES(r8, REG_R8),
		PLACES(r9, REG_R9),   PLACES(r10, REG_R10), PLACES(r11, REG_R11),
		PLACES(r12, REG_R12), PLACES(r13, REG_R13), PLACES(r14, REG_R14),
		PLACES(r15, REG_R15), PLACES(rip, REG_RIP),
	};
	const struct arch *arch = host_arch();

	assert_int_equal(arch->register_count, ARRAY_SIZE(by_dwarf));
	for (size_t i = 0; i < ARRAY_SIZE(by_dwarf); i++) {
		const struct arch_register *reg = &arch->registers[arch_register_of_dwarf(arch, i)];

		assert_string_equal(reg->name, by_dwarf[i].name);
		assert_int_equal(reg->in_signal_context, by_dwarf[i].in_signal_context);
		assert_int_equal(reg->in_core, by_dwarf[i].in_core);
	}
	assert_int_equal(arch->thread_pointer_in_core.offset,
			 offsetof(struct elf_prstatus, pr_reg) +
				 offsetof(struct user_regs_struct, fs_base));
}
#else
static void registers_lie_where_the_system_headers_say(unused_state)
{
	const size_t context = sizeof(siginfo_t), core = offsetof(struct elf_prstatus, pr_reg);
	const struct arch *arch = host_arch();

	assert_int_equal(arch->register_count, 33);
	for (size_t i = 0; i < 31; i++) {
		const struct arch_register *reg = &arch->registers[arch_register_of_dwarf(arch, i)];

		assert_int_equal(strtol(reg->name + 1, NULL, 10), i);
		assert_int_equal(reg->in_signal_context,
				 context + offsetof(ucontext_t, uc_mcontext.regs[i]));
		assert_int_equal(reg->in_core, core + offsetof(struct user_regs_struct, regs[i]));
	}
	assert_int_equal(arch->registers[REGISTER_SP].in_signal_context,
			 context + offsetof(ucontext_t, uc_mcontext.sp));
	assert_int_equal(arch->registers[REGISTER_PC].in_signal_context,
			 context + offsetof(ucontext_t, uc_mcontext.pc));
	assert_int_equal(arch->registers[REGISTER_SP].in_core,
			 core + offsetof(struct user_regs_struct, sp));
	assert_int_equal(arch->registers[REGISTER_PC].in_core,
			 core + offsetof(struct user_regs_struct, pc));
}
#endif

static bool is_return_address(const physical_frame_list *frames, uint64_t word)
{
	vec_for_each(frame, frames) {
		if (frame->at_return && frame->pc == word)
			return true;
	}
	return false;
}

static void sign_return_addresses(const struct segment *segment, const physical_frame_list *frames)
{
	uint64_t word;

	for (size_t at = -segment->address % sizeof(word); at < segment->length;
	     at += sizeof(word)) {
		if (segment_read(segment, segment->address + at, &word) &&
		    is_return_address(frames, word))
			memcpy((uint8_t *)segment->bytes + at, &(uint64_t){ word | SIGNATURE },
			       sizeof(word));
	}
}

static bool gives(struct replay_case *replay, const struct walk *want)
{
	struct walk walk = { 0 };

	replay_walk(replay, replay->memory, &walk);
	bool same = walk.frames.count == want->frames.count &&
		    !memcmp(walk.frames.items, want->frames.items,
			    walk.frames.count * sizeof(frame_id));

	vec_free(&walk.frames);
	return same;
}

static void check_signed(const char *path, struct replay_case *replay,
			 void *context __attribute__((unused)))
{
	const struct sample *sample = replay->sample;
	physical_frame_list physical = { 0 };
	struct walk plain = { .physical = &physical };

	replay_walk(replay, replay->memory, &plain);
	if (!(sample->flags & RECORD_SKIDDED))
		assert_int_equal(plain.leaf_pc, sample->registers.value[REGISTER_PC]);
	sign_return_addresses(&sample->stack, &physical);
	for (size_t i = 0; i < sample->chunk_count; i++)
		sign_return_addresses(&sample->chunks[i], &physical);
	replay->arch.signature_bits = 0;
	if (gives(replay, &plain))
		fail_msg("%s: the signatures changed nothing", path);
	replay->arch.signature_bits = SIGNATURE_BITS;
	if (!gives(replay, &plain))
		fail_msg("%s: a signature was not stripped", path);
	vec_free(&physical);
	vec_free(&plain.frames);
}

static void signed_return_addresses_give_the_same_stacks(unused_state)
{
	visit_cases(check_signed, NULL);
}

/* A leaf that has the given rule, and a root everywhere else. */
struct two_functions {
	struct native_substitute native;
	struct site *leaf, *root;
};

static struct site *site_at(struct native_substitute *native, uint64_t pc, bool at_return)
{
	const struct two_functions *code = container_of(native, struct two_functions, native);

	return pc == LEAF && !at_return ? code->leaf : code->root;
}

static bool is_code(const struct native_substitute *native __attribute__((unused)),
		    uint64_t address)
{
	return address >= LEAF;
}

/* The stack holds an old return address, and the link register the real one. */
static enum step step_leaf(uint8_t link_register, struct step_rule rule, uint64_t *pc)
{
	static const uint64_t stack[] = { CALLER + 0x100 };
	struct arch arch = *host_arch();
	struct site leaf = { .rule = rule, .flags = SITE_EXAMINED };
	struct site root = { .rule.kind = RULE_ROOT, .flags = SITE_EXAMINED };
	struct two_functions code = { { .site = site_at, .is_code = is_code, .arch = &arch },
				      &leaf,
				      &root };
	struct native_space *space = native_space_substitute(&code.native);
	const struct sample sample = { .stack = { STACK, (const uint8_t *)stack, sizeof(stack) } };
	struct walk walk = { .arch = &arch, .sample = &sample };

	arch.link_register = link_register;
	arch.signature_bits = SIGNATURE_BITS;
	walk.registers = (struct registers){
		.known = REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP) |
			 REGISTER_BIT(LINK_REGISTER),
		.value = { [REGISTER_PC] = LEAF,
			   [REGISTER_SP] = STACK,
			   [LINK_REGISTER] = CALLER | SIGNATURE },
	};
	enum step step = native_step(space, &walk);

	*pc = walk_pc(&walk);
	vec_free(&walk.frames);
	native_space_free(space);
	return step;
}

static void a_leaf_returns_by_its_link_register(unused_state)
{
	const struct step_rule rule = {
		.kind = RULE_FRAME,
		.cfa.base = REGISTER_SP,
		.saved = { [REGISTER_PC] = { SAVED_VALUE, LINK_REGISTER, 0 },
			   [REGISTER_SP] = { SAVED_VALUE, BASE_CFA, 0 } },
	};
	uint64_t pc;

	assert_int_equal(step_leaf(LINK_REGISTER, rule, &pc), STEP_CALLER);
	assert_int_equal(pc, CALLER);
}

static void the_stack_is_searched_for_a_leaf_only_if_calls_push(unused_state)
{
	const struct step_rule none = { .kind = RULE_UNKNOWN_FRAME };
	uint64_t pc;

	assert_int_equal(step_leaf(NO_REGISTER, none, &pc), STEP_CALLER);
	assert_int_equal(step_leaf(LINK_REGISTER, none, &pc), STEP_STOP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(registers_lie_where_the_system_headers_say),
		cmocka_unit_test(signed_return_addresses_give_the_same_stacks),
		cmocka_unit_test(a_leaf_returns_by_its_link_register),
		cmocka_unit_test(the_stack_is_searched_for_a_leaf_only_if_calls_push),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
