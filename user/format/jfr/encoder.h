/* Writes the numbers, strings and events of a recording into memory. */
#pragma once

#include "base/vec.h"

typedef VEC(uint8_t) jfr_bytes;

void jfr_put_number(jfr_bytes *out, uint64_t value);
void jfr_put_text(jfr_bytes *out, const char *text);
/* The same, but always in the one encoding that async-profiler's converter takes for a symbol. */
void jfr_put_utf_8(jfr_bytes *out, const char *text);

#define jfr_put(out, ...)                                            \
	do {                                                         \
		const uint64_t numbers_[] = { __VA_ARGS__ };         \
		for (size_t i_ = 0; i_ < ARRAY_SIZE(numbers_); i_++) \
			jfr_put_number(out, numbers_[i_]);           \
	} while (0)

/* Makes an event of @bytes, which are its type and its fields, by putting its size before them. */
void jfr_close_event(jfr_bytes *bytes);
