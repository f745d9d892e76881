/* Where a run's profile goes: the files that were asked for or the defaults, and the terminal. */
#pragma once

#include "cli/record_arguments.h"

/* All zeroes before record_outputs_prepare(). */
struct record_outputs {
	const struct record_arguments *arguments;
	char *default_paths[2];
};

/*
 * Adds the default outputs to @arguments if it has none, checks them all and logs what is wrong.
 * The target must be resolved. Returns an exit status.
 */
int record_outputs_prepare(struct record_outputs *outputs, struct record_arguments *arguments);
void record_outputs_free(struct record_outputs *outputs);

/*
 * Writes every output, then shows the hottest methods on a terminal and names the files. If no
 * output can be written any more, saves the profile in the temporary folder. Returns an exit
 * status.
 */
int record_outputs_write(const struct record_outputs *outputs, const struct profile *profile);

/* Whether there are filters, and no stack passes them. */
bool record_outputs_hide_everything(const struct record_outputs *outputs,
				    const struct profile *profile);
