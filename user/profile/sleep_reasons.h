/* What a sleeping thread waits for, as far as its stack tells. */
#pragma once

#include "profile/profile.h"

enum sleep_reason {
	SLEEP_UNKNOWN, /* as for any wait inside a JVM that has no symbols */
	SLEEP_LOCK,
	SLEEP_IO,
	SLEEP_ON_PURPOSE, /* for a time, a future or a condition */
	SLEEP_SAFEPOINT,
	SLEEP_COLLECTOR, /* until it has freed some memory */
};

/* All zeroes but for @profile, to begin with. */
struct sleep_reasons {
	const struct profile *profile;
	uint8_t *of_frame, *of_stack; /* one more than what each is; 0: not met yet */
};

enum sleep_reason sleep_reason_of(struct sleep_reasons *reasons, stack_id stack);
void sleep_reasons_clear(struct sleep_reasons *reasons);
