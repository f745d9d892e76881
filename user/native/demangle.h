#pragma once

#include "base/macros.h"

/*
 * Writes the name that a frame shows for the linker's @symbol, cut to fit @size: C++ and Rust
 * demangled, with no parameters, hash, symbol version, or suffix that a compiler gave to a copy.
 */
void demangle(const char *symbol, char *out, size_t size);

/* Whether @symbol is a piece that the compiler moved out of a function, and so is never called. */
bool symbol_is_fragment(const char *symbol);
