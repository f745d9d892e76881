/*
 * Capstone decodes, and this sorts what it gives. Debian's Capstone 4 ends at Armv8.0, so the few
 * later instructions that matter are in a table. It also marks operands as read or written wrongly.
 */
#include "arch/aarch64/decode.h"

#include <capstone/capstone.h>
#include <pthread.h>
#include <stdio.h>

#include "arch/effect.h"
#include "base/alloc.h"
#include "base/reader.h"

#define CACHE_BITS 13

/* Capstone formats all that it decodes, which is slow. Code is made of few distinct words. */
struct known_word {
	uint32_t word;
	bool is_set;
	struct a64_instruction instruction;
};

static struct {
	pthread_mutex_t lock;
	csh handle;
	cs_insn *result;
	struct known_word *cache;
} decoder = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* Where an instruction of the table has the register that it writes, or goes to. */
enum field {
	FIELD_NONE = -1,
	FIELD_RD = 0,
	FIELD_RN = 5,
	FIELD_RS = 16,
};

static const struct later_instruction {
	uint32_t mask, bits;
	enum a64_kind kind;
	enum field field;
	const char *name; /* NULL if it is not printed */
} later_instructions[] = {
	{ 0xffff0000, 0x00000000, A64_TRAP, FIELD_NONE, "udf" },
	{ 0xffffffff, 0xd503233f, A64_OTHER, FIELD_NONE, "paciasp" },
	{ 0xffffffff, 0xd50323bf, A64_OTHER, FIELD_NONE, "autiasp" },
	{ 0xffffffff, 0xd503231f, A64_OTHER, FIELD_NONE, "paciaz" },
	{ 0xffffffff, 0xd503239f, A64_OTHER, FIELD_NONE, "autiaz" },
	{ 0xffffffff, 0xd50320ff, A64_OTHER, FIELD_NONE, "xpaclri" },
	{ 0xffffffff, 0xd503245f, A64_OTHER, FIELD_NONE, "bti c" },
	{ 0xffffffff, 0xd503249f, A64_OTHER, FIELD_NONE, "bti j" },
	{ 0xffffffff, 0xd65f0bff, A64_RETURN, FIELD_NONE, "retaa" },
	{ 0xffffffff, 0xd65f0fff, A64_RETURN, FIELD_NONE, "retab" },
	{ 0xfefff800, 0xd61f0800, A64_JUMP_REGISTER, FIELD_RN, NULL }, /* braa and its kin */
	{ 0xfefff800, 0xd63f0800, A64_CALL_REGISTER, FIELD_RN, NULL },
	{ 0x3fa07c00, 0x08a07c00, A64_ATOMIC, FIELD_RS, "cas" },
	{ 0x3f20fc00, 0x38200000, A64_ATOMIC, FIELD_RD, "ldadd" },
	{ 0x3f20fc00, 0x38201000, A64_ATOMIC, FIELD_RD, "ldclr" },
	{ 0x3f20fc00, 0x38202000, A64_ATOMIC, FIELD_RD, "ldeor" },
	{ 0x3f20fc00, 0x38203000, A64_ATOMIC, FIELD_RD, "ldset" },
	{ 0x3f20fc00, 0x38208000, A64_ATOMIC, FIELD_RD, "swp" },
	{ 0x3f200c00, 0x38200000, A64_ATOMIC, FIELD_RD, NULL },
	{ 0xffa0f800, 0x04205000, A64_OTHER, FIELD_RD, NULL }, /* addvl and addpl, which move SP */
};

static const struct later_instruction *find_later(uint32_t word)
{
	for (size_t i = 0; i < ARRAY_SIZE(later_instructions); i++) {
		if ((word & later_instructions[i].mask) == later_instructions[i].bits)
			return &later_instructions[i];
	}
	return NULL;
}

static uint8_t register_by_number(unsigned int number, uint8_t last)
{
	return number == 31 ? last : number == 30 ? A64_LR : number == 29 ? A64_FP : A64_X(number);
}

static register_set bit_of(uint8_t reg)
{
	return reg < A64_REGISTER_COUNT ? REGISTER_BIT(reg) : 0;
}

