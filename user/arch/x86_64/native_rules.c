/* Rules for native code that has no CFI. */
#include "arch/x86_64/emulate.h"
#include "arch/x86_64/x86_64.h"

#define ANY (-1)
#define MAX_PATTERN 24
/* Instructions to emulate for one site. */
#define EMULATION_BUDGET 4000
#define MAX_PUSHES 8

bool x86_is_new_thread(const struct registers *registers)
{
	return register_is_known(registers, X86_RAX) && !registers->value[X86_RAX];
}

/* The return address is just under the CFA, and no other register is known. */
static struct step_rule bare_rule(enum x86_register base, int32_t offset)
{
	return (struct step_rule){
		.kind = RULE_FRAME,
		.cfa = { .base = base, .offset = offset },
		.saved = { [X86_RIP] = { SAVED_AT, BASE_CFA, -8 },
			   [X86_RSP] = { SAVED_VALUE, BASE_CFA, 0 } },
	};
}

/* Code that no general rule explains. A PC from @first to @last bytes into it is of @kind. */
static const struct pattern {
	enum rule_kind kind;
	uint8_t first, last, length;
	int16_t bytes[MAX_PATTERN];
} patterns[] = {
	/* mov $SYS_rt_sigreturn,%rax; syscall */
	{ RULE_SIGNAL, 0, 9, 9, { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 } },
	/* glibc's clone and clone3: syscall; test %rax,%rax; jl error; je child; ret */
	{ RULE_CLONE, 0, 9, 10, { 0x0f, 0x05, 0x48, 0x85, 0xc0, 0x7c, ANY, 0x74, 0x01, 0xc3 } },
	/* musl's clone: syscall; test %eax,%eax; jne parent; xor %ebp,%ebp; pop %rdi; call *%r9 */
	{ RULE_CLONE,
	  0,
	  4,
	  11,
	  { 0x0f, 0x05, 0x85, 0xc0, 0x75, ANY, 0x31, 0xed, 0x5f, 0x41, 0xff } },
	/* Its child: xor %ebp,%ebp; pop %rdi; call *%r9; mov %eax,%edi; exit */
	{ RULE_ROOT,
	  0,
	  14,
	  14,
	  { 0x31, 0xed, 0x5f, 0x41, 0xff, 0xd1, 0x89, 0xc7, 0x31, 0xc0, 0xb0, 0x3c, 0x0f, 0x05 } },
};

static bool matches(const struct pattern *pattern, const uint8_t *code)
{
	for (size_t i = 0; i < pattern->length; i++)
		if (pattern->bytes[i] != ANY && pattern->bytes[i] != code[i])
			return false;
	return true;
}

/* RULE_MISSING if none matches. @code has MAX_PATTERN bytes on either side. */
static enum rule_kind match_patterns(const uint8_t *code)
{
	for (const struct pattern *p = patterns; p < patterns + ARRAY_SIZE(patterns); p++)
		for (size_t offset = p->first; offset <= p->last; offset++)
			if (matches(p, code - offset))
				return p->kind;
	return RULE_MISSING;
}

bool x86_is_coroutine_exit(struct memory *memory, uint64_t address)
{
	/* glibc's __start_context: mov %rbx,%rsp; then mov (%rsp),%rdi or, in old ones, pop %rdi */
	static const struct pattern exits[] = {
		{ .length = 10,
		  .bytes = { 0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24, 0x48, 0x85, 0xff } },
		{ .length = 7, .bytes = { 0x48, 0x89, 0xdc, 0x5f, 0x48, 0x85, 0xff } },
	};
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	uint8_t code[16] = { 0 };

	memory_read_some(memory, address, code, sizeof(code));
	const uint8_t *first =
		memcmp(code, endbr64, sizeof(endbr64)) ? code : code + sizeof(endbr64);

	return matches(&exits[0], first) || matches(&exits[1], first);
}

struct inference {
	uint64_t pc;
	bool at_return;
	bool called; /* a call has been passed */
	int32_t highest_call; /* the greatest SP at any of them, from the SP at the start */
	struct step_rule rule;
};

static bool is_offset_from(struct symbolic_value value, enum x86_register base)
{
	return value.base == base && !value.loads;
}

static struct saved_register saved_as(struct symbolic_value value, const struct cfa_rule *cfa)
{
	bool near_cfa = value.loads && value.base == cfa->base && !cfa->indirect;
	int64_t offset = (int64_t)value.offset[0] - (near_cfa ? cfa->offset : 0);

	if (!symbolic_is_computable(value) || value.loads > 1 || value.offset[1] ||
	    offset != (int16_t)offset)
		return (struct saved_register){ SAVED_UNKNOWN, 0, 0 };
	return (struct saved_register){ value.loads ? SAVED_AT : SAVED_VALUE,
					near_cfa ? BASE_CFA : value.base, offset };
}

