/* Tables of varints, as viewer/blocks.js reads them. */
#pragma once

#include "base/vec.h"

typedef VEC(uint8_t) page_numbers;

static inline void put_number(page_numbers *numbers, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		vec_push(numbers, (uint8_t)(number | 0x80));
	vec_push(numbers, (uint8_t)number);
}

/* Puts the sign in the lowest bit, so that a small negative number is short too. */
static inline uint64_t sign_last(int64_t number)
{
	return number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1;
}

/* Tables are written a column at a time, since similar values side by side compress well. */
#define put_each(numbers, vec, row, value)          \
	do {                                        \
		vec_for_each(row, vec)              \
			put_number(numbers, value); \
	} while (0)

#define put_column(numbers, vec, field) put_each(numbers, vec, row, row->field)
