/* A dump in the layout of jstack. */
#pragma once

#include <stdio.h>

#include "dump/dump.h"

/* With @grouped, threads that have the same stack and state share one entry. */
void dump_write_text(FILE *out, const struct dump *dump, const struct view_options *options,
		     bool grouped);
