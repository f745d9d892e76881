/* The spans of Java threads, read from outside. All functions need jvm->requests. */
#pragma once

#include "hotspot/jvm.h"

enum endpoint_news {
	ENDPOINT_UNREADABLE,
	ENDPOINT_THE_SAME,
	ENDPOINT_CHANGED,
};

/* Of the JavaThread at @thread, or its virtual thread. That holds only if it has not run. */
void requests_read(const struct jvm *jvm, uint64_t thread, struct record_request *out);
/*
 * Gives a @request that BPF read the route that it has by now. Its objects stay where they were
 * until the next collection, even if it has ended.
 */
enum endpoint_news requests_follow_endpoint(const struct jvm *jvm, struct record_request *request);
/*
 * One reading, through @memory, of the Thread @object. The caller rules out full collections, and
 * compares it with a second one.
 */
void requests_read_virtual(const struct jvm *jvm, struct memory *memory, uint64_t object,
			   struct record_request *out);
/* Call it now and then, so that a later reading can tell a pause from a full collection. */
void requests_note_collections(const struct jvm *jvm);
