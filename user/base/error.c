#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int error_set(struct error *err, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	errno = -code;
	vsnprintf(err->message, sizeof(err->message), format, arguments);
	va_end(arguments);
	return code;
}

int error_wrap(struct error *err, int code, const char *format, ...)
{
	const struct error cause = *err;
	struct error context;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(context.message, sizeof(context.message), format, arguments);
	va_end(arguments);
	return error_set(err, code, "%s: %s", context.message, cause.message);
}
