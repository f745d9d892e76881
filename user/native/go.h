/* What Go programs need beyond ELF and DWARF. */
#pragma once

#include "native/site.h"
#include "native/symbols.h"

/* Adds the functions in the runtime's own table (Go 1.18 on), which stripping leaves alone. */
bool go_add_symbols(struct symbols *symbols, Elf *elf);

/* The runtime's CFI is silent about roots and wrong about stack switches. Else RULE_MISSING. */
enum rule_kind go_runtime_rule(const char *function);
