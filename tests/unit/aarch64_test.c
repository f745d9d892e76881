/* The table of aarch64 against code whose meaning is known. */
#include <elf.h>
#include <sys/mman.h>

#include "unit.h"

#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/decode.h"
#include "arch/effect.h"
#include "codemap/source.h"
#include "jprof_zgc.h"
#include "replay/file.h"
#include "target/core.h"
#include "target/snapshot.h"
#include "unwind/native_step.h"

#define CODE 0x10000
#define WORDS(...) (const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ })
#define NOP 0xd503201f
#define RET 0xd65f03c0
#define CALL 0x94001000 /* bl, to far away */
#define PUSH_LINK 0xa9bf7bfd /* stp x29, x30, [sp, -16]! */
#define POP_LINK 0xa8c17bfd /* ldp x29, x30, [sp], 16 */
#define SET_FP 0x910003fd /* mov x29, sp */

static struct memory *memory_of(const uint32_t *words, size_t size)
{
	static const uint8_t zeroes[256];
	struct memory *memory = snapshot_new(NULL);

	snapshot_put(memory, CODE - sizeof(zeroes), zeroes, sizeof(zeroes));
	snapshot_put(memory, CODE, (const uint8_t *)words, size);
	return memory;
}

static void check_rule(const uint32_t *words, size_t size, size_t index, struct cfa_rule cfa,
		       struct saved_register pc)
{
	struct memory *memory = memory_of(words, size);
	const struct step_rule rule = a64_infer_rule(memory, CODE, CODE + 4 * index, false);

	if (rule.kind != RULE_FRAME || rule.cfa.base != cfa.base || rule.cfa.offset != cfa.offset ||
	    memcmp(&rule.saved[A64_PC], &pc, sizeof(pc)) != 0)
		fail_msg("at instruction %zu, which is %08x", index, words[index]);
	memory_free(memory);
}

#define FROM(reg, by) ((struct cfa_rule){ .base = (reg), .offset = (by) })
#define IN_LINK_REGISTER ((struct saved_register){ SAVED_VALUE, A64_LR, 0 })
#define AT(reg, by) ((struct saved_register){ SAVED_AT, (reg), (by) })

static void a_signed_frame_has_a_way_out_at_every_instruction(unused_state)
{
	/* paciasp; push; mov x12, 0x250; sub sp, sp, x12; bl; mov x12; add sp; pop; retaa */
	static const uint32_t code[] = { 0xd503233f, PUSH_LINK,	 0xd2804a0c, 0xcb2c63ff, CALL,
					 0xd2804a0c, 0x8b2c63ff, POP_LINK,   0xd65f0bff };

	check_rule(code, sizeof(code), 1, FROM(A64_SP, 0), IN_LINK_REGISTER);
	check_rule(code, sizeof(code), 2, FROM(A64_SP, 16), AT(A64_SP, 8));
	check_rule(code, sizeof(code), 4, FROM(A64_SP, 0x250 + 16), AT(A64_SP, 0x250 + 8));
	check_rule(code, sizeof(code), 7, FROM(A64_SP, 16), AT(A64_SP, 8));
	check_rule(code, sizeof(code), 8, FROM(A64_SP, 0), IN_LINK_REGISTER);
}

static void an_endless_function_is_followed_from_its_entry(unused_state)
{
	/* stp x29, x30, [sp, -48]!, and so locals lie above the frame pointer; b . */
	check_rule(WORDS(0xa9bd7bfd, SET_FP, NOP, 0x14000000), 3, FROM(A64_FP, 48), AT(A64_FP, 8));
}

static void a_call_that_never_returns_gives_no_rule(unused_state)
{
	struct memory *memory = memory_of(WORDS(CALL, PUSH_LINK, POP_LINK, RET));

	assert_int_equal(a64_infer_rule(memory, 0, CODE + 4, true).kind, RULE_UNKNOWN_FRAME);
	memory_free(memory);
}

static bool follows_clone(struct memory *memory, uint64_t pc)
{
	struct step_rule rule = arch_aarch64.entry_rule;

	a64_amend_rule(memory, pc, &rule);
	return rule.kind == RULE_CLONE;
}

