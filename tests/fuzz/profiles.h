/* What the targets of the two profile readers share. */
#pragma once

#include "format/writer.h"

/* Reads the bytes from @path as `jprof report` does, and writes what is accepted in some format. */
void profiles_run(const char *path, const uint8_t *data, size_t size);

/* Profiles of the replay cases' stacks, as @write gives them under several options. */
void profiles_make_seeds(format_writer *write);
