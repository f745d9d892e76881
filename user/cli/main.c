#include <string.h>

#include "cli/command.h"

int main(int argc, char **argv)
{
	size_t count;
	const struct command *const *commands = commands_all(&count);

	for (size_t i = 0; argc > 1 && i < count; i++) {
		if (strcmp(argv[1], commands[i]->name) == 0)
			return commands[i]->run(argc - 1, argv + 1);
	}
	return STATUS_USAGE;
}