static void sort_later(uint32_t word, const struct later_instruction *later,
		       struct a64_instruction *out)
{
	out->kind = later->kind;
	if (later->kind == A64_RETURN)
		out->base = A64_LR;
	if (later->field == FIELD_RN || later->kind == A64_ATOMIC)
		out->base = register_by_number(word >> FIELD_RN & 31, A64_SP);
	if (later->field == FIELD_RD || later->field == FIELD_RS)
		out->writes = bit_of(register_by_number(
			word >> later->field & 31, later->kind == A64_ATOMIC ? A64_ZERO : A64_SP));
	out->reads = bit_of(out->base);
}

static uint8_t wide_register(unsigned int reg)
{
	if (reg >= ARM64_REG_X0 && reg <= ARM64_REG_X28)
		return register_by_number(reg - ARM64_REG_X0, 0);
	return reg == ARM64_REG_X29   ? A64_FP
	       : reg == ARM64_REG_X30 ? A64_LR
	       : reg == ARM64_REG_SP  ? A64_SP
	       : reg == ARM64_REG_XZR ? A64_ZERO
				      : NO_REGISTER;
}

static uint8_t any_register(unsigned int reg)
{
	if (reg >= ARM64_REG_W0 && reg <= ARM64_REG_W30)
		return register_by_number(reg - ARM64_REG_W0, 0);
	return reg == ARM64_REG_WSP ? A64_SP : reg == ARM64_REG_WZR ? A64_ZERO : wide_register(reg);
}

static uint8_t wide_operand(const cs_arm64_op *operand)
{
	return operand->type == ARM64_OP_REG ? wide_register(operand->reg) : NO_REGISTER;
}

static enum operation operation_of(unsigned int id)
{
	switch (id) {
	case ARM64_INS_NOP:
	case ARM64_INS_HINT:
		return OPERATION_NOTHING;
	case ARM64_INS_MOV:
	case ARM64_INS_MOVI:
	case ARM64_INS_MOVK:
	case ARM64_INS_MOVN:
	case ARM64_INS_MOVZ:
	case ARM64_INS_FMOV:
		return OPERATION_MOVE;
	case ARM64_INS_CMP:
	case ARM64_INS_CMN:
	case ARM64_INS_TST:
	case ARM64_INS_CCMP:
	case ARM64_INS_CCMN:
	case ARM64_INS_FCMP:
	case ARM64_INS_FCMPE:
		return OPERATION_COMPARE;
	case ARM64_INS_ADD:
	case ARM64_INS_ADC:
	case ARM64_INS_SUB:
	case ARM64_INS_SBC:
	case ARM64_INS_NEG:
		return OPERATION_ADD;
	case ARM64_INS_MUL:
	case ARM64_INS_MADD:
	case ARM64_INS_MSUB:
	case ARM64_INS_MNEG:
	case ARM64_INS_SMULL:
	case ARM64_INS_SMULH:
	case ARM64_INS_SMADDL:
	case ARM64_INS_UMULH:
		return OPERATION_MULTIPLY;
	case ARM64_INS_SDIV:
	case ARM64_INS_UDIV:
		return OPERATION_DIVIDE;
	case ARM64_INS_LSL:
	case ARM64_INS_LSR:
	case ARM64_INS_ASR:
	case ARM64_INS_ROR:
	case ARM64_INS_EXTR:
	case ARM64_INS_SBFIZ:
	case ARM64_INS_UBFIZ:
	case ARM64_INS_SBFX:
	case ARM64_INS_UBFX:
		return OPERATION_SHIFT;
	case ARM64_INS_AND:
	case ARM64_INS_BIC:
		return OPERATION_AND;
	case ARM64_INS_ORR:
	case ARM64_INS_ORN:
		return OPERATION_OR;
	case ARM64_INS_EOR:
	case ARM64_INS_EON:
	case ARM64_INS_MVN:
		return OPERATION_XOR;
	case ARM64_INS_SXTB:
	case ARM64_INS_SXTH:
	case ARM64_INS_SXTW:
	case ARM64_INS_UXTB:
	case ARM64_INS_UXTH:
	case ARM64_INS_SCVTF:
	case ARM64_INS_FCVT:
	case ARM64_INS_FCVTZS:
		return OPERATION_CONVERT;
	case ARM64_INS_CSEL:
	case ARM64_INS_CSET:
	case ARM64_INS_CSETM:
	case ARM64_INS_CSINC:
	case ARM64_INS_CSINV:
	case ARM64_INS_CSNEG:
	case ARM64_INS_CINC:
	case ARM64_INS_CNEG:
	case ARM64_INS_FCSEL:
		return OPERATION_SELECT;
	case ARM64_INS_FADD:
	case ARM64_INS_FSUB:
	case ARM64_INS_FMUL:
	case ARM64_INS_FDIV:
	case ARM64_INS_FMADD:
	case ARM64_INS_FMSUB:
	case ARM64_INS_FNEG:
	case ARM64_INS_FABS:
	case ARM64_INS_FSQRT:
	case ARM64_INS_FMIN:
	case ARM64_INS_FMAX:
		return OPERATION_FLOAT;
	default:
		return OPERATION_OTHER;
	}
}

