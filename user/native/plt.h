#pragma once

#include "native/symbols.h"

/* Adds "NAME@plt" for each entry of the procedure linkage tables, which have no symbols. */
void plt_add_symbols(struct symbols *symbols, Elf *elf);
