/* The code map's sources that take their names from a plain perf map. */
#pragma once

#include "codemap/exports.h"
#include "codemap/source.h"

/*
 * For generated code of which nothing else is known: all that lies neither in a file nor in the
 * code cache of @jvm, which may be NULL. It is stepped by frame pointer. Borrows all four.
 */
struct code_source *named_source_new(struct process *process, const struct jvm *jvm,
				     struct exports *exports, struct frames *frames);

/*
 * Gives the map's names to the compiled methods of @inner, which it takes. They are stepped as
 * @inner says, which needs no frame pointer. Borrows the other two.
 */
struct code_source *renaming_source_new(struct code_source *inner, struct exports *exports,
					struct frames *frames);
