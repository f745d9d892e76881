/* A snapshot of the kernel's functions. Immutable once read. */
#pragma once

#include <stdio.h>

#include "base/macros.h"

struct kallsyms;

/* Reads the text of /proc/kallsyms. That gives no sizes: a function ends where the next starts. */
struct kallsyms *kallsyms_read(FILE *text);
/* The running kernel's. Empty if it hides its addresses. */
struct kallsyms *kallsyms_load(void);
void kallsyms_free(struct kallsyms *symbols); /* accepts NULL */

bool kallsyms_empty(const struct kallsyms *symbols);
/* Borrowed; NULL if no function holds @address. Otherwise sets *@start to where that begins. */
const char *kallsyms_find(const struct kallsyms *symbols, uint64_t address, uint64_t *start);
