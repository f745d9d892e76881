#include "store/trace_filter.h"

#define BYTES_PER_TRACE 2
#define BITS_SET 11

#define TRACE_SHAPE ((struct record_shape){ TRACE_ID_SIZE, TRACE_ID_SIZE })

/* A seed is mixed in so weakly that ids which count up would share their bits, so it hashes twice.
 */
static size_t bit_of(const uint8_t *trace, unsigned int round, size_t size)
{
	uint64_t hash = XXH3_64bits(trace, TRACE_ID_SIZE);

	return XXH3_64bits_withSeed(&hash, sizeof(hash), round) % (8 * size);
}

uint8_t *trace_filter_make(const struct history *history, size_t *size)
{
	cleanup(record_set_clear) struct record_set traces = { 0 };

	for (span_ref span = 1; history && span <= history->spans.count; span++)
		record_set_intern(&traces, TRACE_SHAPE, history_span(history, span)->ids.trace);
	/* A filter of a few bytes would let far more pass. */
	*size = traces.count ? BYTES_PER_TRACE * (traces.count + 4) : 0;

	uint8_t *bytes = xcalloc(*size + 1, 1);

	for (uint32_t id = 1; id <= traces.count; id++) {
		for (unsigned int round = 0; round < BITS_SET; round++) {
			size_t bit = bit_of(record_set_get(&traces, TRACE_SHAPE, id), round, *size);

			bytes[bit / 8] |= 1U << bit % 8;
		}
	}
	return bytes;
}

bool trace_filter_may_hold(struct trace_filter filter, const uint8_t trace[TRACE_ID_SIZE])
{
	for (unsigned int round = 0; filter.size && round < BITS_SET; round++) {
		size_t bit = bit_of(trace, round, filter.size);

		if (!(filter.bytes[bit / 8] >> bit % 8 & 1))
			return false;
	}
	return filter.size;
}
