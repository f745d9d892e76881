/* Where control goes after an instruction. */
#include <string.h>

#include "arch/x86_64/decode.h"
#include "arch/x86_64/x86_64.h"
#include "target/memory.h"

static enum flow flow_of(const struct x86_instruction *instruction)
{
	uint8_t opcode = instruction->opcode, extension = instruction->extension;

	if (instruction->map == X86_MAP_0F && opcode >> 4 == 8)
		return FLOW_BRANCH;
	if (instruction->map == X86_MAP_0F && (opcode == 0x0b || opcode == 0xb9 || opcode == 0xff))
		return FLOW_LEAVE; /* ud2, ud1, ud0 */
	if (instruction->map != X86_MAP_ONE_BYTE)
		return FLOW_ON;
	switch (opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3: /* loop, jrcxz */
		return FLOW_BRANCH;
	case 0xc7:
		return extension == 7 ? FLOW_BRANCH : FLOW_ON; /* xbegin; mov */
	case 0xe8:
		return FLOW_CALL;
	case 0xe9:
	case 0xeb:
		return FLOW_JUMP;
	case 0xc2:
	case 0xc3: /* ret */
	case 0xcc: /* int3 */
	case 0xf4: /* hlt */
		return FLOW_LEAVE;
	case 0xff:
		return extension == 2 ? FLOW_CALL : extension == 4 ? FLOW_LEAVE : FLOW_ON;
	default:
		return FLOW_ON;
	}
}

bool x86_decode_flow(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out)
{
	struct x86_instruction decoded;

	if (!x86_decode(bytes, size, &decoded))
		return false;
	*out = (struct instruction){ .length = decoded.length, .flow = flow_of(&decoded) };
	if (out->flow != FLOW_ON && out->flow != FLOW_LEAVE && decoded.opcode != 0xff)
		out->target = address + decoded.length + decoded.immediate;
	return true;
}

bool x86_follows_call(struct memory *memory, uint64_t address)
{
	uint8_t before[8];

	if (!memory_read(memory, address - sizeof(before), before, sizeof(before)))
		return false;
	for (size_t length = 2; length <= sizeof(before); length++) {
		struct x86_instruction last;

		if (x86_decode(before + sizeof(before) - length, length, &last) &&
		    last.length == length && flow_of(&last) == FLOW_CALL)
			return true;
	}
	return false;
}

/* mov r10, ADDRESS; call r10, or jmp r10. This is how HotSpot reaches beyond 2 GiB. */
uint64_t x86_far_target(const uint8_t *code, size_t size, uint64_t address __attribute__((unused)),
			size_t previous, size_t offset)
{
	uint64_t target = 0;

	if (offset - previous == 2 + sizeof(target) && size - offset >= 3 &&
	    memcmp(code + previous, "\x49\xba", 2) == 0 &&
	    (memcmp(code + offset, "\x41\xff\xd2", 3) == 0 ||
	     memcmp(code + offset, "\x41\xff\xe2", 3) == 0))
		memcpy(&target, code + previous + 2, sizeof(target));
	return target;
}
