/* Rules for native code that has no CFI, or whose CFI does not tell all. */
#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/emulate.h"

/* Instructions to emulate for one site. */
#define EMULATION_BUDGET 4000
/* For the resolver of a symbol that is bound lazily. */
#define PUSHED_BY_PLT 16

#define SYSTEM_CALL 0xd4000001
#define SET_CALL_NUMBER(number) (0xd2800008 | (number) << 5) /* mov x8, NUMBER */
#define RT_SIGRETURN 139
#define CLONE 220
#define CLONE3 435

static uint32_t word_at(struct memory *memory, uint64_t address)
{
	uint32_t word;

	return memory_read(memory, address, &word, sizeof(word)) ? word : 0;
}

static bool makes_system_call(struct memory *memory, uint64_t address, uint32_t number)
{
	return word_at(memory, address) == SET_CALL_NUMBER(number) &&
	       word_at(memory, address + A64_INSTRUCTION_SIZE) == SYSTEM_CALL;
}

/* glibc: svc; cmp x0, #0; b.eq child. musl: svc; cbz x0, child. fork() tests for an error first. */
static bool follows_clone(struct memory *memory, uint64_t pc)
{
	const uint32_t compare_with_zero = 0xf100001f;
	const uint64_t test = word_at(memory, pc - A64_INSTRUCTION_SIZE) == compare_with_zero
				      ? pc - A64_INSTRUCTION_SIZE
				      : pc;
	const uint64_t call = test - 2 * A64_INSTRUCTION_SIZE;

	return (makes_system_call(memory, call, CLONE) ||
		makes_system_call(memory, call, CLONE3)) &&
	       (word_at(memory, test) == compare_with_zero ||
		a64_read(memory, test).kind == A64_BRANCH);
}

/* `bti c; stp x8, x9, [sp, -N]!`. The CFI tells only after the first of what the PLT has pushed. */
static bool starts_resolver(struct memory *memory, uint64_t pc)
{
	return (word_at(memory, pc + A64_INSTRUCTION_SIZE) & 0xffc07fff) == 0xa98027e8 &&
	       a64_read(memory, pc).kind == A64_OTHER && !a64_read(memory, pc).writes;
}

/* The CFI of clone goes on past the system call, and describes only the parent. */
void a64_amend_rule(struct memory *memory, uint64_t pc, struct step_rule *rule)
{
	if (follows_clone(memory, pc))
		rule->kind = RULE_CLONE;
	else if (starts_resolver(memory, pc))
		rule->cfa.offset = PUSHED_BY_PLT;
}

bool a64_is_new_thread(const struct registers *registers)
{
	return register_is_known(registers, A64_X0) && !registers->value[A64_X0];
}

/* glibc's __startcontext: from 2.41 blr x20; then mov x0, x19; cbnz x0, setcontext; b exit */
bool a64_is_coroutine_exit(struct memory *memory, uint64_t address)
{
	const uint32_t call_coroutine = 0xd63f0280, take_next_context = 0xaa1303e0;
	const uint32_t if_there_is_one = 0xb5000000, any_target = 0x00ffffe0;
	uint32_t code[4];

	if (!memory_read(memory, address - sizeof(*code), code, sizeof(code)) ||
	    code[1] != take_next_context || (code[2] & ~any_target) != if_there_is_one)
		return false;
	enum a64_kind before = a64_decode(code[0]).kind;

	return a64_decode(code[3]).kind == A64_JUMP &&
	       (code[0] == call_coroutine || (before != A64_CALL && before != A64_CALL_REGISTER));
}

struct inference {
	struct memory *memory;
	uint64_t pc;
	bool at_return;
	bool called; /* a call has been passed */
	struct step_rule rule;
};

static bool is_offset_from(struct symbolic_value value, uint8_t base)
{
	return value.base == base && !value.loads;
}

static struct saved_register saved_as(struct symbolic_value value)
{
	if (!symbolic_is_computable(value) || value.loads > 1 || value.offset[1] ||
	    value.offset[0] != (int16_t)value.offset[0])
		return (struct saved_register){ SAVED_UNKNOWN, 0, 0 };
	return (struct saved_register){ value.loads ? SAVED_AT : SAVED_VALUE, value.base,
					value.offset[0] };
}

/* Linkers leave through x16 and x17, and so do tail calls. Any other jump may be a switch. */
static bool is_tail_call(const struct a64_event *event)
{
	struct symbolic_value sp = machine_register(event->machine, A64_SP);

	return event->type == A64_AT_JUMP_INDIRECT &&
	       (event->instruction->base == A64_X(16) || event->instruction->base == A64_X(17) ||
		(is_offset_from(sp, A64_SP) && sp.offset[0] > 0));
}

/* The head of a PLT is `stp x16, x30, [sp, -16]!`, three instructions, and then @jump. */
static int64_t pushed_for_resolver(struct memory *memory, uint64_t jump)
{
	return word_at(memory, jump - 4 * A64_INSTRUCTION_SIZE) == 0xa9bf7bf0 ? PUSHED_BY_PLT : 0;
}

