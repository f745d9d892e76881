/* Where control goes after an instruction, and the instruction as text. */
#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/emulate.h"
#include "base/alloc.h"
#include "base/reader.h"

/* A constant of 64 bits takes a move and three inserts. */
#define MAX_ADDRESS_INSTRUCTIONS 4
/* In bytes: from the last branch to a slow path to where that returns, and then to its `adr`. */
#define MAX_FAST_PATH 64
#define MAX_SLOW_PATH 24

static enum flow flow_of(enum a64_kind kind)
{
	switch (kind) {
	case A64_BRANCH:
		return FLOW_BRANCH;
	case A64_JUMP:
		return FLOW_JUMP;
	case A64_CALL:
	case A64_CALL_REGISTER:
		return FLOW_CALL;
	case A64_JUMP_REGISTER:
	case A64_RETURN:
	case A64_TRAP:
		return FLOW_LEAVE;
	default:
		return FLOW_ON;
	}
}

bool a64_decode_flow(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out)
{
	if (size < A64_INSTRUCTION_SIZE)
		return false;
	const struct a64_instruction decoded = a64_decode_at(bytes, size, 0);

	*out = (struct instruction){ .length = A64_INSTRUCTION_SIZE,
				     .flow = flow_of(decoded.kind) };
	if (decoded.kind >= A64_BRANCH && decoded.kind <= A64_CALL)
		out->target = address + decoded.immediate;
	return true;
}

static bool makes_return_address(struct memory *memory, uint64_t slow_path, uint64_t address)
{
	for (uint64_t at = slow_path; at < slow_path + MAX_SLOW_PATH; at += A64_INSTRUCTION_SIZE) {
		const struct a64_instruction step = a64_read(memory, at);

		if (step.kind == A64_ADDRESS || step.kind >= A64_BRANCH)
			return step.data[0] == A64_LR && at + step.immediate == address;
	}
	return false;
}

/* C1's slow way to unlock is `adr x30` and a jump, which returns to the end of the fast way. */
bool a64_follows_call(struct memory *memory, uint64_t address)
{
	if (address % A64_INSTRUCTION_SIZE)
		return false;
	if (flow_of(a64_read(memory, address - A64_INSTRUCTION_SIZE).kind) == FLOW_CALL)
		return true;
	uint8_t code[MAX_FAST_PATH];
	const uint64_t start = address - sizeof(code);

	if (!memory_read(memory, start, code, sizeof(code)))
		return false;
	for (size_t at = 0; at < sizeof(code); at += A64_INSTRUCTION_SIZE) {
		const struct a64_instruction step = a64_decode_at(code, sizeof(code), at);
		uint64_t target = start + at + step.immediate;

		if ((step.kind == A64_BRANCH || step.kind == A64_JUMP) && target > address &&
		    makes_return_address(memory, target, address))
			return true;
	}
	return false;
}

uint64_t a64_constant_before(const uint8_t *code, size_t size, uint64_t address, size_t offset,
			     uint8_t reg)
{
	uint64_t inserted = 0, kept = ~0ULL, added = 0;

	for (int i = 0; i < MAX_ADDRESS_INSTRUCTIONS && offset >= A64_INSTRUCTION_SIZE; i++) {
		offset -= A64_INSTRUCTION_SIZE;
		const struct a64_instruction step = a64_decode_at(code, size, offset);
		struct reader literal = reader_at(code, size, offset + step.immediate);

		if (step.data[0] != reg)
			break;
		if (step.kind == A64_CONSTANT)
			return ((step.immediate & kept) | inserted) + added;
		if (step.kind == A64_PAGE)
			return (((a64_page_of(address + offset) + step.immediate) & kept) |
				inserted) +
			       added;
		if (step.kind == A64_LITERAL && !i)
			return reader_unsigned(&literal, sizeof(uint64_t));
		if (step.kind == A64_INSERT) {
			inserted |= (uint64_t)step.immediate << step.shift & kept;
			kept &= ~(0xffffULL << step.shift);
		} else if (step.kind == A64_ADD && step.has_immediate && step.base == reg && !i) {
			added = step.immediate;
		} else {
			break;
		}
	}
	return 0;
}

/* A call reaches only 128 MiB, so HotSpot's may go by `ldr x8, ADDRESS; br x8` in the same blob. */
uint64_t a64_far_target(const uint8_t *code, size_t size, uint64_t address,
			size_t previous __attribute__((unused)), size_t offset)
{
	struct a64_instruction jump = a64_decode_at(code, size, offset);

	if (jump.kind == A64_CALL) {
		offset += jump.immediate + A64_INSTRUCTION_SIZE;
		jump = a64_decode_at(code, size, offset);
		if (jump.kind != A64_JUMP_REGISTER)
			return 0;
	}
	return jump.kind == A64_JUMP_REGISTER || jump.kind == A64_CALL_REGISTER
		       ? a64_constant_before(code, size, address, offset, jump.base)
		       : 0;
}

static bool print(const struct instruction_printer *printer __attribute__((unused)),
		  const uint8_t *bytes, size_t size, uint64_t address, char *text, size_t room)
{
	struct reader reader = reader_at(bytes, size, 0);

	return size == A64_INSTRUCTION_SIZE &&
	       a64_format(reader_unsigned(&reader, size), address, text, room);
}

struct instruction_printer *a64_open_printer(struct error *err __attribute__((unused)))
{
	return xmemdup(&(struct instruction_printer){ print }, sizeof(struct instruction_printer));
}
