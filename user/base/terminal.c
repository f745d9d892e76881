#include "base/terminal.h"

#include <string.h>
#include <sys/ioctl.h>

#define DEFAULT_COLUMNS 80

static int status_length;

static bool is_capable_terminal(FILE *stream)
{
	const char *kind = getenv("TERM");

	return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

bool terminal_has_colour(FILE *stream)
{
	const char *refusal = getenv("NO_COLOR");

	return is_capable_terminal(stream) && !(refusal && *refusal);
}

unsigned int terminal_columns(FILE *stream)
{
	struct winsize size;

	return ioctl(fileno(stream), TIOCGWINSZ, &size) < 0 ? 0 : size.ws_col;
}

/* Leaves the cursor at the line's start, so that a warning overwrites the status. */
void terminal_show_status(const char *text)
{
	if (!is_capable_terminal(stderr))
		return;
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	int room = (int)(terminal_columns(stderr) ?: DEFAULT_COLUMNS) - 1;

	if (foreground > 0 && foreground != getpgrp())
		return;
	fprintf(stderr, "\r%-*.*s\r", MIN(status_length, room), room, text);
	status_length = (int)strlen(text);
}

void terminal_clear_status(void)
{
	if (status_length)
		terminal_show_status("");
}
