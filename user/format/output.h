/* Writing a profile to the path that the user named. */
#pragma once

#include "format/writer.h"

struct output_format {
	const char *extensions[4]; /* ends with NULL */
	format_writer *write;
	bool shows_diff, holds_all_events;
};

bool path_has_extension(const char *path, const char *extension); /* in any case */

/* By extension. "-", and a pipe or device with no known extension, are folded. Otherwise NULL. */
const struct output_format *output_format_of(const char *path, struct error *err);

/* Call before profiling. -EINVAL: the extension is unknown, which is wrong usage. */
int output_check(const char *path, struct error *err);

/* Atomic, as destination_write() is, and with its errors. */
int output_write(const char *path, const struct output_request *request, struct error *err);
