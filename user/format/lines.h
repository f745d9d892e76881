/* Reads a text format line by line, however the file was saved. */
#pragma once

#include "format/reader.h"

#define LINES_MAX_LENGTH (16 * MIB)

static inline bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r';
}

static inline const char *trim_end(const char *start, const char *end)
{
	while (end > start && is_blank(end[-1]))
		end--;
	return end;
}

/* Gets a line without the blanks around it. It may be empty, and has no terminator. */
typedef int line_parser(void *context, const char *line, const char *end, struct error *err);

/* Stops at the first failure, and puts "NAME:LINE" before its message. */
int lines_read(const struct input_source *source, line_parser *parse, void *context,
	       struct error *err);
