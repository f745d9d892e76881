/* Where dumps come from. */
#pragma once

#include "dump/dump.h"

struct dump_options {
	const char *sysroot; /* the folder under which a core's files are looked up */
	bool native_lines; /* from DWARF */
	bool allow_unsafe_kernel;
};

int dump_from_core(const char *path, const struct dump_options *options, struct dump **out,
		   struct error *err);

/* Stops, wakes and signals no thread, and changes nothing in the process. */
int dump_from_process(pid_t pid, const struct dump_options *options, struct dump **out,
		      struct error *err);
