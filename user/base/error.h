/*
 * A function that can fail returns 0 or -errno and describes the failure in its caller's buffer.
 * Errors gain context on the way up, and the command logs them once.
 */
#pragma once

#include <errno.h>

#include "base/macros.h"

struct error {
	char message[1024]; /* one line: the cause, then the fix */
};

/* Sets the message and returns @code. @format may use %m for the text of @code. */
int error_set(struct error *err, int code, const char *format, ...) printf_like(3);

/* Puts "CONTEXT: " before the message and returns @code. */
int error_wrap(struct error *err, int code, const char *format, ...) printf_like(3);
