#include "format/lines.h"
#include "base/text.h"

#define BLOCK_SIZE (64 * KIB)

struct lines {
	line_parser *parse;
	void *context;
	char terminator;
	size_t number;
	VEC(char) buffer;
};

static int pass_line(struct lines *lines, const char *line, const char *end, struct error *err)
{
	/* Any line may begin with a byte-order mark, since files may have been joined with cat. */
	if (end - line >= 3 && memcmp(line, BYTE_ORDER_MARK, 3) == 0)
		line += 3;
	while (line < end && is_blank(*line))
		line++;
	return lines->parse(lines->context, line, trim_end(line, end), err);
}

/* Passes the whole lines in the buffer, of which the first @searched bytes hold no line end. */
static int pass_lines(struct lines *lines, size_t searched, struct error *err)
{
	char *line = lines->buffer.items, *end = line + lines->buffer.count, *next;

	for (char *at = line + searched; (next = memchr(at, lines->terminator, end - at));
	     at = line = next + 1) {
		int rc = pass_line(lines, line, next, err);
		if (rc < 0)
			return rc;
		lines->number++;
	}
	lines->buffer.count = end - line;
	if (line > lines->buffer.items)
		memmove(lines->buffer.items, line, end - line);
	if (lines->buffer.count > LINES_MAX_LENGTH)
		return error_set(err, -EFBIG, "the line is over 16 MiB: is this a profile?");
	return 0;
}

static int pass_file(struct lines *lines, gzFile in, struct error *err)
{
	int rc = pass_lines(lines, 0, err);

	while (rc == 0) {
		size_t searched = lines->buffer.count;

		vec_reserve(&lines->buffer, searched + BLOCK_SIZE);
		int size = gzread(in, lines->buffer.items + searched, BLOCK_SIZE);
		if (size <= 0)
			return pass_line(lines, lines->buffer.items, lines->buffer.items + searched,
					 err);
		lines->buffer.count += size;
		rc = pass_lines(lines, searched, err);
	}
	return rc;
}

int lines_read(const struct input_source *source, line_parser *parse, void *context,
	       struct error *err)
{
	bool only_returns = memchr(source->start, '\r', source->start_size) &&
			    !memchr(source->start, '\n', source->start_size);
	struct lines lines = { parse, context, only_returns ? '\r' : '\n', .number = 1 };

	vec_append(&lines.buffer, source->start, source->start_size);

	int rc = pass_file(&lines, source->rest, err);

	vec_free(&lines.buffer);
	return rc < 0 ? error_wrap(err, rc, "%s:%zu", source->name, lines.number) : 0;
}
