/* Things that only HotSpot's aarch64 code reveals. */
#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/decode.h"
#include "base/reader.h"
#include "target/memory.h"

/*
 * The return barrier is the first continuation stub that drops the thawed frames, with
 * `ldr x8, [x28, JavaThread::_cont_entry]; mov sp, x8`.
 */
const uint8_t *a64_find_return_barrier(const uint8_t *code, size_t size, uint32_t *entry_offset)
{
	for (size_t at = 0; at < size; at += A64_INSTRUCTION_SIZE) {
		const struct a64_instruction load = a64_decode_at(code, size, at);
		const struct a64_instruction move =
			a64_decode_at(code, size, at + A64_INSTRUCTION_SIZE);

		if (load.kind == A64_LOAD && load.base == A64_THREAD && move.kind == A64_MOVE &&
		    move.data[0] == A64_SP && move.base == load.data[0]) {
			*entry_offset = load.immediate;
			return code + at;
		}
	}
	return NULL;
}

static struct a64_instruction take_instruction(struct reader *code)
{
	return a64_decode(reader_unsigned(code, A64_INSTRUCTION_SIZE));
}

/* Such a function is perhaps `bti c`; `adrp`; one `ldr` or two; `str [x0, field]`; `ret`. */
uint64_t a64_copied_global(struct memory *memory, const struct reader *start, uint64_t base,
			   int64_t field)
{
	struct reader code = *start;
	struct a64_instruction page = take_instruction(&code);

	if (page.kind == A64_OTHER && !page.writes)
		page = take_instruction(&code);
	if (page.kind != A64_PAGE)
		return 0;
	uint64_t address = a64_page_of(base + code.offset - A64_INSTRUCTION_SIZE) + page.immediate;
	const struct a64_instruction load = take_instruction(&code);
	struct a64_instruction next = take_instruction(&code);
	bool loads_again = next.kind == A64_LOAD && next.base == load.data[0] && !next.immediate;
	uint8_t value = loads_again ? next.data[0] : load.data[0];

	if (loads_again)
		next = take_instruction(&code);
	if (load.kind != A64_LOAD || load.base != page.data[0] || next.kind != A64_STORE ||
	    next.base != A64_X0 || next.immediate != field || next.data[0] != value ||
	    take_instruction(&code).kind != A64_RETURN)
		return 0;
	address += load.immediate;
	return !loads_again || memory_read_word(memory, address, &address) ? address : 0;
}

/* `adrp`, and `movk` where that cannot reach; then `ldr`. */
uint64_t a64_loaded_global(const uint8_t *code, size_t size, uint64_t address)
{
	for (size_t at = 0; at < size; at += A64_INSTRUCTION_SIZE) {
		const struct a64_instruction load = a64_decode_at(code, size, at);

		if (load.kind != A64_LOAD)
			continue;
		uint64_t base = a64_constant_before(code, size, address, at, load.base);

		return base ? base + load.immediate : 0;
	}
	return 0;
}

/* A reference of generational ZGC holds its address above 16 bits of colour. */
uint64_t a64_zgc_address(uint64_t reference)
{
	return reference >> 16;
}
