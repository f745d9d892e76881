/* A dump as JSON, which docs/thread-dumps.md describes. */
#pragma once

#include <stdio.h>

#include "dump/dump.h"

void dump_write_json(FILE *out, const struct dump *dump, const struct view_options *options);
