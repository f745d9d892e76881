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
	const struct build_id *build_id;
	const struct root *root; /* may be NULL */
	const char *path;
};

/* Tries the build-id folders, then .gnu_debuglink. Warns of a file that is for another build. */
struct debug_file debug_file_find(const struct debug_query *query);
/* Takes @fd, which came from @origin, and makes the same check. */
struct debug_file debug_file_adopt(const struct debug_query *query, int fd, const char *origin);
/* The file into which dwz moved the DWARF that @dwarf shares with others. */
struct debug_file debug_file_find_shared(const struct debug_query *query, Elf *dwarf);
/* MiniDebugInfo: a compressed symbol table inside the file itself. */
struct debug_file debug_file_embedded(Elf *elf);
