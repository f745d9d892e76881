/* The subcommands. Each file registers its own, and main() picks one by name. */
#pragma once

#include "base/macros.h"

enum exit_status {
	STATUS_OK = 0,
	STATUS_FAILURE = 1,
	STATUS_USAGE = 2,
};

struct command {
	const char *name;
	const char *summary; /* one line, for --help */
	int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
};

#define REGISTER_COMMAND(variable)                               \
	static const struct command *const registered_##variable \
		__attribute__((used, section("jprof_commands"))) = &(variable)

/* Every registered command, sorted by name. */
const struct command *const *commands_all(size_t *count);

/* Flushes stdout, and logs a failure to write it. Returns an exit status. */
int command_flush_output(void);

/* Profiles: what runs when no subcommand is named. */
int record_command(int argc, char **argv);