static void clone_is_told_from_fork(unused_state)
{
	/* mov x8, 220; svc 0; then cmp x0, 0, or cmn x0, 4096; and a branch */
	struct memory *clone = memory_of(WORDS(0xd2801b88, 0xd4000001, 0xf100001f, 0x540000a0));
	struct memory *fork = memory_of(WORDS(0xd2801b88, 0xd4000001, 0xb140041f, 0x54000048));

	assert_true(follows_clone(clone, CODE + 8) && follows_clone(clone, CODE + 12));
	assert_false(follows_clone(clone, CODE + 4));
	assert_false(follows_clone(fork, CODE + 8) || follows_clone(fork, CODE + 12));
	memory_free(clone);
	memory_free(fork);
}

static void a_jump_that_sets_the_link_register_is_a_call(unused_state)
{
	/* b.ne slow; nop; ret; slow: nop; adr x30, the ret; b, to far away */
	struct memory *memory = memory_of(WORDS(0x54000061, NOP, RET, NOP, 0x10ffffde, 0x14001000));

	assert_true(a64_follows_call(memory, CODE + 8));
	assert_false(a64_follows_call(memory, CODE + 4));
	memory_free(memory);
}

/* The end of C1's handle_exception_from_callee in JDK 8. */
static void sp_is_not_restored_as_at_a_method_handles_call(unused_state)
{
	/* pop; ldr w8, [x28, 808]; cbz w8, the ret; mov sp, x29; ret */
	struct memory *memory = memory_of(WORDS(POP_LINK, 0xb9432b88, 0x34000048, 0x910003bf, RET));
	const struct code code = { .begin = CODE, .end = CODE + 20, .kind = CODE_STUB };
	struct jvm_rules rules;

	a64_find_jvm_rules(memory, NULL, &code, CODE, false, &rules);
	assert_true(jvm_rules_are_whole_frame(&arch_aarch64, &rules, 16));
	memory_free(memory);
}

static uint64_t far_target(const uint32_t *words, size_t size, size_t index)
{
	return a64_far_target((const uint8_t *)words, size, CODE, 0, 4 * index);
}

static void far_calls_have_their_targets(unused_state)
{
	/* adrp x8, 3 pages on; add x8, x8, 0xe40; br x8 */
	assert_int_equal(far_target(WORDS(0xf0000008, 0x91390108, 0xd61f0100), 2), CODE + 0x3e40);
	/* mov x8, 0xc80c; movk x8, 0x978f, lsl 16; movk x8, 0xffff, lsl 32; blr x8 */
	assert_int_equal(far_target(WORDS(0xd2990188, 0xf2b2f1e8, 0xf2dfffe8, 0xd63f0100), 3),
			 0xffff978fc80c);
	/* bl trampoline; nop; trampoline: ldr x8, the address; br x8 */
	assert_int_equal(
		far_target(WORDS(0x94000002, NOP, 0x58000048, 0xd61f0100, 0x1234, 0x56), 0),
		0x5600001234);
	/* ldr x8, [x12, 64]; br x8 */
	assert_int_equal(far_target(WORDS(0xf9402188, 0xd61f0100), 1), 0);
}

static void an_element_is_told_from_a_field(unused_state)
{
	/* add x10, x1, w2, sxtw 2; ldr w0, [x10, 16]; ldr w3, [x1, 16] */
	static const uint32_t code[] = { 0x8b22c82a, 0xb9401140, 0xb9401023 };
	struct effect element, field;

	a64_describe((const uint8_t *)code, sizeof(code), 4, &element);
	a64_describe((const uint8_t *)code, sizeof(code), 8, &field);
	assert_true(element.operand == OPERAND_ELEMENT && element.offset == 16 && element.loads);
	assert_true(field.operand == OPERAND_FIELD && field.offset == 16);
	assert_int_equal(field.writes, REGISTER_BIT(A64_X(3)));
	assert_int_equal(field.reads, REGISTER_BIT(A64_X(1)));
}

static void atomics_are_printed_although_capstone_lacks_them(unused_state)
{
	static const struct {
		uint32_t word;
		const char *text;
	} cases[] = { { 0xc8e1fc62, "casal x1, x2, [x3]" },
		      { 0x08a1fc62, "caslb w1, w2, [x3]" },
		      { 0xf8a103ff, "ldadda x1, xzr, [sp]" },
		      { 0xb8e18062, "swpal w1, w2, [x3]" },
		      { RET, "ret" } };
	char text[64];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(a64_format(cases[i].word, 0, text, sizeof(text)));
		assert_string_equal(text, cases[i].text);
	}
}

