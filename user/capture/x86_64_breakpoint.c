#include "capture/x86_64_breakpoint.h"

enum opcode {
	REX_B = 0x41,
	PUSH = 0x50, /* plus the register */
	NOP = 0x90,
	CALL = 0xe8,
	JUMP = 0xe9,
	SHORT_JUMP = 0xeb,
};

static bool is_push(uint8_t opcode)
{
	return (opcode & ~7) == PUSH;
}

bool breakpoint_needs_step(const uint8_t code[static PROBED_CODE_SIZE])
{
	return !is_push(code[code[0] == REX_B]) && code[0] != NOP && code[0] != CALL &&
	       code[0] != JUMP && code[0] != SHORT_JUMP;
}

bool breakpoint_has_skipped(const struct breakpoint *breakpoint, const struct sample *sample)
{
	static const uint8_t dwarf_numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	const uint64_t *registers = sample->registers.value;
	uint64_t top;

	if (registers[REGISTER_PC] != breakpoint->address + 1)
		return false;
	/* A push is as short as the breakpoint: only the stack tells whether it has been done. */
	return !is_push(breakpoint->code[0]) ||
	       (sample_read(sample, registers[REGISTER_SP], &top) &&
		top != registers[dwarf_numbers[breakpoint->code[0] - PUSH]]);
}
