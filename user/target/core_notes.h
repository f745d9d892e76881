/* The notes of an ELF core file: its threads, its mapped files and why it was written. */
#pragma once

#include <sys/types.h>

#include "arch/arch.h"
#include "base/vec.h"

struct core_thread {
	pid_t tid;
	struct registers registers;
	uint64_t thread_pointer;
};

struct core_file_range {
	uint64_t start, end, offset;
	const char *path; /* borrowed from the notes */
};

/* Start with zeroes, and set @arch. */
struct core_notes {
	const struct arch *arch;
	uint64_t page_size; /* 0 if the core does not say */
	uint64_t signature_mask; /* the same */
	pid_t pid;
	char name[17];
	int signal; /* that the first thread had */
	uint64_t vdso;
	VEC(struct core_thread) threads;
	VEC(struct core_file_range) files; /* sorted and disjoint */
	char *file_note;
};

/* Adds the notes in @size bytes at @offset of @fd. False if they are cut short or malformed. */
bool core_notes_read(struct core_notes *notes, int fd, uint64_t offset, uint64_t size);
void core_notes_clear(struct core_notes *notes);
