/* The call frame information of one file, turned into step rules. */
#pragma once

#include <gelf.h>

#include "native/site.h"

/* Holds copies of what it needs, and caches: one thread at a time may use it. */
struct cfi;

/* Both return NULL if @elf has no such table. */
struct cfi *cfi_from_eh_frame(Elf *elf);
struct cfi *cfi_from_debug_frame(Elf *elf);
void cfi_free(struct cfi *cfi); /* accepts NULL */

/* The rule at the link-time @address. Accepts NULL. Fails if there is none that we can express. */
must_check bool cfi_find(struct cfi *cfi, uint64_t address, struct step_rule *out);

size_t cfi_memory(const struct cfi *cfi); /* accepts NULL */
