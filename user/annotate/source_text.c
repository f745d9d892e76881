#include "annotate/source_text.h"

#include <iconv.h>

#include "base/text.h"

#define TAB_WIDTH 4

#ifdef JPROF_STATIC

/* A static glibc would load the host's converters, which are made for another. */
static char *to_utf8(const char *encoding __attribute__((unused)),
		     const char *bytes __attribute__((unused)),
		     size_t *size __attribute__((unused)))
{
	return NULL;
}

#else

/* NULL unless all of @bytes is in @encoding. Sets *@size to that of the result. */
static char *to_utf8(const char *encoding, const char *bytes, size_t *size)
{
	iconv_t converter = iconv_open("UTF-8", encoding);

	if ((intptr_t)converter == -1)
		return NULL;

	size_t left = *size, room = 3 * left + 1;
	cleanup(freep) char *converted = xmalloc(room);
	char *in = (char *)bytes, *out = converted;

	iconv(converter, &in, &left, &out, &room);
	iconv_close(converter);
	if (left)
		return NULL;
	*size = out - converted;
	return take(converted);
}

#endif

static char *printable_line(const char *start, const char *end)
{
	VEC(char) line = { 0 };
	size_t column = 0;

	for (const char *at = start; at < end; at++) {
		size_t width = *at == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;

		for (size_t i = 0; i < width; i++)
			vec_push(&line, *at == '\t' || *at == '\f' ? ' ' : *at);
		column += (*at & 0xc0) == 0x80 ? 0 : width;
	}
	while (line.count && line.items[line.count - 1] == ' ')
		line.count--;
	vec_reserve(&line, line.count + 1);
	line.items[text_clean(line.items, line.count)] = '\0';
	return line.items;
}

struct source_text source_text_decode(const char *bytes, size_t size)
{
	bool is_wide =
		size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
	cleanup(freep) char *converted = to_utf8(is_wide ? "UTF-16" : "UTF-8", bytes, &size)
						 ?: to_utf8("WINDOWS-1252", bytes, &size);
	const char *at = converted ?: bytes, *end = at + size;
	struct source_text text = { 0 };

	if (size >= strlen(BYTE_ORDER_MARK) &&
	    memcmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		at += strlen(BYTE_ORDER_MARK);
	/* As for Java's compiler, a line ends in LF, CR or both. */
	while (at < end) {
		const char *start = at;

		while (at < end && *at != '\n' && *at != '\r')
			at++;
		vec_push(&text.lines, printable_line(start, at));
		if (at < end)
			at += 1 + (end - at >= 2 && at[0] == '\r' && at[1] == '\n');
	}
	return text;
}

void source_text_clear(struct source_text *text)
{
	vec_for_each(line, &text->lines)
		free(*line);
	vec_free(&text->lines);
}
