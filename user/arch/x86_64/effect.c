/* Sorts the instructions that HotSpot's compilers emit by what they compute. */
#include "arch/effect.h"

#include <string.h>

#include "arch/x86_64/decode.h"
#include "arch/x86_64/x86_64.h"

/* Compiled code keeps the JavaThread and the base of compressed references in these. */
#define THREAD X86_R15
#define HEAP_BASE X86_R12

/* Which way data goes through the ModRM byte. */
enum form {
	FORM_NONE,
	FORM_LOAD, /* reg = rm */
	FORM_COMBINE, /* reg = reg and rm */
	FORM_STORE, /* rm = reg */
	FORM_UPDATE, /* rm = rm and reg */
	FORM_READ, /* reads rm alone */
	FORM_SET, /* rm = a constant */
	FORM_CHANGE, /* changes rm alone */
	FORM_ADDRESS, /* reg = the address */
};

struct class
{
	enum operation operation;
	enum form form;
	bool has_constant;
};

static const uint8_t arithmetic[8] = { OPERATION_ADD, OPERATION_OR,	OPERATION_ADD,
				       OPERATION_ADD, OPERATION_AND,	OPERATION_ADD,
				       OPERATION_XOR, OPERATION_COMPARE };

static struct class unary_class(uint8_t extension)
{
	if (extension < 2)
		return (struct class){ OPERATION_COMPARE, FORM_READ, true };
	if (extension < 4)
		return (struct class){ extension == 2 ? OPERATION_XOR : OPERATION_ADD, FORM_CHANGE,
				       false };
	return (struct class){ extension < 6 ? OPERATION_MULTIPLY : OPERATION_DIVIDE, FORM_READ,
			       false };
}

static struct class one_byte_class(const struct x86_instruction *instruction)
{
	uint8_t opcode = instruction->opcode, extension = instruction->extension;

	switch (opcode) {
	case 0x00 ... 0x3f:
		return (struct class){ arithmetic[opcode >> 3],
				       opcode & 4		      ? FORM_NONE
				       : opcode & 2 || opcode >= 0x38 ? FORM_COMBINE
								      : FORM_UPDATE,
				       opcode & 4 };
	case 0x63:
		return (struct class){ instruction->rm == NO_REGISTER ? OPERATION_MOVE
								      : OPERATION_CONVERT,
				       FORM_LOAD, false };
	case 0x69:
	case 0x6b:
		return (struct class){ OPERATION_MULTIPLY, FORM_LOAD, true };
	case 0x80 ... 0x83:
		return (struct class){ arithmetic[extension],
				       extension == 7 ? FORM_READ : FORM_CHANGE, true };
	case 0x84 ... 0x85:
		return (struct class){ OPERATION_COMPARE, FORM_COMBINE, false };
	case 0x86 ... 0x87:
		return (struct class){ OPERATION_OTHER, FORM_UPDATE, false };
	case 0x88 ... 0x8b:
		return (struct class){ OPERATION_MOVE, opcode & 2 ? FORM_LOAD : FORM_STORE, false };
	case 0x8d:
		return (struct class){ instruction->base == HEAP_BASE ? OPERATION_SHIFT
								      : OPERATION_ADD,
				       FORM_ADDRESS, false };
	case 0x90:
		return (struct class){ OPERATION_NOTHING, FORM_NONE, false };
	case 0x99:
		return (struct class){ OPERATION_DIVIDE, FORM_NONE, false };
	case 0xb8 ... 0xbf:
		return (struct class){ OPERATION_MOVE, FORM_NONE, true };
	case 0xc0 ... 0xc1:
	case 0xd0 ... 0xd3:
		return (struct class){ OPERATION_SHIFT, FORM_CHANGE, opcode <= 0xc1 };
	case 0xc6 ... 0xc7:
		return (struct class){ OPERATION_MOVE, FORM_SET, true };
	case 0xf6 ... 0xf7:
		return unary_class(extension);
	case 0xfe ... 0xff:
		return extension < 2 ? (struct class){ OPERATION_ADD, FORM_CHANGE, false }
				     : (struct class){ OPERATION_OTHER, FORM_READ, false };
	default:
		return (struct class){ OPERATION_OTHER, FORM_NONE, false };
	}
}

