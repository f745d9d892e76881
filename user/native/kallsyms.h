/* A snapshot of the kernel's functions. Immutable once read. */
#pragma once

#include <stdio.h>

#include "base/table.h"

struct kallsyms;

/*
 * Reads the text of /proc/kallsyms. That gives no sizes, and BPF programs lie packed among others
 * yet to be loaded, so @bpf_sizes maps the address of each to its size.
 */
struct kallsyms *kallsyms_read(FILE *text, const struct table *bpf_sizes);
/* The running kernel's. Empty if it hides its addresses. */
struct kallsyms *kallsyms_load(void);
void kallsyms_free(struct kallsyms *symbols); /* accepts NULL */

bool kallsyms_empty(const struct kallsyms *symbols);
/* Borrowed; NULL if no function holds @address. */
const char *kallsyms_find(const struct kallsyms *symbols, uint64_t address);
