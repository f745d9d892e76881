/* The decoder against Zydis, on real code and on random bytes. */
#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>

#include "replay_cases.h"

#include "arch/x86_64/decode.h"
#include "arch/x86_64/x86_64.h"
#include "native/elf_file.h"
#include "target/snapshot.h"

#define ADDRESS 0x10000000
#define RANDOM_INSTRUCTIONS 1000000
#define MAX_TEXT (2 * MIB)
#define SP_AND_FP (REGISTER_BIT(X86_RSP) | REGISTER_BIT(X86_RBP))

struct reference {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

struct tally {
	size_t agreed, evex, refused;
};

static bool ask_zydis(const uint8_t *bytes, size_t size, struct reference *out)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &out->instruction,
						 out->operands)))
		return false;
	ZydisISAExt extension = out->instruction.meta.isa_ext;

	/* Zydis also accepts the instructions of the Xeon Phi coprocessor, which is another CPU. */
	return extension != ZYDIS_ISA_EXT_KNC && extension != ZYDIS_ISA_EXT_KNCE &&
	       extension != ZYDIS_ISA_EXT_KNCV;
}

/* NO_REGISTER for all but the general registers. */
static uint8_t our_register(ZydisRegister reg)
{
	const char *name = ZydisRegisterGetString(
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg));

	for (uint8_t ours = X86_RSP; name && ours < X86_REGISTER_COUNT; ours++) {
		if (strcmp(arch_x86_64.registers[ours].name, name) == 0)
			return ours;
	}
	return NO_REGISTER;
}

static bool uses_the_stack(const ZydisDecodedInstruction *instruction)
{
	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_PUSH:
	case ZYDIS_CATEGORY_POP:
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_RET:
		return true;
	default:
		return instruction->mnemonic == ZYDIS_MNEMONIC_LEAVE ||
		       instruction->mnemonic == ZYDIS_MNEMONIC_ENTER;
	}
}

/* What no compiler for Linux emits, and the emulator could not follow. */
static bool may_be_refused(const ZydisDecodedInstruction *instruction)
{
	ZydisInstructionEncoding encoding = instruction->encoding;
	ZydisISAExt extension = instruction->meta.isa_ext;

	return encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW ||
	       encoding == ZYDIS_INSTRUCTION_ENCODING_XOP || extension == ZYDIS_ISA_EXT_AMD3DNOW ||
	       extension == ZYDIS_ISA_EXT_PADLOCK || extension == ZYDIS_ISA_EXT_SSE4A ||
	       extension == ZYDIS_ISA_EXT_VTX || extension == ZYDIS_ISA_EXT_SMX ||
	       instruction->mnemonic == ZYDIS_MNEMONIC_SYSENTER ||
	       (instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) ||
	       instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	       (uses_the_stack(instruction) && instruction->operand_width == 16) ||
	       (instruction->opcode_map == ZYDIS_OPCODE_MAP_0F &&
		(instruction->opcode & 0xf6) == 0xa0) || /* push and pop of FS and GS */
	       instruction->mnemonic == ZYDIS_MNEMONIC_ENTER ||
	       instruction->mnemonic == ZYDIS_MNEMONIC_IRET ||
	       instruction->mnemonic == ZYDIS_MNEMONIC_IRETD ||
	       instruction->mnemonic == ZYDIS_MNEMONIC_IRETQ;
}

static enum flow flow_of(const struct reference *reference)
{
	const ZydisDecodedInstruction *instruction = &reference->instruction;

	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return instruction->raw.imm[0].is_relative ? FLOW_JUMP : FLOW_LEAVE;
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_LEAVE;
	default:
		return instruction->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_ON;
	}
}

static bool flow_agrees(const uint8_t *bytes, const struct reference *reference)
{
	const ZydisDecodedInstruction *instruction = &reference->instruction;
	struct instruction ours;
	ZyanU64 target = 0;

	if (instruction->raw.imm[0].is_relative)
		ZydisCalcAbsoluteAddress(instruction, reference->operands, ADDRESS, &target);
	return arch_x86_64.decode(bytes, instruction->length, ADDRESS, &ours) &&
	       ours.flow == flow_of(reference) && ours.target == target;
}

static register_set written_by(const struct reference *reference)
{
	register_set written = 0;

	for (size_t i = 0; i < reference->instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &reference->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
		    our_register(operand->reg.value) != NO_REGISTER)
			written |= REGISTER_BIT(our_register(operand->reg.value));
	}
	return written;
}

