/* Turns JVMTI's events into load records. The output gives each its serial and checksum. */
#pragma once

#include <jvmti.h>

#include "buffer.h"

/* Each fills the empty @record, and returns false if a name or memory is lacking. */
bool describe_method(jvmtiEnv *jvmti, jmethodID method, const void *address, jint size,
		     const void *compile_info, struct buffer *record);
bool describe_stub(const char *name, const void *address, jint size, struct buffer *record);
