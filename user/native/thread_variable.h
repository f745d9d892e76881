/* An exported thread-local variable, found in the memory of a process by the ELF ABI. */
#pragma once

#include <elf.h>

#include "jprof_request.h"
#include "target/process.h"

struct thread_variable {
	uint64_t bias; /* of the file that defines it */
	uint64_t index, offset; /* of its symbol, and in that file's block */
	bool is_in_program;
	Elf64_Phdr block;
	struct {
		uint64_t address, size;
	} relocations[2];
};

/* Whether the file that has the code at @mapping defines @name. That takes a few reads. */
must_check bool thread_variable_find(struct memory *memory, const struct mapping *mapping,
				     const char *name, struct thread_variable *out);

/* Fills in where each thread has it. False until the loader has told the file's own code. */
must_check bool thread_variable_locate(const struct thread_variable *variable,
				       const struct process *process,
				       struct thread_context_offsets *out);
