/* What frames and threads tell of the work that a stack does. */
#pragma once

#include "profile/profile.h"
#include "profile/roles.h"

/* Each is a bit. */
enum mark {
	MARK_COLLECTING = 1 << 0,
	MARK_COMPILING = 1 << 1,
	MARK_INTERPRETED = 1 << 2, /* of the leaf alone */
	MARK_CONTENDING = 1 << 3,
	MARK_STACK_TRACE = 1 << 4,
	MARK_REGEX = 1 << 5,
	MARK_LOGGING = 1 << 6,
	MARK_LOADING = 1 << 7,
	MARK_RESIZING = 1 << 8,

	MARK_SLEEPING = 1 << 9,
	MARK_RUNNABLE = 1 << 10,
	MARK_THROTTLED = 1 << 11,

	MARK_ALLOCATING = 1 << 12, /* in the JVM, which a thread asks only now and then */
	MARK_NEW_CODE = 1 << 13, /* it makes work for the compilers */
	MARK_JVM_START = 1 << 14,
	MARK_INITIALIZER = 1 << 15,
	MARK_CLASS = 1 << 16, /* the leaf of an allocation or a lock */
	MARK_JAVA = 1 << 17,
	MARK_CAUSE = 1 << 18, /* a method of the application that can be named as a cause */
	MARK_CONSTRUCTOR = 1 << 19,
	MARK_UNATTRIBUTED = 1 << 20,
	MARK_SEEKING_WORK = 1 << 21, /* so that a wait for its queue's lock holds nothing up */
};

#define MARKS_WAITING (MARK_SLEEPING | MARK_RUNNABLE | MARK_THROTTLED)

struct stack_marks {
	uint32_t all;
	uint32_t
		outermost; /* of the kinds of work that a call can start, the one that came first */
};

struct marks {
	uint32_t *frames; /* by frame id */
	struct stack_marks *stacks; /* by stack id */
	uint32_t *threads; /* by labels id: for a JVM without symbols */
	uint32_t anywhere; /* those that any stack or thread has */
};

struct marks marks_of(const struct profile *profile);
void marks_free(struct marks *marks);

static inline uint32_t marks_of_entry(const struct marks *marks, const struct profile_entry *entry)
{
	uint32_t all = marks->stacks[entry->stack].all;

	return all & MARK_JAVA ? all : all | marks->threads[entry->labels];
}
