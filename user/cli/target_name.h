/* A process as -p names it: by its pid, or by what its JVM runs. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Whether @word is meant as a pid, even if it is not one. */
bool target_is_numeric(const char *word);

/* The pid that @word gives, or that of the one JVM that it names. */
int target_find_pid(const char *word, pid_t *out, struct error *err);
