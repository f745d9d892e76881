/* The sink that sums observations into a profile. It keeps a frame's line, and not its bytecode. */
#pragma once

#include "profile/observation.h"

struct aggregate;

/* Copies @events. An observation's event is an index into them. */
struct aggregate *aggregate_new(const struct profile_event *events, size_t count);
void aggregate_free(struct aggregate *aggregate); /* accepts NULL */

struct sink *aggregate_sink(struct aggregate *aggregate);
/* From now on a history has at most @max_moments, and if so asked, only those of requests. */
void aggregate_limit_history(struct aggregate *aggregate, size_t max_moments, bool only_requests);
/* Adds the samples of requests, which wait a while to learn their endpoints. */
void aggregate_settle(struct aggregate *aggregate);
/* Borrowed until aggregate_take(). */
struct profile *aggregate_profile(const struct aggregate *aggregate);

/* The timeline starts at the monotonic time @start. What is older goes into its first bucket. */
void aggregate_start_timeline(struct aggregate *aggregate, uint64_t start);
/* Settles and hands over the profile, and begins an empty one. */
struct profile *aggregate_take(struct aggregate *aggregate);

/* Frees what speeds up the processes and threads that have had no observation since the last call.
 */
void aggregate_forget_idle(struct aggregate *aggregate);
