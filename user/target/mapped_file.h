/* Opens the very file behind a mapping, on any thread, even once it or the process is gone. */
#pragma once

#include "target/mapping.h"
#include "target/root.h"

/* Shares nothing with the process that it came from. */
struct mapped_file {
	struct mapping mapping;
	pid_t pid; /* 0 if the process is not live: the path is then all that there is to go by */
	struct root *root; /* may be NULL */
	uint64_t seen_unix_ns; /* when we learnt of the process */
};

/* Returns a descriptor for reading, or -errno: -ESTALE if another file has taken the path. */
int mapped_file_open(const struct mapped_file *file);

void mapped_file_clear(struct mapped_file *file);
