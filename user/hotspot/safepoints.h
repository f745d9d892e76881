/* Where to see that a JVM is waiting for its threads to stop. */
#pragma once

#include "hotspot/reader.h"

/* Fills in @jvm->offsets.safepoints, from the symbols of libjvm.so. */
void safepoints_fill_offsets(struct jvm *jvm, struct jvm_reader *reader);
/* Does what it can without them, from a stub that the JVM makes before it compiles any method. */
void safepoints_find_counter(struct jvm *jvm);

/* When the JVM's ticks read 0, on its monotonic clock; 0 if libjvm.so is stripped. */
uint64_t tick_origin_of(struct jvm_reader *reader);

/*
 * JDK 13 rebuilt safepoints, and dropped the linked list of threads. Before that, their total time
 * includes the wait for threads, and a thread that has arrived sleeps on a lock in the VM's state.
 */
static inline bool has_old_safepoints(const struct jvm *jvm)
{
	return layout_has(jvm->layout.thread_next);
}
