/* The methods that samples have met, each trusted only for samples that it can be proved for. */
#pragma once

#include "hotspot/epoch.h"
#include "hotspot/method.h"

struct methods;

/* Borrows both. */
struct methods *methods_new(const struct jvm *jvm, struct frames *frames);
void methods_free(struct methods *methods); /* accepts NULL */

/*
 * The method at @address, which was in use in epoch @when. Fails with -ESTALE if what is there now
 * may have come later, and with -EINVAL if there is no method. Valid until the next call.
 */
int methods_find(struct methods *methods, uint64_t address, const struct epoch *when,
		 const struct method **out);

/* The frame of @method, as methods_find() has just given it, at @bci. */
frame_id methods_frame(struct methods *methods, const struct method *method, int32_t bci,
		       enum frame_kind kind);

/* Counts the lookups that had to read the JVM. */
uint64_t methods_misses(const struct methods *methods);
