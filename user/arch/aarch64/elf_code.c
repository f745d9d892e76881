/* What linkers and C libraries lay out without telling where. */
#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/decode.h"
#include "target/memory.h"

#define MAX_CONTROL_BLOCK_WORDS 512
/* Less than any glibc's struct pthread. */
#define MIN_CONTROL_BLOCK_WORDS 128
#define MUSL_CONTROL_BLOCK_SIZE 200
#define MAX_TLS_ALIGNMENT 4096
#define MAX_PLT_ENTRY_SIZE 24

/*
 * The thread pointer points past the control block, whose size depends on the C library. In glibc
 * it points to the address of the thread's table of modules, and a zero. The first module's
 * variables follow these, and the table says so. musl's block starts with its own address.
 */
uint64_t a64_thread_pointer_of(struct memory *memory, uint64_t pthread)
{
	uint64_t block[MAX_CONTROL_BLOCK_WORDS], variables;
	size_t count = memory_read_some(memory, pthread, block, sizeof(block)) / sizeof(*block);

	if (count && block[0] == pthread)
		return pthread + MUSL_CONTROL_BLOCK_SIZE;
	for (size_t i = MIN_CONTROL_BLOCK_WORDS; i + 1 < count; i += 2) {
		uint64_t pointer = pthread + i * sizeof(*block);

		if (block[i] > UINT16_MAX && block[i] % TLS_HEADER_SIZE == 0 && !block[i + 1] &&
		    memory_read_word(memory, block[i] + TLS_HEADER_SIZE, &variables) &&
		    variables - pointer - TLS_HEADER_SIZE < MAX_TLS_ALIGNMENT &&
		    __builtin_popcountll(variables - pointer) == 1)
			return pointer;
	}
	return 0;
}

static bool is_word(const uint8_t *code, size_t size, size_t at, uint32_t word)
{
	return at + sizeof(word) <= size && memcmp(code + at, &word, sizeof(word)) == 0;
}

/*
 * [bti c]; adrp x16, PAGE; ldr x17, [x16, OFFSET]; add; [autia1716]; br x17; [nop]. That makes 16
 * or 24 bytes, after a head of 32, and a section does not say which.
 */
struct plt_entry a64_read_plt_entry(const uint8_t *code, size_t size, uint64_t address,
				    uint64_t stated_size __attribute__((unused)))
{
	const uint32_t landing_pad = 0xd503245f, jump = 0xd61f0220, nop = 0xd503201f;
	const struct plt_entry none = { .size = A64_INSTRUCTION_SIZE };
	size_t at = is_word(code, size, 0, landing_pad) ? A64_INSTRUCTION_SIZE : 0;
	const struct a64_instruction page = a64_decode_at(code, size, at);
	const struct a64_instruction load = a64_decode_at(code, size, at + A64_INSTRUCTION_SIZE);

	if (page.kind != A64_PAGE || page.data[0] != A64_X(16) || load.kind != A64_LOAD ||
	    load.base != A64_X(16))
		return none;
	const uint64_t slot = a64_page_of(address + at) + page.immediate + load.immediate;

	size = MIN(size, MAX_PLT_ENTRY_SIZE);
	for (; !is_word(code, size, at, jump); at += A64_INSTRUCTION_SIZE) {
		if (at >= size)
			return none;
	}
	do
		at += A64_INSTRUCTION_SIZE;
	while (is_word(code, size, at, nop));
	return (struct plt_entry){ slot, at };
}

/* glibc's ld.so before 2.36: mov x0, sp; bl _dl_start; ...; br x16 or x21 */
size_t a64_entry_routine_size(const uint8_t *code, size_t size)
{
	const uint32_t clear_fp = 0xd280001d, clear_link = 0xd280001e;
	size_t at = a64_decode_at(code, size, 0).kind == A64_OTHER ? A64_INSTRUCTION_SIZE : 0;
	const struct a64_instruction first = a64_decode_at(code, size, at);

	/* Later ones clear x29 and x30, and have CFI that marks the root only after `bti c`. */
	if (at && is_word(code, size, at, clear_fp) &&
	    is_word(code, size, at + A64_INSTRUCTION_SIZE, clear_link))
		return at;
	if (first.kind != A64_MOVE || first.base != A64_SP ||
	    a64_decode_at(code, size, at + A64_INSTRUCTION_SIZE).kind != A64_CALL)
		return 0;
	for (; at < size; at += A64_INSTRUCTION_SIZE) {
		if (a64_decode_at(code, size, at).kind == A64_JUMP_REGISTER)
			return at + A64_INSTRUCTION_SIZE;
	}
	return 0;
}
