/* The text of the perf map. */
#pragma once

#include "buffer.h"
#include "jprof_journal.h"

/* Adds the line for @code; with @inlined, one for each run of it that has the same methods. */
void map_lines_add(struct buffer *lines, const struct journal_code *code, bool inlined);

/* Adds @length bytes that can stand in the place of such lines, and name no code. */
void map_lines_add_blank(struct buffer *lines, size_t length);
