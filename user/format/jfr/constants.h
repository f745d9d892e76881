/* Turns the pooled stacks, classes and threads of a chunk into those of a profile, each once. */
#pragma once

#include "format/jfr/chunk.h"
#include "profile/stack_builder.h"

struct jfr_thread {
	string_id name, tid; /* either may be 0 */
	bool is_virtual; /* and @tid is its Java id */
};

/* Set the first three members, and the others to zero. */
struct jfr_constants {
	struct jfr_chunk *chunk;
	struct profile *profile;
	/* The JDK calls the code of both compilers "JIT compiled", and names any number of threads.
	 */
	bool is_from_profiler;
	struct table stacks, methods, tiers, classes, threads; /* by key */
	struct table known_frames; /* by the hash of their bytes */
	VEC(struct jfr_thread) known_threads; /* @threads has positions in it, from 1 */
	VEC(frame_id) frames; /* of the stack that is being read */
	struct stack_builder builder;
};

stack_id jfr_stack_of(struct jfr_constants *constants, struct jfr_value trace);
/* A FRAME_CLASS; 0 if the event names no class. */
frame_id jfr_class_frame(struct jfr_constants *constants, struct jfr_value class);

struct jfr_thread jfr_thread_of(struct jfr_constants *constants, struct jfr_value thread);

void jfr_constants_clear(struct jfr_constants *constants);
