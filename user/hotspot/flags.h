/* The JVM's -XX flags. They can be found as soon as libjvm.so is loaded. */
#pragma once

#include "hotspot/layout.h"

/* Sets @addresses[i] to the address of the value of flag @names[i], or to 0 if there is none. */
void flags_find(struct memory *memory, const struct layout *layout, const char *const *names,
		size_t count, uint64_t *addresses);

/* Whether the boolean flag at @address, which may be 0, is on. */
bool flag_is_on(struct memory *memory, uint64_t address);
