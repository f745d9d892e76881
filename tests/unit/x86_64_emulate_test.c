/* The emulator against routines whose frames are known. */
#include "unit.h"

#include "arch/x86_64/emulate.h"
#include "base/alloc.h"
#include "target/snapshot.h"

#define CODE 0x1000

static size_t parse_bytes(const char *text, uint8_t *out, size_t max)
{
	size_t count = 0;

	for (char *end; count<max && * text> ' '; text = end + 1)
		out[count++] = strtoul(text, &end, 16);
	return count;
}

struct way_out {
	struct symbolic_value return_address, frame_pointer;
};

static bool at_return(void *context, const struct x86_event *event)
{
	*(struct way_out *)context = (struct way_out){
		machine_word(event->machine, machine_register(event->machine, X86_RSP)),
		machine_register(event->machine, X86_RBP),
	};
	return event->type == X86_RETURN;
}

#define IN(reg)               \
	{                     \
		.base = (reg) \
	}
#define AT(reg, at)                                         \
	{                                                   \
		.base = (reg), .loads = 1, .offset = { at } \
	}

static void finds_the_way_out_from_any_instruction(unused_state)
{
	/* push rbp; sub rsp,32; L: push rax; pop rax; dec ecx; jnz L; add rsp,32; pop rbp; ret */
	static const char sized[] = "55 48 83 ec 20 50 58 ff c9 75 fa 48 83 c4 20 5d c3 ";
	/* push rbp; mov rbp,rsp; and rsp,-32; je L; hlt; L: call; leave; ret */
	static const char aligned[] = "55 48 89 e5 48 83 e4 e0 74 01 f4 e8 10 00 00 00 c9 c3 ";
	/* pop rax; L: push 0; dec ecx; jnz L; push rax; ret */
	static const char moved[] = "58 6a 00 ff c9 75 fa 50 c3 ";
	/* mov rbp,fs:[rsp]; ret */
	static const char by_segment[] = "64 48 8b 2c 24 c3 ";
	static const struct {
		const char *name, *code;
		uint64_t offset;
		struct way_out want;
	} cases[] = {
		{ "at the entry", sized, 0, { AT(X86_RSP, 0), IN(X86_RBP) } },
		{ "in the prologue", sized, 1, { AT(X86_RSP, 8), AT(X86_RSP, 0) } },
		{ "in the body", sized, 5, { AT(X86_RSP, 40), AT(X86_RSP, 32) } },
		{ "after a push", sized, 6, { AT(X86_RSP, 48), AT(X86_RSP, 40) } },
		{ "at the return", sized, 16, { AT(X86_RSP, 0), IN(X86_RBP) } },
		{ "before the frame pointer", aligned, 1, { AT(X86_RSP, 8), AT(X86_RSP, 0) } },
		{ "with SP aligned", aligned, 8, { AT(X86_RBP, 8), AT(X86_RBP, 0) } },
		{ "in a register", moved, 3, { IN(X86_RAX), IN(X86_RBP) } },
		{ "after a load through FS", by_segment, 0, { AT(X86_RSP, 0), IN(NO_REGISTER) } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint8_t code[64];
		size_t size = parse_bytes(cases[i].code, code, sizeof(code));
		struct way_out got;
		const struct x86_emulation emulation = { snapshot_new(NULL), CODE, CODE + size, 100,
							 at_return,	     &got };

		snapshot_put(emulation.memory, CODE, code, size);
		if (!x86_emulate(&emulation, CODE + cases[i].offset) ||
		    !symbolic_equal(&got.return_address, &cases[i].want.return_address) ||
		    !symbolic_equal(&got.frame_pointer, &cases[i].want.frame_pointer))
			fail_msg("%s", cases[i].name);
		memory_free(emulation.memory);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_the_way_out_from_any_instruction),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
