/* Things that only HotSpot's generated x86-64 code reveals. */
#include "arch/x86_64/x86_64.h"
#include "base/reader.h"
#include "target/memory.h"

/*
 * The return barrier is the first continuation stub that drops the thawed frames, with
 * `mov rsp, [r15 + JavaThread::_cont_entry]`.
 */
const uint8_t *x86_find_return_barrier(const uint8_t *code, size_t size, uint32_t *entry_offset)
{
	static const uint8_t load_sp[] = { 0x49, 0x8b, 0xa7 };
	const uint8_t *found =
		memmem(code, size - MIN(size, sizeof(*entry_offset)), load_sp, sizeof(load_sp));

	if (found)
		memcpy(entry_offset, found + sizeof(load_sp), sizeof(*entry_offset));
	return found;
}

static bool code_take(struct reader *code, const char *instruction, size_t size)
{
	struct reader ahead = *code;
	const void *bytes = reader_bytes(&ahead, size);

	if (!bytes || memcmp(bytes, instruction, size) != 0)
		return false;
	*code = ahead;
	return true;
}

/* Takes an instruction, after any of endbr64, push rbp, mov rbp, rsp, pop rbp and leave. */
static bool code_take_work(struct reader *code, const char *instruction, size_t size)
{
	for (int i = 0; i < 4; i++) {
		if (!code_take(code, "\xf3\x0f\x1e\xfa", 4) && !code_take(code, "\x55", 1) &&
		    !code_take(code, "\x48\x89\xe5", 3) && !code_take(code, "\x5d", 1) &&
		    !code_take(code, "\xc9", 1))
			break;
	}
	return code_take(code, instruction, size);
}

/*
 * Such a function is `lea rax, [rip + d]` or `mov rax, [rip + d]`; perhaps `mov rax, [rax]`;
 * `mov [rdi + field], rax`; `ret`.
 */
uint64_t x86_copied_global(struct memory *memory, const struct reader *start, uint64_t base,
			   int64_t field)
{
	struct reader code = *start;
	bool loads = code_take_work(&code, "\x48\x8b\x05", 3);

	if (!loads && !code_take(&code, "\x48\x8d\x05", 3))
		return 0;
	int64_t distance = reader_signed(&code, sizeof(int32_t));
	uint64_t address = base + code.offset + distance;
	bool loads_again = code_take_work(&code, "\x48\x8b\x00", 3);

	if (!(loads || loads_again) || !code_take_work(&code, "\x48\x89\x87", 3) ||
	    reader_signed(&code, sizeof(int32_t)) != field || !code_take_work(&code, "\xc3", 1))
		return 0;
	return !(loads && loads_again) || memory_read_word(memory, address, &address) ? address : 0;
}

/* `mov r11d, [rip + d]`; or where that cannot reach, the address goes through r10 or r11. */
uint64_t x86_loaded_global(const uint8_t *bytes, size_t size, uint64_t address)
{
	struct reader code = reader_at(bytes, size, 0);

	if (code_take(&code, "\x44\x8b\x1d", 3)) {
		int64_t distance = reader_signed(&code, sizeof(int32_t));

		return code.failed ? 0 : address + code.offset + distance;
	}
	bool is_in_r10 = code_take(&code, "\x49\xba", 2);

	if (!is_in_r10 && !code_take(&code, "\x49\xbb", 2))
		return 0;
	uint64_t global = reader_unsigned(&code, sizeof(global));

	return code_take(&code, is_in_r10 ? "\x45\x8b\x1a" : "\x45\x8b\x1b", 3) ? global : 0;
}

/* A reference of generational ZGC holds its address above the one "remapped" bit that is set. */
uint64_t x86_zgc_address(uint64_t reference)
{
	uint64_t remapped = reference >> 12 & 15;

	return remapped ? reference / (remapped << 13) : 0;
}
