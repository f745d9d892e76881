/* A dead process's memory: what its core holds, and beyond that the files that it had mapped. */
#pragma once

#include <elf.h>

#include "base/vec.h"
#include "target/core_notes.h"
#include "target/memory.h"
#include "target/root.h"

struct core_memory {
	struct memory memory;
	int fd;
	VEC(Elf64_Phdr) segments; /* the loaded ones */
	VEC(struct core_file_range) files; /* sorted; only those that can be trusted */
	const struct root *root;
	const char *open_path;
	int open_fd;
};

/* Borrows @fd and @root. memory_free() clears it. */
void core_memory_init(struct core_memory *core, int fd, const struct root *root);
/* Call once all the segments have been added. */
void core_memory_sort(struct core_memory *core);

/* The segment that covers @address, whether or not its bytes were written; NULL if none does. */
const Elf64_Phdr *core_memory_segment(const struct core_memory *core, uint64_t address);