/* The emulator takes these as indexes. */
static void any_word_has_sound_registers(unused_state)
{
	const char *rounds = getenv("AARCH64_WORDS") ?: "200000";
	uint32_t word = 0;

	for (long left = strtol(rounds, NULL, 10); left > 0; left--, word += 0x9e3779b1) {
		const struct a64_instruction got = a64_decode(word);
		bool has_base = (got.kind >= A64_LOAD && got.kind <= A64_ATOMIC) ||
				(got.kind >= A64_JUMP_REGISTER && got.kind <= A64_RETURN);

		if ((has_base && got.base >= A64_REGISTER_COUNT) || got.shift > 48 ||
		    got.writes & ~FIRST_REGISTERS(A64_REGISTER_COUNT))
			fail_msg("%08x", word);
	}
}

static void zgcs_remap_bits_may_be_inverted(unused_state)
{
	for (uint64_t number = 0; number < 4; number++) {
		const uint64_t color = 1 << (ZGC_REMAP_SHIFT + number);

		assert_int_equal(zgc_remap_number(color), number);
		assert_int_equal(zgc_remap_number(color ^ 0xf000), number);
	}
}

static void the_landing_pad_of_a_program_is_a_root(unused_state)
{
	/* bti c; mov x29, 0; mov x30, 0; mov x0, sp; bl */
	static const uint32_t start[] = { 0xd503245f, 0xd280001d, 0xd280001e, 0x910003e0, CALL };
	static const uint32_t function[] = { 0xd503245f, PUSH_LINK, SET_FP, CALL };

	assert_int_equal(a64_entry_routine_size((const uint8_t *)start, sizeof(start)), 4);
	assert_int_equal(a64_entry_routine_size((const uint8_t *)function, sizeof(function)), 0);
}

/* A leaf at CODE, and a caller that keeps its return address in x13. Calls end at CODE + 8 and 16.
 */
struct keeper {
	struct native_substitute native;
	struct site *leaf, *caller, *other;
};

static struct site *keeper_site(struct native_substitute *native, uint64_t pc, bool at_return)
{
	const struct keeper *code = container_of(native, struct keeper, native);

	if (!at_return)
		return code->leaf;
	return pc == CODE + 8 ? code->caller : code->other;
}

/* Where two steps lead, or 0. */
static uint64_t step_keeper(uint64_t x13, int32_t leaf_frame_size)
{
	struct memory *memory = memory_of(WORDS(NOP, CALL, NOP, CALL, NOP, NOP));
	struct site leaf = { .rule = arch_aarch64.entry_rule, .flags = SITE_EXAMINED };
	struct site caller = leaf, other = leaf;
	struct keeper code = { { .site = keeper_site, .memory = memory, .arch = &arch_aarch64 },
			       &leaf,
			       &caller,
			       &other };
	struct native_space *space = native_space_substitute(&code.native);
	struct walk walk = {
		.arch = &arch_aarch64,
		.sample = &(struct sample){ 0 },
		.registers = { FIRST_REGISTERS(A64_REGISTER_COUNT),
			       { [A64_PC] = CODE,
				 [A64_SP] = 0x7000,
				 [A64_LR] = CODE + 8,
				 [A64_X(13)] = x13 } },
	};

	leaf.rule.cfa.offset = leaf_frame_size;
	caller.rule.saved[A64_PC].base = A64_X(13);
	assert_int_equal(native_step(space, &walk), STEP_CALLER);
	uint64_t pc = native_step(space, &walk) == STEP_CALLER ? walk_pc(&walk) : 0;

	vec_free(&walk.frames);
	native_space_free(space);
	memory_free(memory);
	return pc;
}

static void a_scratch_register_outlasts_only_a_leaf_with_no_frame(unused_state)
{
	assert_int_equal(step_keeper(CODE + 16, 0), CODE + 16);
	assert_int_equal(step_keeper(CODE + 16, 32), 0);
	assert_int_equal(step_keeper(CODE + 20, 0), 0);
	assert_int_equal(step_keeper(CODE + 8, 0), 0);
}

