/* What JVMTI does not tell about a piece of code, read from HotSpot's own structures. */
#pragma once

#include <stdbool.h>

#include "jprof_journal.h"

/* Finds the layouts in the library that holds @jvm_function. False if one is missing. */
bool blob_learn_layout(const void *jvm_function);

/*
 * Given the kind and extent in @code, fills in its blob and all from its compile id on. A method's
 * extent grows to all of its instructions. What cannot be read is marked unknown.
 */
void blob_describe(struct journal_code *code);
