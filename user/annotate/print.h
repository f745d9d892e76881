/* A method's lines or instructions, for a terminal or a pipe. Shares are of the whole event. */
#pragma once

#include <stdio.h>

#include "annotate/sources.h"

struct annotation {
	FILE *out;
	const struct profile *profile;
	event_id event;
	const struct costs *costs;
	const struct method_cost *method;
	bool is_whole; /* not only what is near samples */
};

void print_heading(const struct annotation *annotation);
void print_lines(const struct annotation *annotation, const struct excerpt *excerpt);
/* The profile must have machine code. False if none of it is the method's. */
bool print_instructions(const struct annotation *annotation);
/* The same for at most @most hot pieces, whichever methods they hold. Needs no method. */
bool print_hottest_instructions(const struct annotation *annotation, size_t most);
