/* The ids that OpenTelemetry gives a span and its trace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define TRACE_ID_SIZE 16
#define SPAN_ID_SIZE 8

/* The bytes are in the order of their hex text. All zeroes is no span. */
struct span_ids {
	uint8_t trace[TRACE_ID_SIZE];
	uint8_t span[SPAN_ID_SIZE];
	/* The context names the request's local root, and @span is that. Else it is the current
	 * one. */
	bool is_local_root;
};

static inline bool span_ids_exist(const struct span_ids *ids)
{
	static const uint8_t none[TRACE_ID_SIZE];

	return memcmp(ids->trace, none, sizeof(none)) != 0;
}

/* Writes @size bytes as lower-case hex, and a NUL. Returns @text. */
static inline char *id_text(const uint8_t *bytes, size_t size, char *text)
{
	for (size_t i = 0; i < size; i++) {
		text[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
		text[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
	}
	text[2 * size] = '\0';
	return text;
}
