/* Reads the journal of the perf-map writer while it is written, and across its compactions. */
#pragma once

#include "codemap/map_file.h"
#include "jprof_journal.h"
#include "target/memory.h"

#define JOURNAL_MAX_MEMORY (512 * MIB) /* records beyond it are skipped */
#define JOURNAL_MAX_DAMAGED 256 /* wrong checksums; one more ends the reading of a file */
#define JOURNAL_MAX_REPLACED 16384 /* entries kept after others have taken their addresses */

/* One piece of code. Every index and offset in its tables has been checked. */
struct journal_entry {
	uint64_t serial;
	/* On our clock. The code was there at @load_time, and had gone by @gone_time if set. */
	uint64_t load_time, gone_time;
	size_t bytes; /* that the entry holds */
	void *attachment; /* the reader's user may keep something here; freed with free() */
	struct journal_tables tables;
	struct journal_code code; /* last: its tables follow */
};

struct journal;

struct journal_counts {
	size_t entries, replaced;
	size_t bytes;
	uint64_t skipped; /* damaged records */
};

/* Does @file start like a journal, of any version? */
bool journal_recognise(struct map_file *file);

/*
 * Takes @file, also on failure, and reads its header only. The writer's clock is @clock_offset
 * ahead of ours.
 */
int journal_new(struct map_file *file, int64_t clock_offset, struct journal **out,
		struct error *err);
void journal_free(struct journal *journal); /* accepts NULL */
DEFINE_CLEANUP(struct journal *, journal_free)

/* Was it written by the process that has this memory, and not by an earlier one with its pid? */
bool journal_belongs_to(const struct journal *journal, struct memory *memory);

/* Reads the new records. This and journal_forget() are what frees entries. */
void journal_update(struct journal *journal);
/* Frees the replaced entries that no sample from @time on can have run. */
void journal_forget(struct journal *journal, uint64_t time);

/* The last occupant of @address to be announced, or NULL. */
struct journal_entry *journal_latest(const struct journal *journal, uint64_t address);
/* The last one to be announced by @time, or NULL. That alone does not prove that it was there. */
struct journal_entry *journal_latest_by(const struct journal *journal, uint64_t address,
					uint64_t time);
/* For going through the latest entries: the first that ends after @address, or NULL. */
struct journal_entry *journal_next(const struct journal *journal, uint64_t address);

struct journal_counts journal_counts(const struct journal *journal);
const char *journal_path(const struct journal *journal);