/* The emulator forgets a register that is written. Forgetting SP or FP for nothing loses a walk. */
static bool writes_agree(const struct x86_instruction *ours, const struct reference *reference)
{
	register_set written = written_by(reference);

	return uses_the_stack(&reference->instruction) ||
	       (!(written & ~ours->writes) && !(ours->writes & ~written & SP_AND_FP));
}

static bool operand_agrees(const struct x86_instruction *ours,
			   const ZydisDecodedInstruction *instruction,
			   const ZydisDecodedOperand *operand)
{
	const ZydisInstructionAttributes changes_address = ZYDIS_ATTRIB_HAS_ADDRESSSIZE |
							   ZYDIS_ATTRIB_HAS_SEGMENT_FS |
							   ZYDIS_ATTRIB_HAS_SEGMENT_GS;
	bool is_word = operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		       ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_GPR64;

	switch (operand->encoding) {
	case ZYDIS_OPERAND_ENCODING_MODRM_REG:
	case ZYDIS_OPERAND_ENCODING_OPCODE:
		return !is_word || ours->reg == our_register(operand->reg.value);
	case ZYDIS_OPERAND_ENCODING_MODRM_RM:
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			return !is_word || ours->rm == our_register(operand->reg.value);
		/* The emulator takes such an address as unknown, and Zydis 4.0 misreads some. */
		if (instruction->attributes & changes_address)
			return ours->rm == NO_REGISTER && ours->has_address_prefix;
		return ours->rm == NO_REGISTER && ours->base == our_register(operand->mem.base) &&
		       ours->index == our_register(operand->mem.index) &&
		       ours->displacement == (int32_t)operand->mem.disp.value;
	default:
		return operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || !operand->imm.is_signed ||
		       ours->immediate == operand->imm.value.s;
	}
}

