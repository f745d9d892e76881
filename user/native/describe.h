/* Makes the site for one address of one file. */
#pragma once

#include "native/object.h"
#include "target/mapping.h"

struct place {
	const struct mapping *mapping; /* NULL if there is none */
	struct object *object; /* NULL if the mapping has no file, or none that can be read */
	uint64_t pc;
	bool at_return;
};

/* Interns its frames in @frames. The caller frees the site. */
struct site *describe_place(const struct place *place, struct frames *frames);
