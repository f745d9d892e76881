#include "cli/command.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"

/* The linker defines these for the section that REGISTER_COMMAND fills. */
extern const struct command *section_start[] __asm__("__start_jprof_commands")
	__attribute__((weak));
extern const struct command *section_stop[] __asm__("__stop_jprof_commands") __attribute__((weak));

#define MAX_COMMANDS 16

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(const struct command *const *)a)->name,
		      (*(const struct command *const *)b)->name);
}

const struct command *const *commands_all(size_t *count)
{
	static const struct command *sorted[MAX_COMMANDS];

	*count = MIN((size_t)(section_stop - section_start), MAX_COMMANDS);
	for (size_t i = 0; i < *count; i++)
		sorted[i] = section_start[i];
	qsort(sorted, *count, sizeof(void *), compare_names);
	return sorted;
}

int command_flush_output(void)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return STATUS_OK;
	log_error("cannot write to standard output: %m");
	return STATUS_FAILURE;
}