static enum a64_kind kind_of_flow(const cs_insn *insn)
{
	arm64_cc condition = insn->detail->arm64.cc;

	switch (insn->id) {
	case ARM64_INS_B:
		return condition > ARM64_CC_INVALID && condition < ARM64_CC_AL ? A64_BRANCH
									       : A64_JUMP;
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		return A64_BRANCH;
	case ARM64_INS_BL:
		return A64_CALL;
	case ARM64_INS_BR:
		return A64_JUMP_REGISTER;
	case ARM64_INS_BLR:
		return A64_CALL_REGISTER;
	case ARM64_INS_RET:
		return A64_RETURN;
	case ARM64_INS_BRK:
	case ARM64_INS_HLT:
	case ARM64_INS_DCPS1:
	case ARM64_INS_DCPS2:
	case ARM64_INS_DCPS3:
		return A64_TRAP;
	default:
		return A64_OTHER;
	}
}

static void sort_flow(const cs_arm64 *detail, struct a64_instruction *out)
{
	if (out->kind <= A64_CALL && detail->op_count)
		out->immediate = detail->operands[detail->op_count - 1].imm;
	else if (out->kind != A64_TRAP)
		out->base = detail->op_count ? wide_operand(detail->operands) : A64_LR;
	if (out->base == A64_ZERO)
		out->kind = A64_TRAP;
}

/* Returns how many of the operands it writes. The one at @place is the address. */
static size_t sort_access(const cs_insn *insn, size_t place, struct a64_instruction *out)
{
	const cs_arm64 *detail = &insn->detail->arm64;
	const cs_arm64_op *address = &detail->operands[place], *after = address + 1;
	bool stores = insn->mnemonic[0] == 's';
	/* The first operand of an exclusive store gets its status. */
	bool is_exclusive = stores && strchr(insn->mnemonic, 'x');
	/* ldrsw and its kin fill a whole register from less than a word. */
	bool is_partial = strchr(insn->mnemonic, 's') && !stores;

	out->kind = is_exclusive ? A64_ATOMIC : stores ? A64_STORE : A64_LOAD;
	out->operation =
		is_exclusive || insn->mnemonic[0] == 'p' ? OPERATION_OTHER : OPERATION_MOVE;
	out->base = wide_register(address->mem.base);
	out->index = any_register(address->mem.index);
	out->shift = address->shift.value;
	out->immediate = address->mem.disp;
	out->has_immediate = false;
	out->reads |= bit_of(out->base) | bit_of(out->index);
	for (size_t i = 0; i < MIN(place, ARRAY_SIZE(out->data)) && !is_partial; i++)
		out->data[i] = wide_operand(&detail->operands[i]);
	if (place + 1 == detail->op_count)
		out->advance = detail->writeback ? address->mem.disp : 0;
	else if (after->type == ARM64_OP_IMM)
		out->advance = after->imm;
	else
		out->advance_register = wide_operand(after);
	return stores ? is_exclusive : place;
}

