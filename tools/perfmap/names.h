/* The names of Java methods. A small cache serves those that are inlined again and again. */
#pragma once

#include <jvmti.h>

#include "buffer.h"
#include "jprof_journal.h"

/* Adds the method's strings to @strings, and says where they are. Thread-safe. */
bool names_add(jvmtiEnv *jvmti, jmethodID method, struct buffer *strings,
	       struct journal_method *out);

/* Returns the offset of the copy; 0, the place of "", if @text is NULL. */
static inline uint32_t strings_add(struct buffer *strings, const char *text)
{
	size_t offset = strings->length;

	if (!text)
		return 0;
	buffer_add(strings, text, strlen(text) + 1);
	return offset;
}

static inline void release(jvmtiEnv *jvmti, void *memory)
{
	if (memory)
		(*jvmti)->Deallocate(jvmti, memory);
}
