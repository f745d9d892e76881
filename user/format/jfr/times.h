/* The times of a chunk's events, on the timeline of the profile that they go into. */
#pragma once

#include "base/clock.h"
#include "format/jfr/chunk.h"
#include "profile/profile.h"

/* No wait is longer, and sums of such times do not overflow. */
#define JFR_MAX_LENGTH_NS (1ULL << 58)

static inline __uint128_t jfr_ticks_to_ns(const struct jfr_chunk *chunk, uint64_t ticks)
{
	return (__uint128_t)ticks * NS_PER_SECOND / chunk->header.ticks_per_second;
}

static inline uint64_t jfr_length(struct jfr_chunk *chunk, struct jfr_value ticks)
{
	int64_t value = (int64_t)jfr_number(chunk, ticks);

	return value > 0 ? (uint64_t)MIN(jfr_ticks_to_ns(chunk, value), JFR_MAX_LENGTH_NS) : 0;
}

static inline int64_t jfr_chunk_offset(const struct jfr_chunk *chunk, const struct profile *profile)
{
	return (int64_t)(chunk->header.start_unix_ns - profile_info(profile)->start_unix_ns);
}

/* A wait may have begun before its chunk did, and so before the profile. */
static inline int64_t jfr_offset(struct jfr_chunk *chunk, const struct profile *profile,
				 struct jfr_value time)
{
	uint64_t ticks = jfr_number(chunk, time) - chunk->header.start_ticks;
	int64_t start = jfr_chunk_offset(chunk, profile);

	if ((int64_t)ticks < 0)
		return start - (int64_t)MIN(jfr_ticks_to_ns(chunk, -ticks), JFR_MAX_LENGTH_NS);
	return start + (int64_t)MIN(jfr_ticks_to_ns(chunk, ticks), chunk->header.duration_ns);
}
