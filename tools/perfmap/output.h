/*
 * The journal and the perf map, and the index of what they hold. Thread-safe. Calls nothing in the
 * JVM, so its lock cannot be part of a deadlock with a safepoint.
 */
#pragma once

#include "buffer.h"
#include "options.h"

/* Creates both files, unless they are open. Returns 0 or an errno value; see file_check_place(). */
int output_open(const struct options *options);
void output_close(void);
/* False before that, and once the files have passed to another writer or can no longer be had. */
bool output_is_open(void);

/* Takes a record from describe.h. @method is NULL for a stub. */
void output_load(struct buffer *record, const void *method);
void output_unload(const void *method, uint64_t address);