/* A path that runs past a call that never returns has lost the link register, and is declined. */
static bool accept_exit(void *context, const struct a64_event *event)
{
	struct inference *inference = context;
	struct step_rule *rule = &inference->rule;

	if (event->type != A64_AT_RETURN && !is_tail_call(event))
		return false;
	const struct symbolic_value cfa =
		symbolic_add(machine_register(event->machine, A64_SP),
			     pushed_for_resolver(inference->memory, event->pc));
	const struct symbolic_value pc = machine_register(
		event->machine, event->type == A64_AT_RETURN ? event->instruction->base : A64_LR);

	if (!symbolic_is_computable(cfa) || cfa.loads > 1 ||
	    (inference->at_return && is_offset_from(pc, A64_LR)))
		return false;
	*rule = arch_aarch64.entry_rule;
	rule->cfa = (struct cfa_rule){ .base = cfa.base,
				       .offset = cfa.offset[0],
				       .indirect = cfa.loads,
				       .addend = cfa.offset[1] };
	rule->saved[A64_PC] = saved_as(pc);
	for (size_t reg = A64_FP; reg < A64_RULE_REGISTER_COUNT; reg++)
		rule->saved[reg] = saved_as(machine_register(event->machine, reg));
	return rule->saved[A64_PC].how != SAVED_UNKNOWN;
}

/* Where a machine that started at a function's entry has saved the caller's @reg. */
static struct saved_register find_saved(const struct machine *machine, uint8_t reg,
					const struct cfa_rule *cfa)
{
	struct symbolic_value place = machine_place_of(machine, symbolic_register(reg));

	if (!is_offset_from(place, A64_SP))
		return saved_as(SYMBOLIC_UNKNOWN);
	place.base = cfa->base;
	return saved_as(symbolic_load(symbolic_add(place, cfa->offset)));
}

/* From a function's entry: stops at the call in question, or where x29 becomes a frame pointer. */
static bool accept_from_entry(void *context, const struct a64_event *event)
{
	struct inference *inference = context;
	const struct symbolic_value sp = machine_register(event->machine, A64_SP);
	struct step_rule *rule = &inference->rule;
	bool sets_frame = event->type == A64_AT_FRAME_SETUP && !inference->called &&
			  event->pc < inference->pc && event->instruction->index == NO_REGISTER;
	bool is_the_call = event->type == A64_AT_CALL && inference->at_return &&
			   event->pc + A64_INSTRUCTION_SIZE == inference->pc;

	inference->called |= event->type == A64_AT_CALL;
	if (!(sets_frame || is_the_call) || !is_offset_from(sp, A64_SP) || sp.offset[0] > 0 ||
	    sp.offset[0] < -(int32_t)MIB)
		return false;
	*rule = arch_aarch64.entry_rule;
	rule->cfa.base = sets_frame ? A64_FP : A64_SP;
	rule->cfa.offset = -sp.offset[0] - (sets_frame ? event->instruction->immediate : 0);
	rule->saved[A64_PC] = find_saved(event->machine, A64_LR, &rule->cfa);
	for (size_t reg = A64_FP; reg < A64_RULE_REGISTER_COUNT; reg++)
		rule->saved[reg] = find_saved(event->machine, reg, &rule->cfa);
	return rule->saved[A64_PC].how != SAVED_UNKNOWN;
}

/* Follows the code to its function's exit; for one that has none, from its entry. */
static struct step_rule emulate(struct memory *memory, uint64_t function, uint64_t pc,
				bool at_return)
{
	struct inference inference = { .memory = memory, .pc = pc, .at_return = at_return };
	struct a64_emulation emulation = { .memory = memory,
					   .end = UINT64_MAX,
					   .budget = EMULATION_BUDGET,
					   .accept = accept_exit,
					   .context = &inference };

	if (a64_emulate(&emulation, pc))
		return inference.rule;
	emulation.accept = accept_from_entry;
	emulation.begin = function;
	if (function && a64_emulate(&emulation, function))
		return inference.rule;
	return (struct step_rule){ .kind = RULE_UNKNOWN_FRAME };
}

struct step_rule a64_infer_rule(struct memory *memory, uint64_t function, uint64_t pc,
				bool at_return)
{
	struct step_rule rule = arch_aarch64.entry_rule;
	uint32_t word;

	if (!memory_read(memory, pc, &word, sizeof(word)))
		return (struct step_rule){ .kind = RULE_MISSING };
	/* The kernel leaves the PC after the call, until it has restored the registers. */
	for (uint64_t back = 0; back <= 2 * A64_INSTRUCTION_SIZE; back += A64_INSTRUCTION_SIZE) {
		if (makes_system_call(memory, pc - back, RT_SIGRETURN))
			return (struct step_rule){ .kind = RULE_SIGNAL };
	}
	if (!at_return && follows_clone(memory, pc))
		rule.kind = RULE_CLONE;
	else if (at_return || pc != function)
		rule = emulate(memory, function, pc, at_return);
	return rule;
}
