/* The options that say where a profile goes and how it looks, for any command that writes one. */
#pragma once

#include <argp.h>

#include "format/output.h"

/* All zeroes is the default. */
struct view_arguments {
	struct view_options options;
	VEC(const char *) outputs; /* each -o, borrowed */
};

/*
 * An argp child whose input is a struct view_arguments. A bad value is logged as one line, and
 * ends the program with STATUS_USAGE. Its long options have keys from 0x1000 up.
 */
extern const struct argp view_argp;

void view_arguments_free(struct view_arguments *arguments);

/* Checks every output and logs the first that is bad. Returns an exit status. */
int view_arguments_check(const struct view_arguments *arguments);

/*
 * Writes every output, going on after one fails, and logs each failure. A reader that closes its
 * pipe early is not one. @base may be NULL. Returns an exit status.
 */
int view_arguments_write(const struct view_arguments *arguments, const struct profile *profile,
			 const struct profile *base);

/* Whether any output is not stdout. */
bool view_arguments_write_files(const struct view_arguments *arguments);
