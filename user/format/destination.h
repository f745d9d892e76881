/*
 * A place to write to. A regular file is replaced atomically, through any symbolic links, and is
 * given to the user behind sudo. "-", pipes and devices are written in place.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* Whether @path can be written. Leaves nothing behind, and does not wait for a FIFO's reader. */
int destination_check(const char *path, struct error *err);

/* Whether @path is "-", or something else that is written in place. */
bool destination_is_stream(const char *path);

/*
 * Calls @fill on a stream for @path. On failure an existing file is as it was; -EPIPE means that
 * a pipe's reader left early.
 */
int destination_write(const char *path, int (*fill)(FILE *out, void *context, struct error *err),
		      void *context, struct error *err);

/* The same for a file that only its owner may read. Whatever is at @path is replaced. */
int destination_write_private(const char *path,
			      int (*fill)(FILE *out, void *context, struct error *err),
			      void *context, struct error *err);

/* Creates a folder that only the user behind sudo can enter, unless @path exists. */
int destination_make_folder(const char *path, struct error *err);
