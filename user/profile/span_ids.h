/* The ids that OpenTelemetry gives a span and its trace. */
#pragma once

#include "profile/intern.h"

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

/* The same for all spans of one request of a process. With no local root, that is the trace. */
static inline uint64_t span_ids_request(const struct span_ids *ids, uint64_t process)
{
	return XXH3_64bits_withSeed(ids, TRACE_ID_SIZE + (ids->is_local_root ? SPAN_ID_SIZE : 0),
				    table_seed + process);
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

/* Reads exactly @size bytes of hex, in either case. */
static inline bool id_parse(const char *text, uint8_t *bytes, size_t size)
{
	if (strspn(text, "0123456789abcdefABCDEF") != 2 * size || text[2 * size])
		return false;
	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
	return true;
}

struct id_texts {
	char trace[2 * TRACE_ID_SIZE + 1], span[2 * SPAN_ID_SIZE + 1];
};

static inline struct id_texts id_texts_of(const struct span_ids *ids)
{
	struct id_texts texts;

	id_text(ids->trace, sizeof(ids->trace), texts.trace);
	id_text(ids->span, sizeof(ids->span), texts.span);
	return texts;
}
