/* Sorts the instructions that HotSpot's compilers emit by what they compute. */
#include "arch/effect.h"

#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/decode.h"

/* How far before an access the instruction that makes its address is sought. */
#define MAX_ADDRESS_DISTANCE 6
/* Where an array's elements start, if the code has added that to its base beforehand. */
#define USUAL_ARRAY_HEADER 16

/* The last instruction before @offset that writes @reg, if it is near; else a trap. */
static struct a64_instruction maker_of(const uint8_t *code, size_t size, size_t offset, uint8_t reg)
{
	for (int i = 0; i < MAX_ADDRESS_DISTANCE && offset >= A64_INSTRUCTION_SIZE; i++) {
		offset -= A64_INSTRUCTION_SIZE;
		const struct a64_instruction earlier = a64_decode_at(code, size, offset);

		if (earlier.writes & REGISTER_BIT(reg))
			return earlier;
		if (earlier.kind > A64_BRANCH)
			break;
	}
	return a64_decode(0);
}

static bool adds_two_registers(const struct a64_instruction *instruction)
{
	return instruction->operation == OPERATION_ADD && !instruction->has_immediate;
}

/* No access has both an index and an offset, so one of them is in an earlier instruction. */
static void describe_access(const uint8_t *code, size_t size, size_t offset,
			    const struct a64_instruction *access, struct effect *out)
{
	out->loads = access->kind != A64_STORE;
	out->stores = access->kind != A64_LOAD;
	out->offset = access->immediate;
	if (access->base == A64_SP || access->base == A64_THREAD) {
		out->operand = access->base == A64_SP ? OPERAND_STACK : OPERAND_THREAD;
		return;
	}
	const struct a64_instruction maker = maker_of(code, size, offset, access->base);

	if (maker.kind == A64_ADD && maker.has_immediate)
		out->offset += maker.immediate;
	if (access->index != NO_REGISTER && access->base != A64_HEAP_BASE) {
		out->operand = OPERAND_ELEMENT;
		out->offset = out->offset ?: access->shift ? USUAL_ARRAY_HEADER : 0;
	} else if (adds_two_registers(&maker) && maker.base != A64_HEAP_BASE) {
		out->operand = OPERAND_ELEMENT;
	} else {
		out->operand = OPERAND_FIELD;
	}
}

/* Those that follow a move complete its constant. */
static int64_t whole_constant(const uint8_t *code, size_t size, size_t offset,
			      const struct a64_instruction *move)
{
	uint64_t value = move->immediate;

	for (int i = 1; i < 4; i++) {
		const struct a64_instruction next =
			a64_decode_at(code, size, offset + (size_t)i * A64_INSTRUCTION_SIZE);

		if (next.kind != A64_INSERT || next.writes != move->writes)
			break;
		value = (value & ~(0xffffULL << next.shift)) | (uint64_t)next.immediate
								       << next.shift;
	}
	return move->data[0] == NO_REGISTER ? (int32_t)value : (int64_t)value;
}

void a64_describe(const uint8_t *code, size_t size, size_t offset, struct effect *out)
{
	const struct a64_instruction instruction = a64_decode_at(code, size, offset);

	*out = (struct effect){
		.operation = instruction.operation,
		.has_constant = instruction.has_immediate && instruction.kind <= A64_CONSTANT,
		.reads = instruction.reads & ~(REGISTER_BIT(A64_SP) | REGISTER_BIT(A64_HEAP_BASE)),
		.writes = instruction.writes,
	};
	out->constant = out->has_constant ? instruction.immediate : 0;
	if (instruction.kind == A64_CONSTANT)
		out->constant = whole_constant(code, size, offset, &instruction);
	else if (instruction.kind == A64_INSERT && !instruction.writes)
		out->operation = OPERATION_NOTHING; /* HotSpot's notes after a call */
	else if (instruction.kind == A64_LITERAL)
		*out = (struct effect){ .operation = OPERATION_MOVE,
					.operand = OPERAND_GLOBAL,
					.loads = true,
					.writes = instruction.writes };
	else if (instruction.kind >= A64_LOAD && instruction.kind <= A64_ATOMIC)
		describe_access(code, size, offset, &instruction, out);
	else if (adds_two_registers(&instruction) && instruction.base == A64_HEAP_BASE)
		out->operation = OPERATION_SHIFT;
}

/* HotSpot makes a compressed class pointer with `movz #high, lsl #16; movk #low`. */
bool a64_holds_constant(const uint8_t *code, size_t size, uint32_t constant)
{
	const uint64_t any_register = 0x8000001f8000001f;
	const uint64_t wanted = (0x52a00000 | constant >> 16 << 5) |
				(uint64_t)(0x72800000 | (constant & 0xffff) << 5) << 32;

	for (size_t at = 0; at + sizeof(wanted) <= size; at += A64_INSTRUCTION_SIZE) {
		uint64_t pair;

		memcpy(&pair, code + at, sizeof(pair));
		if ((pair & ~any_register) == wanted)
			return true;
	}
	return false;
}