static bool is_plain(const cs_arm64_op *operand)
{
	return !operand->shift.value &&
	       (operand->ext == ARM64_EXT_INVALID || operand->ext == ARM64_EXT_UXTX);
}

/* The sums and moves that addresses are made with. */
static enum a64_kind kind_of_result(const cs_insn *insn, struct a64_instruction *out)
{
	const cs_arm64_op *operands = insn->detail->arm64.operands;
	bool is_wide = out->data[0] != NO_REGISTER && out->base < A64_REGISTER_COUNT;

	switch (insn->id) {
	case ARM64_INS_MOV:
		return out->has_immediate ? A64_CONSTANT : is_wide ? A64_MOVE : A64_OTHER;
	case ARM64_INS_MOVN:
		out->immediate = ~out->immediate;
		return A64_CONSTANT;
	case ARM64_INS_MOVZ:
		return A64_CONSTANT;
	case ARM64_INS_ORR:
		return out->has_immediate && any_register(operands[1].reg) == A64_ZERO
			       ? A64_CONSTANT
			       : A64_OTHER;
	case ARM64_INS_MOVK:
		out->shift = operands[1].shift.value;
		out->immediate = operands[1].imm;
		out->reads |= bit_of(any_register(operands[0].reg));
		return A64_INSERT;
	case ARM64_INS_ADD:
	case ARM64_INS_SUB:
		if (!is_wide)
			return A64_OTHER;
		if (out->has_immediate) {
			out->immediate *= insn->id == ARM64_INS_SUB ? -1 : 1;
			return A64_ADD;
		}
		out->index = wide_operand(&operands[2]);
		if (out->index >= A64_REGISTER_COUNT || !is_plain(&operands[2]))
			return A64_OTHER;
		return insn->id == ARM64_INS_ADD ? A64_ADD : A64_SUBTRACT;
	case ARM64_INS_AND:
		return is_wide && out->has_immediate ? A64_MASK : A64_OTHER;
	case ARM64_INS_ADR:
		return A64_ADDRESS;
	case ARM64_INS_ADRP:
		return A64_PAGE;
	case ARM64_INS_LDR:
		return A64_LITERAL;
	default:
		return A64_OTHER;
	}
}

/* Returns how many of the operands it writes. */
static size_t sort_computation(const cs_insn *insn, struct a64_instruction *out)
{
	const cs_arm64 *detail = &insn->detail->arm64;

	if (out->operation == OPERATION_COMPARE || !detail->op_count)
		return 0;
	out->data[0] = wide_operand(&detail->operands[0]);
	out->base = detail->op_count > 1 ? wide_operand(&detail->operands[1]) : NO_REGISTER;
	out->kind = kind_of_result(insn, out);
	if (out->kind == A64_CONSTANT || out->kind == A64_LITERAL)
		out->operation = OPERATION_MOVE;
	else if (out->operation >= OPERATION_ADD && out->operation <= OPERATION_XOR &&
		 any_register(detail->operands[0].reg) == NO_REGISTER)
		out->operation = OPERATION_FLOAT;
	return 1;
}

static void sort(const cs_insn *insn, struct a64_instruction *out)
{
	const cs_arm64 *detail = &insn->detail->arm64;
	size_t place = detail->op_count, written = 0;

	for (size_t i = detail->op_count; i-- > 0;) {
		const cs_arm64_op *operand = &detail->operands[i];

		if (operand->type == ARM64_OP_MEM)
			place = i;
		if (operand->type == ARM64_OP_IMM) {
			out->immediate = (uint64_t)operand->imm << (operand->shift.value & 63);
			out->has_immediate = true;
		}
	}
	out->operation = operation_of(insn->id);
	if ((out->kind = kind_of_flow(insn)))
		sort_flow(detail, out);
	else if (place < detail->op_count)
		written = sort_access(insn, place, out);
	else
		written = sort_computation(insn, out);
	for (size_t i = 0; i < detail->op_count; i++) {
		if (detail->operands[i].type == ARM64_OP_REG)
			*(i < written ? &out->writes : &out->reads) |=
				bit_of(any_register(detail->operands[i].reg));
	}
}

