#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

__attribute__((format(printf, 2, 0))) static void log_line(const char *level, const char *format,
							   va_list arguments)
{
	char line[2048];

	vsnprintf(line, sizeof(line), format, arguments);
	int length = (int)text_clean(line, strlen(line));
	fprintf(stderr, "jprof: %s%.*s\n", level, length, line);
}

#define LOG_AT(level, format)                       \
	do {                                        \
		va_list arguments;                  \
		va_start(arguments, format);        \
		log_line(level, format, arguments); \
		va_end(arguments);                  \
	} while (0)

void log_info(const char *format, ...)
{
	LOG_AT("", format);
}

void log_warning(const char *format, ...)
{
	LOG_AT("warning: ", format);
}

void log_error(const char *format, ...)
{
	LOG_AT("error: ", format);
}

bool log_debug_enabled(void)
{
	return getenv("JPROF_DEBUG");
}

void log_debug(const char *format, ...)
{
	if (log_debug_enabled())
		LOG_AT("debug: ", format);
}