/* The rule for a machine that is about to return. */
static bool rule_at_exit(const struct machine *machine, struct step_rule *rule)
{
	struct symbolic_value sp = machine_register(machine, X86_RSP), cfa = symbolic_add(sp, 8);

	if (!symbolic_is_computable(cfa) || cfa.loads > 1)
		return false;
	*rule = bare_rule(cfa.base, cfa.offset[0]);
	rule->cfa.indirect = cfa.loads;
	rule->cfa.addend = cfa.offset[1];
	if (!cfa.loads)
		rule->saved[X86_RIP] = saved_as(machine_word(machine, sp), &rule->cfa);
	for (size_t i = X86_RBP; i < X86_RULE_REGISTER_COUNT; i++)
		rule->saved[i] = saved_as(machine_register(machine, i), &rule->cfa);
	return rule->saved[X86_RIP].how != SAVED_UNKNOWN;
}

/* A jump through the GOT or after an epilogue is a tail call. Any other may be a switch. */
static bool is_tail_call(const struct x86_instruction *jump, struct symbolic_value sp)
{
	return (jump->rm == NO_REGISTER && jump->base == NO_REGISTER) ||
	       (is_offset_from(sp, X86_RSP) && sp.offset[0] > 0);
}

static bool accept_exit(void *context, const struct x86_event *event)
{
	struct inference *inference = context;
	struct symbolic_value sp = machine_register(event->machine, X86_RSP);
	bool from_sp = is_offset_from(sp, X86_RSP);

	if (event->type == X86_CALL && from_sp) {
		inference->highest_call = inference->called
						  ? MAX(inference->highest_call, sp.offset[0])
						  : sp.offset[0];
		inference->called = true;
	}
	if (event->type != X86_RETURN &&
	    (event->type != X86_JUMP_INDIRECT || !is_tail_call(event->instruction, sp)))
		return false;
	/*
	 * A function that calls has a frame, if only to align the stack. A path that leaves with
	 * the same SP as at a call has thus run past a call that never returns, into another
	 * function.
	 */
	if (from_sp && inference->called && sp.offset[0] <= inference->highest_call)
		return false;
	return rule_at_exit(event->machine, &inference->rule);
}

static bool holds(struct symbolic_value value, enum x86_register reg)
{
	return is_offset_from(value, reg) && !value.offset[0];
}

/* Where a machine that started at a function's entry keeps the caller's @reg. */
static struct saved_register find_saved(const struct machine *machine, enum x86_register reg)
{
	for (int offset = -8; offset >= -8 * MAX_PUSHES; offset -= 8)
		if (holds(machine_word(machine, symbolic_add(symbolic_register(X86_RSP), offset)),
			  reg))
			return (struct saved_register){ SAVED_AT, BASE_CFA, offset - 8 };
	if (holds(machine_register(machine, reg), reg))
		return (struct saved_register){ SAVED_VALUE, reg, 0 };
	return (struct saved_register){ SAVED_UNKNOWN, 0, 0 };
}

/* From a function's entry: stops at the call in question, or where RBP becomes a frame pointer. */
static bool accept_from_entry(void *context, const struct x86_event *event)
{
	struct inference *inference = context;
	struct symbolic_value sp = machine_register(event->machine, X86_RSP);

	if (!is_offset_from(sp, X86_RSP) || sp.offset[0] > 0 || sp.offset[0] < -(int32_t)MIB)
		return false;
	if (event->type == X86_FRAME_SETUP && !inference->called && event->pc < inference->pc &&
	    sp.offset[0] == -8 && holds(machine_word(event->machine, sp), X86_RBP)) {
		inference->rule = arch_x86_64.frame_pointer_rule;
		return true;
	}
	if (event->type != X86_CALL)
		return false;
	inference->called = true;
	if (!inference->at_return || event->pc + event->instruction->length != inference->pc)
		return false;
	inference->rule = bare_rule(X86_RSP, 8 - sp.offset[0]);
	for (size_t i = X86_RBP; i < X86_RULE_REGISTER_COUNT; i++)
		inference->rule.saved[i] = find_saved(event->machine, i);
	return true;
}

/* Follows the code to its function's exit; for one that has none, from its entry. */
static struct step_rule emulate(struct memory *memory, uint64_t function, uint64_t pc,
				bool at_return)
{
	struct inference inference = { .pc = pc, .at_return = at_return, .called = at_return };
	struct x86_emulation emulation = { .memory = memory,
					   .end = UINT64_MAX,
					   .budget = EMULATION_BUDGET,
					   .accept = accept_exit,
					   .context = &inference };

	if (x86_emulate(&emulation, pc))
		return inference.rule;
	inference.called = false;
	emulation.accept = accept_from_entry;
	emulation.begin = function;
	if (function && x86_emulate(&emulation, emulation.begin))
		return inference.rule;
	return (struct step_rule){ .kind = RULE_UNKNOWN_FRAME };
}

struct step_rule x86_infer_rule(struct memory *memory, uint64_t function, uint64_t pc,
				bool at_return)
{
	uint8_t window[2 * MAX_PATTERN] = { 0 }, *code = window + MAX_PATTERN;
	struct step_rule rule = arch_x86_64.entry_rule;

	if (!memory_read_some(memory, pc, code, MAX_PATTERN))
		return (struct step_rule){ .kind = RULE_MISSING };
	memory_read_some(memory, pc - MAX_PATTERN, window, MAX_PATTERN);

	enum rule_kind kind = match_patterns(code);

	if (kind != RULE_MISSING)
		rule.kind = kind;
	else if (at_return || pc != function)
		rule = emulate(memory, function, pc, at_return);
	return rule;
}