static void lock_decoder(void)
{
	pthread_mutex_lock(&decoder.lock);
	if (decoder.cache)
		return;
	/* These fail only for want of memory. */
	if (cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &decoder.handle) ||
	    cs_option(decoder.handle, CS_OPT_DETAIL, CS_OPT_ON) ||
	    !(decoder.result = cs_malloc(decoder.handle)))
		abort();
	decoder.cache = xcalloc(1 << CACHE_BITS, sizeof(*decoder.cache));
}

static const cs_insn *ask_capstone(uint32_t word, uint64_t address)
{
	const uint8_t *bytes = (const uint8_t *)&word;
	size_t size = sizeof(word);

	/* It leaves what an instruction lacks as the last one had it. */
	memset(decoder.result->detail, 0, sizeof(*decoder.result->detail));
	return cs_disasm_iter(decoder.handle, &bytes, &size, &address, decoder.result)
		       ? decoder.result
		       : NULL;
}

static struct a64_instruction decode_anew(uint32_t word)
{
	struct a64_instruction instruction = { .data = { NO_REGISTER, NO_REGISTER },
					       .base = NO_REGISTER,
					       .index = NO_REGISTER,
					       .advance_register = NO_REGISTER };
	const struct later_instruction *later = find_later(word);
	const cs_insn *insn = later ? NULL : ask_capstone(word, 0);

	if (later)
		sort_later(word, later, &instruction);
	else if (insn)
		sort(insn, &instruction);
	return instruction;
}

struct a64_instruction a64_decode(uint32_t word)
{
	lock_decoder();
	struct known_word *known = &decoder.cache[word * 0x9e3779b1U >> (32 - CACHE_BITS)];

	if (!known->is_set || known->word != word)
		*known = (struct known_word){ word, true, decode_anew(word) };
	const struct a64_instruction instruction = known->instruction;

	pthread_mutex_unlock(&decoder.lock);
	return instruction;
}

struct a64_instruction a64_decode_at(const uint8_t *code, size_t size, size_t offset)
{
	struct reader reader = reader_at(code, size, offset);

	return a64_decode(reader_unsigned(&reader, A64_INSTRUCTION_SIZE));
}

static void name_register(char name[static 8], char width, unsigned int number, const char *last)
{
	if (number == 31)
		snprintf(name, 8, "%.*s%s", width != 0, &width, last);
	else
		snprintf(name, 8, "%c%u", width ?: 'x', number);
}

static void format_atomic(uint32_t word, const struct later_instruction *later, char *text,
			  size_t room)
{
	const unsigned int size = word >> 30;
	bool acquires = word >> (later->field == FIELD_RS ? 22 : 23) & 1;
	bool releases = word >> (later->field == FIELD_RS ? 15 : 22) & 1;
	char source[8], data[8], base[8];

	name_register(source, size == 3 ? 'x' : 'w', word >> FIELD_RS & 31, "zr");
	name_register(data, size == 3 ? 'x' : 'w', word & 31, "zr");
	name_register(base, 0, word >> FIELD_RN & 31, "sp");
	snprintf(text, room, "%s%s%s%.*s %s, %s, [%s]", later->name, acquires ? "a" : "",
		 releases ? "l" : "", size < 2, size ? "h" : "b", source, data, base);
}

bool a64_format(uint32_t word, uint64_t address, char *text, size_t room)
{
	const struct later_instruction *later = find_later(word);

	if (later && later->name) {
		if (later->kind == A64_ATOMIC)
			format_atomic(word, later, text, room);
		else
			snprintf(text, room, "%s", later->name);
		return true;
	}
	lock_decoder();
	const cs_insn *insn = ask_capstone(word, address);

	if (insn)
		snprintf(text, room, "%s%s%s", insn->mnemonic, insn->op_str[0] ? " " : "",
			 insn->op_str);
	pthread_mutex_unlock(&decoder.lock);
	return insn;
}
