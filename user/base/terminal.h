/* What jprof does differently when a person is watching. */
#pragma once

#include <stdio.h>

#include "base/macros.h"

/* False for a pipe or a file, under NO_COLOR, and with TERM=dumb. */
bool terminal_has_colour(FILE *stream);
/* 0 if that is unknown. */
unsigned int terminal_columns(FILE *stream);

/* Replaces the status line on stderr, if that is a terminal and jprof is its foreground job. */
void terminal_show_status(const char *text);
void terminal_clear_status(void);