/* The emulator computes only with instructions whose opcode is one byte. */
static bool operands_agree(const struct x86_instruction *ours, const struct reference *reference)
{
	const ZydisDecodedInstruction *instruction = &reference->instruction;

	if (instruction->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
		return ours->map != X86_MAP_ONE_BYTE;
	for (size_t i = 0; i < instruction->operand_count_visible; i++) {
		if (!operand_agrees(ours, instruction, &reference->operands[i]))
			return false;
	}
	return ours->map == X86_MAP_ONE_BYTE && ours->opcode == instruction->opcode &&
	       ours->wide == instruction->raw.rex.W &&
	       ours->extension == instruction->raw.modrm.reg;
}

/* What is wrong, or NULL. */
static const char *disagreement(const uint8_t *bytes, const struct reference *reference,
				struct tally *tally)
{
	const ZydisDecodedInstruction *instruction = &reference->instruction;
	struct x86_instruction ours;

	if (!x86_decode(bytes, instruction->length, &ours)) {
		tally->refused++;
		return may_be_refused(instruction) ? NULL : "refused, or too long";
	}
	if (ours.length != instruction->length)
		return "too short";
	if (uses_the_stack(instruction) &&
	    (instruction->operand_width != 64 || ours.map != X86_MAP_ONE_BYTE))
		return "moves SP in a way that the emulator does not follow";
	if (!flow_agrees(bytes, reference))
		return "wrong flow";
	if (!writes_agree(&ours, reference))
		return "wrong registers written";
	if (!operands_agree(&ours, reference))
		return "wrong operands";
	tally->agreed++;
	tally->evex += instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
	return NULL;
}

/* Returns the instruction's length, or 1 if the bytes start with none. */
static size_t compare(const uint8_t *bytes, size_t size, struct tally *tally)
{
	struct reference reference;
	char hex[3 * MAX_INSTRUCTION_SIZE + 1];

	if (!ask_zydis(bytes, size, &reference))
		return 1;
	const char *problem = disagreement(bytes, &reference, tally);

	for (size_t i = 0; problem && i < reference.instruction.length; i++)
		snprintf(hex + 3 * i, 4, " %02x", bytes[i]);
	if (problem)
		fail_msg("%s: %s:%s", problem,
			 ZydisMnemonicGetString(reference.instruction.mnemonic), hex);
	return reference.instruction.length;
}

#ifdef __x86_64__
static struct tally compare_file(const char *path)
{
	cleanup(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	cleanup(elf_file_closep) Elf *elf = elf_file_open(fd);
	const Elf_Data *text = elf_file_data(elf_file_section(elf, ".text"));
	struct tally tally = { 0 };

	assert_non_null(text);
	for (size_t at = 0; at < MIN(text->d_size, MAX_TEXT);)
		at += compare((const uint8_t *)text->d_buf + at, text->d_size - at, &tally);
	return tally;
}

/* The C library has code for every vector extension, whatever this CPU has. */
static void agrees_on_the_c_library(unused_state)
{
	Dl_info libc;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
	struct tally tally = compare_file(libc.dli_fname);

	assert_true(tally.agreed > 100000 && tally.evex > 1000);
	assert_int_equal(tally.refused, 0);
}

static void agrees_on_libjvm(unused_state)
{
	glob_t paths;

	assert_int_equal(glob("/usr/lib/jvm/*/lib/server/libjvm.so", 0, NULL, &paths), 0);
	struct tally tally = compare_file(paths.gl_pathv[0]);

	globfree(&paths);
	assert_true(tally.agreed > 100000);
	assert_int_equal(tally.refused, 0);
}
#endif

struct generated_code {
	const struct jvm *jvm;
	struct tally tally;
};

static void compare_generated(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
	struct generated_code *code = context;

	for (size_t at = 0; at < size && jvm_code_heap(code->jvm, address);)
		at += compare(bytes + at, size - at, &code->tally);
}

static void compare_case(const char *path __attribute__((unused)), struct replay_case *replay,
			 void *context)
{
	struct generated_code *code = context;

	code->jvm = replay->jvm;
	if (replay->arch.elf_machine == arch_x86_64.elf_machine && code->jvm)
		snapshot_for_each(replay->memory, compare_generated, code);
}

/* The replay cases hold pieces of the interpreter, stubs and compiled code of each JDK. */
static void agrees_on_generated_code(unused_state)
{
	struct generated_code code = { 0 };

	visit_cases(compare_case, &code);
	assert_true(code.tally.agreed > 50000);
}

/* Random bytes seldom make a vector instruction, so this sets the bits that most need. */
static void tame_vector_prefix(uint8_t *prefix, bool sets_register)
{
	uint8_t unused_register = sets_register ? 0 : 0x78;

	if (prefix[0] == 0xc5) {
		prefix[1] |= unused_register;
	} else if (prefix[0] == 0xc4) {
		prefix[1] &= 0xe3;
		prefix[2] |= unused_register;
	} else {
		prefix[1] = (prefix[1] & 0xe7) | 0x10;
		prefix[2] |= unused_register | 4;
		prefix[3] = (prefix[3] & (sets_register ? 0x67 : 0x20)) | 8;
	}
}

static void make_random_instruction(unsigned int *seed, uint8_t bytes[MAX_INSTRUCTION_SIZE])
{
	static const char *const prefixes[] = {
		"", "", "", "\x66", "\xf2", "\xf3", "\x67", "\x64"
	};
	static const char *const escapes[] = { "", "\x0f", "\x0f\x38", "\x0f\x3a" };
	static const uint8_t vector_prefixes[] = { 0xc4, 0xc5, 0x62, 0x62 };

	for (size_t i = 0; i < MAX_INSTRUCTION_SIZE; i++)
		bytes[i] = rand_r(seed) >> 8;
	if (rand_r(seed) % 2) {
		bytes[0] = vector_prefixes[rand_r(seed) % ARRAY_SIZE(vector_prefixes)];
		if (rand_r(seed) % 8)
			tame_vector_prefix(bytes, rand_r(seed) % 2);
		return;
	}
	const char *prefix = prefixes[rand_r(seed) % ARRAY_SIZE(prefixes)];
	const char *escape = escapes[rand_r(seed) % ARRAY_SIZE(escapes)];
	uint8_t *next = mempcpy(bytes, prefix, strlen(prefix));

	if (rand_r(seed) % 2)
		*next++ = 0x40 | rand_r(seed) % 16; /* REX */
	while (*escape)
		*next++ = *escape++;
}

static void agrees_on_random_bytes(unused_state)
{
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	struct tally tally = { 0 };
	unsigned int seed = 1;

	for (size_t i = 0; i < RANDOM_INSTRUCTIONS; i++) {
		make_random_instruction(&seed, bytes);
		compare(bytes, sizeof(bytes), &tally);
	}
	assert_true(tally.agreed > RANDOM_INSTRUCTIONS / 8);
	assert_true(tally.evex > RANDOM_INSTRUCTIONS / 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
#ifdef __x86_64__
		cmocka_unit_test(agrees_on_the_c_library),
		cmocka_unit_test(agrees_on_libjvm),
#endif
		cmocka_unit_test(agrees_on_generated_code),
		cmocka_unit_test(agrees_on_random_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