/* The signature bits of a core with one thread, and then a note of @type that holds @mask. */
static uint64_t signature_bits_of_core(uint32_t type, uint64_t mask)
{
	struct core_file {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
		struct __attribute__((packed)) {
			Elf64_Nhdr header;
			char owner[8];
			uint64_t words[49];
		} notes[2];
	};
	const struct core_file file = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_CORE,
			    .e_machine = EM_AARCH64,
			    .e_phoff = offsetof(struct core_file, segment),
			    .e_phentsize = sizeof(file.segment),
			    .e_phnum = 1 },
		.segment = { .p_type = PT_NOTE,
			     .p_offset = offsetof(struct core_file, notes),
			     .p_filesz = sizeof(file.notes) },
		.notes = { { { sizeof("CORE"), sizeof(file.notes->words), NT_PRSTATUS },
			     "CORE",
			     { 0 } },
			   { { sizeof("LINUX"), sizeof(file.notes->words), type },
			     "LINUX",
			     { 0x0070000000000000, mask } } },
	};
	cleanup(closep) int fd = memfd_create("core", MFD_CLOEXEC);
	cleanup(core_freep) struct core *core = NULL;
	struct error err;
	char path[32];

	assert_int_equal(write(fd, &file, sizeof(file)), sizeof(file));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (core_open(path, "/", &core, &err) < 0)
		fail_msg("%s", err.message);
	return process_arch(core->process)->signature_bits;
}

static void a_core_says_where_signatures_start(unused_state)
{
	assert_int_equal(signature_bits_of_core(NT_ARM_PAC_MASK, 0x007fff8000000000), ~0ULL << 39);
	assert_int_equal(signature_bits_of_core(NT_ARM_PAC_MASK, 0x007f800000000000), ~0ULL << 47);
	assert_int_equal(signature_bits_of_core(NT_ARM_PAC_MASK, 0x0070000000000000), ~0ULL << 52);
	assert_int_equal(signature_bits_of_core(NT_ARM_PAC_MASK, 0), ~0ULL << 48);
	assert_int_equal(signature_bits_of_core(NT_ARM_PAC_MASK, 0x007ffffffffff000), ~0ULL << 48);
	assert_int_equal(signature_bits_of_core(NT_ARM_SVE, 0x007fff8000000000), ~0ULL << 48);
}

static void a_case_keeps_where_signatures_start(unused_state)
{
	cleanup(replay_case_freep) struct replay_case *old = NULL;
	cleanup(replay_case_freep) struct replay_case *saved = NULL;
	char folder[] = "/tmp/jprof-case-XXXXXX", path[64];
	struct error err;

	assert_int_equal(replay_load("tests/replay/aarch64-jdk25-c1.json.gz", &old, &err), 0);
	assert_int_equal(old->arch.signature_bits, ~0ULL << 48);
	old->arch.signature_bits = ~0ULL << 39;
	assert_non_null(mkdtemp(folder));
	snprintf(path, sizeof(path), "%s/case.json.gz", folder);
	assert_int_equal(replay_save(old, path, &err), 0);
	assert_int_equal(replay_load(path, &saved, &err), 0);
	unlink(path);
	rmdir(folder);
	assert_int_equal(saved->arch.signature_bits, ~0ULL << 39);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_signed_frame_has_a_way_out_at_every_instruction),
		cmocka_unit_test(an_endless_function_is_followed_from_its_entry),
		cmocka_unit_test(a_call_that_never_returns_gives_no_rule),
		cmocka_unit_test(clone_is_told_from_fork),
		cmocka_unit_test(a_jump_that_sets_the_link_register_is_a_call),
		cmocka_unit_test(sp_is_not_restored_as_at_a_method_handles_call),
		cmocka_unit_test(far_calls_have_their_targets),
		cmocka_unit_test(an_element_is_told_from_a_field),
		cmocka_unit_test(atomics_are_printed_although_capstone_lacks_them),
		cmocka_unit_test(any_word_has_sound_registers),
		cmocka_unit_test(zgcs_remap_bits_may_be_inverted),
		cmocka_unit_test(the_landing_pad_of_a_program_is_a_root),
		cmocka_unit_test(a_scratch_register_outlasts_only_a_leaf_with_no_frame),
		cmocka_unit_test(a_core_says_where_signatures_start),
		cmocka_unit_test(a_case_keeps_where_signatures_start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
