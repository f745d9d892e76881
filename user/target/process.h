/*
 * One program image of one process: an exec makes a new one. A live process comes from the
 * functions here; a core file or a debugger fills in the same structure through process_new().
 */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "arch/arch.h"
#include "base/error.h"
#include "target/mapped_file.h"
#include "target/memory.h"

struct process;

/*
 * Opens a live process and reads its mappings. Fails with a message for the user if there is no
 * such process, if @pid is a thread's id, or if we may not read it.
 */
int process_open(pid_t pid, struct process **out, struct error *err);

/* The child that @parent forked, with the same mappings. Works even if it is gone by now. */
struct process *process_forked(const struct process *parent, pid_t pid);

/* The image after an exec, with no mappings yet. Works even if it is gone by now. */
struct process *process_execed(const struct process *before, const char *name);

/* Takes @memory. Its files are looked up under the folder @root. Has no mappings yet. */
struct process *process_new(const struct arch *arch, pid_t pid, const char *name,
			    struct memory *memory, const char *root);

void process_free(struct process *process); /* accepts NULL */
DEFINE_CLEANUP(struct process *, process_free)

pid_t process_pid(const struct process *process); /* in our pid namespace */
const char *process_name(const struct process *process); /* its comm */
const struct arch *process_arch(const struct process *process);
/* Never NULL; reads fail once this image is gone, and never reach a later one. */
struct memory *process_memory(const struct process *process);

/* From now on a read that would block for long fails instead. Each costs about twice as much. */
void process_guard_reads(struct process *process);
/* Whether that was asked for: it is one of many, and must not take their time. */
bool process_is_guarded(const struct process *process);

/* Copies @mapping, replacing whatever it overlaps. */
void process_add_mapping(struct process *process, const struct mapping *mapping);
/* Whether that would change which file, if any, is behind some mapped address. */
bool process_would_replace(const struct process *process, const struct mapping *mapping);
/* Reads the mappings again. Keeps the old ones if the image is gone. */
void process_refresh_mappings(struct process *process);
/* Moves whenever a mapping is replaced or removed, so that caches by address can be dropped. */
uint64_t process_mappings_version(const struct process *process);

/* Borrowed until the mappings next change. */
const struct mapping *process_find_mapping(const struct process *process, uint64_t address);
/* Sorted by address. */
const struct mapping *process_mappings(const struct process *process, size_t *count);

/*
 * Adds the mappings that perf has not told us of, unless looking has lately taken more than its
 * share of our time. The known ones stay: samples from before their end may be yet to come.
 */
void process_find_missed_mappings(struct process *process);

/* The text of /proc/PID/maps, for the caller to close; NULL if it cannot be read now. */
FILE *process_open_maps(const struct process *process);

/* False for one from process_new(). */
bool process_is_live(const struct process *process);
/* Borrowed; NULL if it could not be opened. */
struct root *process_root(const struct process *process);
/* What it takes to open the file of @mapping later. The caller clears it. */
struct mapped_file process_mapped_file(const struct process *process,
				       const struct mapping *mapping);

/* False once its pid has gone on to another program, or to another process. */
bool process_runs_this_image(struct process *process);
