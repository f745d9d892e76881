/* A window as backends get it, cut into parts on demand. */
#pragma once

#include "base/vec.h"
#include "profile/profile.h"

typedef VEC(const char *) label_keys;

/*
 * A copy of @window without hidden frames, times within the window, or the labels @dropped. The
 * entries of a service lie together, in an order that depends on nothing but the arguments.
 * Unless @max_depth is 0, a deeper stack loses frames at its root, and is marked.
 */
struct profile *outgoing_window(const struct profile *window, const label_keys *dropped,
				size_t max_depth);

/* How many entries from @first on belong to the same service. */
size_t outgoing_service_length(const struct profile *outgoing, size_t first);

/* A new profile with @count entries from @first on. */
struct profile *outgoing_part(const struct profile *outgoing, size_t first, size_t count);