static struct class two_byte_class(const struct x86_instruction *instruction)
{
	switch (instruction->opcode) {
	case 0x1f:
	case 0x77: /* vzeroupper */
		return (struct class){ OPERATION_NOTHING, FORM_NONE, false };
	case 0x10:
	case 0x12:
	case 0x28:
	case 0x6e ... 0x6f:
		return (struct class){ OPERATION_MOVE, FORM_READ, false };
	case 0x11:
	case 0x29:
	case 0x7e ... 0x7f:
	case 0xd6:
		return (struct class){ OPERATION_MOVE, FORM_SET, false };
	case 0x2a:
	case 0x2c ... 0x2d:
	case 0x5a:
		return (struct class){ OPERATION_CONVERT, FORM_READ, false };
	case 0x2e ... 0x2f:
		return (struct class){ OPERATION_COMPARE, FORM_READ, false };
	case 0x40 ... 0x4f:
	case 0x90 ... 0x9f:
		return (struct class){ OPERATION_SELECT, FORM_COMBINE, false };
	case 0x51 ... 0x59:
	case 0x5b ... 0x5f:
	case 0xd7 ... 0xfe:
		return (struct class){ OPERATION_FLOAT, FORM_READ, false };
	case 0xaf:
		return (struct class){ OPERATION_MULTIPLY, FORM_COMBINE, false };
	case 0xb0 ... 0xb1:
	case 0xc0 ... 0xc1:
		return (struct class){ OPERATION_OTHER, FORM_UPDATE, false };
	case 0xb6 ... 0xb7:
	case 0xbe ... 0xbf:
		return (struct class){ instruction->rm == NO_REGISTER ? OPERATION_MOVE
								      : OPERATION_CONVERT,
				       FORM_LOAD, false };
	default:
		return (struct class){ OPERATION_OTHER, FORM_READ, false };
	}
}

static struct class class_of(const struct x86_instruction *instruction)
{
	if (instruction->map == X86_MAP_ONE_BYTE)
		return one_byte_class(instruction);
	if (instruction->map == X86_MAP_0F)
		return two_byte_class(instruction);
	/* shlx and its kin; rorx */
	if (instruction->opcode == (instruction->map == X86_MAP_0F38 ? 0xf7 : 0xf0))
		return (struct class){ OPERATION_SHIFT, FORM_LOAD,
				       instruction->map == X86_MAP_0F3A };
	return (struct class){ OPERATION_OTHER, FORM_READ, false };
}

static enum operand operand_of(const struct x86_instruction *instruction)
{
	if (instruction->base == NO_REGISTER && instruction->index == NO_REGISTER)
		return instruction->displacement ? OPERAND_GLOBAL : OPERAND_NONE;
	if (instruction->base == X86_RSP)
		return OPERAND_STACK;
	if (instruction->base == THREAD)
		return OPERAND_THREAD;
	return instruction->index == NO_REGISTER || instruction->base == HEAP_BASE
		       ? OPERAND_FIELD
		       : OPERAND_ELEMENT;
}

static register_set bit_of(uint8_t reg)
{
	return reg == NO_REGISTER || reg == HEAP_BASE || reg == X86_RSP ? 0 : REGISTER_BIT(reg);
}

void x86_describe(const uint8_t *code, size_t size, size_t offset, struct effect *out)
{
	struct x86_instruction instruction;

	*out = (struct effect){ 0 };
	if (!x86_decode(code + offset, size - offset, &instruction))
		return;
	const struct class class = class_of(&instruction);
	bool overwrites = class.form == FORM_STORE || class.form == FORM_SET;

	*out = (struct effect){ .operation = class.operation,
				.has_constant = class.has_constant,
				.constant = instruction.immediate,
				.writes = instruction.writes };
	if (class.form == FORM_NONE)
		return;
	out->reads = bit_of(instruction.base) | bit_of(instruction.index) |
		     (overwrites ? 0 : bit_of(instruction.rm));
	if (class.form == FORM_COMBINE || class.form == FORM_STORE || class.form == FORM_UPDATE)
		out->reads |= bit_of(instruction.reg);
	if (class.form == FORM_ADDRESS) {
		out->constant = instruction.displacement;
		out->has_constant = instruction.displacement;
	} else if (class.operation == OPERATION_XOR && class.form != FORM_CHANGE &&
		   instruction.reg == instruction.rm) {
		*out = (struct effect){ .operation = OPERATION_MOVE,
					.has_constant = true,
					.writes = instruction.writes };
	} else if ((out->operand = operand_of(&instruction))) {
		out->offset = instruction.displacement;
		out->loads = !overwrites;
		out->stores = overwrites || class.form == FORM_UPDATE || class.form == FORM_CHANGE;
	}
}

bool x86_holds_constant(const uint8_t *code, size_t size, uint32_t constant)
{
	return memmem(code, size, &constant, sizeof(constant));
}
