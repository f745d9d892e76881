/* Finds the files that hold what was stripped from a program or a library. */
#pragma once

#include "native/elf_file.h"
#include "target/root.h"

/* An open ELF file with debug information. All zeroes is none. */
struct debug_file {
	Elf *elf;
	int fd; /* or -1 */
	void *bytes; /* or NULL */
};

void debug_file_close(struct debug_file *file);

/* The stripped file, and where it was found. */
struct debug_query {
	Elf *elf;
	const struct root *root; /* may be NULL */
	const char *path;
	int downloaded; /* a debug file to try first, which the search takes; or -1 */
	bool lines; /* DWARF is wanted too */
};

struct debug_files {
	struct debug_file separate;
	struct debug_file shared; /* into which dwz moved the DWARF that several files have */
	char *rejected; /* one that was for another build, or NULL */
};

/* Tries the build-id folders, then .gnu_debuglink, if the file lacks anything. */
struct debug_files debug_files_find(const struct debug_query *query);
void debug_files_close(struct debug_files *files);

/* MiniDebugInfo: a compressed symbol table inside the file itself. */
struct debug_file debug_file_embedded(Elf *elf);
