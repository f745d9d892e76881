/* The code that linkers and C libraries put in an ELF file without CFI or symbols. */
#include "arch/x86_64/x86_64.h"
#include "base/reader.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"

static bool skip(struct reader *reader, const char *bytes)
{
	size_t length = strlen(bytes);

	return reader_left(reader) >= length &&
	       !memcmp(reader->bytes + reader->offset, bytes, length) &&
	       reader_bytes(reader, length);
}

static uint64_t plt_entry_slot(const uint8_t *code, size_t size, uint64_t address)
{
	struct reader reader = reader_at(code, size, 0);

	skip(&reader, ENDBR64);
	if (skip(&reader, "\x41\xbb")) /* mov $INDEX,%r11d, from the linker mold */
		reader_bytes(&reader, 4);
	skip(&reader, "\xf2"); /* bnd */
	if (!skip(&reader, "\xff\x25")) /* jmp *SLOT(%rip) */
		return 0;

	int64_t distance = reader_signed(&reader, 4);

	return reader.failed ? 0 : address + reader.offset + distance;
}

struct plt_entry x86_read_plt_entry(const uint8_t *code, size_t size, uint64_t address,
				    uint64_t stated_size)
{
	const uint8_t length = stated_size == 8 ? 8 : 16;

	return (struct plt_entry){ size < length ? 0 : plt_entry_slot(code, length, address),
				   length };
}

/* The length of @code up to the end of @last, plus @operand bytes. */
static size_t size_through(const uint8_t *code, size_t size, const char *last, size_t operand)
{
	const uint8_t *found = memmem(code, size, last, strlen(last));

	return found ? found - code + strlen(last) + operand : 0;
}

size_t x86_entry_routine_size(const uint8_t *code, size_t size)
{
	struct reader reader = reader_at(code, size, 0);

	skip(&reader, ENDBR64);
	/* glibc's ld.so: mov %rsp,%rdi; call _dl_start; ...; call _dl_init; ...; jmp *%r12 */
	if (skip(&reader, "\x48\x89\xe7\xe8"))
		return size_through(code, size, "\x41\xff\xe4", 0);
	/* musl: xor %rbp,%rbp; mov %rsp,%rdi; ...; and $-16,%rsp; call _start_c */
	if (skip(&reader, "\x48\x31\xed\x48\x89\xe7"))
		return size_through(code, size, "\x48\x83\xe4\xf0\xe8", 4);
	return 0;
}
