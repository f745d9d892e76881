/* Things that only HotSpot's generated x86-64 code reveals. */
#pragma once

#include <string.h>

#include "base/macros.h"

/*
 * The return barrier is the first continuation stub that drops the thawed frames, with
 * `mov rsp, [r15 + JavaThread::_cont_entry]`. Gives that offset too.
 */
static inline const uint8_t *code_find_return_barrier(const uint8_t *code, size_t size,
						      uint32_t *entry_offset)
{
	static const uint8_t load_sp[] = { 0x49, 0x8b, 0xa7 };
	const uint8_t *found =
		memmem(code, size - MIN(size, sizeof(*entry_offset)), load_sp, sizeof(load_sp));

	if (found)
		memcpy(entry_offset, found + sizeof(load_sp), sizeof(*entry_offset));
	return found;
}

/* A reference of generational ZGC holds its address above the one "remapped" bit that is set. */
static inline uint64_t zgc_address(uint64_t reference)
{
	uint64_t remapped = reference >> 12 & 15;

	return remapped ? reference / (remapped << 13) : 0;
}
