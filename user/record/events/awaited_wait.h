/* The part of a wait during which a safepoint was waiting for the thread. */
#pragma once

#include "hotspot/jvm.h"
#include "record/events/wait_span.h"
#include "sample/sample.h"

/*
 * A thread that is off the CPU cannot reach a safepoint, so one that waits for it does so until
 * the wait ends.
 */
struct awaited_wait {
	uint64_t since; /* monotonic; 0: none is known to */
	bool counts_asleep;
};

/* From a sample that was taken during a wait, or at its end. @jvm may be NULL. */
struct awaited_wait awaited_wait_of(const struct sample *sample, const struct jvm *jvm);

/* Cuts the awaited end off @part, one activity of @span, and returns it. It may have no length. */
struct observation awaited_split(struct awaited_wait awaited, const struct wait_span *span,
				 struct observation *part);
