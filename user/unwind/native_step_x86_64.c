#include "unwind/native_step_x86_64.h"

#include <sys/ucontext.h>

#define ANY (-1)
#define MAX_PATTERN 24
#define MAX_CALL_SIZE 7
#define MAX_PROLOGUE 16

struct registers signal_context_read(const struct sample *sample, uint64_t context)
{
	static const uint8_t slots[REGISTER_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};
	uint64_t saved = context + offsetof(ucontext_t, uc_mcontext.gregs);
	struct registers registers = { 0 };

	for (size_t reg = 0; reg < REGISTER_COUNT; reg++)
		if (sample_read(sample, saved + slots[reg] * sizeof(greg_t), &registers.value[reg]))
			registers.known |= REGISTER_BIT(reg);
	return registers;
}

bool is_new_thread(const struct registers *registers)
{
	return (registers->known & REGISTER_BIT(X86_RAX)) && !registers->value[X86_RAX];
}

/* The return address is just under the CFA, and no other register is known. */
static struct step_rule bare_rule(enum reg base, int32_t offset)
{
	return (struct step_rule){
		.kind = RULE_FRAME,
		.cfa = { .base = base, .offset = offset },
		.saved = { [RULE_PC] = { SAVED_AT, BASE_CFA, -8 },
			   [RULE_SP] = { SAVED_VALUE, BASE_CFA, 0 } },
	};
}

struct step_rule frame_pointer_rule(void)
{
	struct step_rule rule = bare_rule(X86_RBP, 16);

	rule.saved[RULE_FP] = (struct saved_register){ SAVED_AT, BASE_CFA, -16 };
	return rule;
}

struct step_rule leaf_rule(void)
{
	struct step_rule rule = bare_rule(X86_RSP, 8);

	for (size_t i = RULE_FP; i < RULE_REGISTER_COUNT; i++)
		rule.saved[i] = (struct saved_register){ SAVED_VALUE, rule_registers[i], 0 };
	return rule;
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

/* Whether the function's first @length bytes hold `push %rbp; mov %rsp,%rbp`. */
static bool sets_frame_pointer(struct memory *memory, uint64_t function, size_t length)
{
	uint8_t code[MAX_PROLOGUE];

	length = memory_read_some(memory, function, code, MIN(length, sizeof(code)));
	return memmem(code, length, "\x55\x48\x89\xe5", 4);
}

struct step_rule infer_rule(struct memory *memory, const struct site *site, uint64_t pc,
			    bool at_return)
{
	uint8_t window[2 * MAX_PATTERN] = { 0 }, *code = window + MAX_PATTERN;
	bool in_function = site->flags & SITE_IN_FUNCTION;

	if (!memory_read_some(memory, pc, code, MAX_PATTERN))
		return (struct step_rule){ .kind = RULE_MISSING };
	memory_read_some(memory, pc - MAX_PATTERN, window, MAX_PATTERN);

	enum rule_kind kind = match_patterns(code);

	if (kind != RULE_MISSING) {
		struct step_rule rule = leaf_rule();

		rule.kind = kind;
		return rule;
	}
	if (!at_return && ((in_function && !site->function_offset) || code[0] == 0xc3 /* ret */))
		return leaf_rule();
	if (in_function &&
	    sets_frame_pointer(memory, pc - site->function_offset, site->function_offset))
		return frame_pointer_rule();
	return (struct step_rule){ .kind = RULE_UNKNOWN_FRAME };
}

/* The length of `call *OPERAND` at @code; 0 if it is something else. */
static size_t indirect_call_size(const uint8_t *code)
{
	unsigned int mode = code[1] >> 6, operation = code[1] >> 3 & 7, base = code[1] & 7;
	bool has_index = mode != 3 && base == 4;

	if (code[0] != 0xff || operation != 2)
		return 0;
	if (has_index)
		base = code[2] & 7;
	if (mode == 2 || (mode == 0 && base == 5))
		return 2 + has_index + 4;
	return 2 + has_index + (mode == 1);
}

bool follows_call(struct memory *memory, uint64_t address)
{
	uint8_t code[MAX_CALL_SIZE + 1] = { 0 }, *end = code + MAX_CALL_SIZE;

	if (!memory_read(memory, address - MAX_CALL_SIZE, code, MAX_CALL_SIZE))
		return false;
	for (size_t size = 2; size <= MAX_CALL_SIZE; size++)
		if (indirect_call_size(end - size) == size)
			return true;
	return end[-5] == 0xe8; /* call TARGET */
}
