#include "format/jfr/encoder.h"

#define MAX_NUMBER_SIZE 9
#define ENCODING_EMPTY 1
#define ENCODING_UTF_8 3

static size_t encode(uint8_t bytes[static MAX_NUMBER_SIZE], uint64_t value)
{
	size_t size = 0;

	for (; value >= 0x80 && size < MAX_NUMBER_SIZE - 1; value >>= 7)
		bytes[size++] = (uint8_t)value | 0x80;
	bytes[size] = (uint8_t)value;
	return size + 1;
}

void jfr_put_number(jfr_bytes *out, uint64_t value)
{
	vec_reserve(out, out->count + MAX_NUMBER_SIZE);
	out->count += encode(out->items + out->count, value);
}

void jfr_put_utf_8(jfr_bytes *out, const char *text)
{
	jfr_put(out, ENCODING_UTF_8, strlen(text));
	vec_append(out, text, strlen(text));
}

void jfr_put_text(jfr_bytes *out, const char *text)
{
	if (*text)
		jfr_put_utf_8(out, text);
	else
		jfr_put_number(out, ENCODING_EMPTY);
}

void jfr_close_event(jfr_bytes *bytes)
{
	uint8_t size[MAX_NUMBER_SIZE];
	size_t length = 1;

	/* The size counts its own bytes. */
	while (encode(size, bytes->count + length) > length)
		length++;
	vec_reserve(bytes, bytes->count + length);
	memmove(bytes->items + length, bytes->items, bytes->count);
	memcpy(bytes->items, size, length);
	bytes->count += length;
}
