/* HotSpot's description of its own types, read from inside the process. */
#pragma once

#include "base/macros.h"

struct vm_field {
	bool exists;
	uint64_t where; /* an offset; the address of a static field */
	size_t size; /* 0 if its type is not listed */
};

/* @library is a handle of libjvm.so. @types are the names that the type has had, up to a NULL. */
struct vm_field vmstructs_field(void *library, const char *const *types, const char *name);
/* 0 if there is no such type. */
size_t vmstructs_size(void *library, const char *type);

/* Reads a signed number of @size bytes, at most 8. */
int64_t vm_read(uint64_t address, size_t size);
