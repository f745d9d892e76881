/*
 * The journal and the perf map that one process exports. They can appear at any time, so those that
 * are missing are looked for again, ever more rarely. What is wrong with one is logged once.
 */
#pragma once

#include "codemap/journal.h"
#include "codemap/perf_map.h"

struct exports;

/* Borrows @process. */
struct exports *exports_new(struct process *process);
void exports_free(struct exports *exports); /* accepts NULL */

/* Uses the journal or perf map at @path, and no other. -ENOEXEC: another JVM's journal. */
int exports_use_file(struct exports *exports, const char *path, struct error *err);
bool exports_has_named_perf_map(const struct exports *exports);

/*
 * Makes sure of a journal: loads the writer unless it is there. Unless it may @wait, that goes on
 * in the background, and a failure is logged.
 */
int exports_load_writer(struct exports *exports, bool wait, struct error *err);

/* Each is NULL if there is none, and otherwise has been read at least up to @time. */
struct journal *exports_journal(struct exports *exports, uint64_t time);
struct perf_map *exports_perf_map(struct exports *exports, uint64_t time);
