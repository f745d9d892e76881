#include "format/pprof/history.h"

#include <pprof.pb-c.h>

#include "base/log.h"
#include "format/pprof/columns.h"

#define HISTORY_VERSION 1
#define STORED_IDS_SIZE (TRACE_ID_SIZE + SPAN_ID_SIZE + 1)
/* Four years. Merging moves times by under 2^62, which must not overflow. */
#define MAX_TIME_NS (1LL << 57)
#define MAX_SCALE 1e12f

_Static_assert(sizeof(struct span_ids) == STORED_IDS_SIZE, "ids are stored as they lie");

/*
 * The moments that can be stored, and their spans, with the times of those moments alone. In place
 * of a stack and labels, each has its sample in the file and its span in the whole history.
 */
static struct history *stored_part(const struct carving *carving, const uint32_t *kind_samples)
{
	const struct history *history = profile_history(carving->profile);
	struct history *part = history_new();

	part->max_moments = SIZE_MAX;
	for (size_t i = 0; i < history->moments.count; i++) {
		struct moment moment = history->moments.items[i];
		uint32_t sample = kind_samples[carving->kind_of[i]];

		moment.stack = sample - 1;
		moment.labels = moment.span;
		if (sample && moment.offset_ns > -MAX_TIME_NS && moment_end(&moment) < MAX_TIME_NS)
			history_add(part, moment,
				    moment.span ? &history_span(history, moment.span)->ids : NULL);
	}
	return part;
}

static void encode_spans(struct arena *arena, const struct history *history,
			 const struct history *part, Pprof__History *stored)
{
	size_t count = part->spans.count;

	stored->span_ids.len = count * STORED_IDS_SIZE;
	stored->span_ids.data = arena_alloc(arena, stored->span_ids.len);
	start_column(arena, stored, span_lead, count);
	start_column(arena, stored, span_tail, count);
	start_column(arena, stored, span_may_begin_earlier, count);
	start_column(arena, stored, span_may_end_later, count);
	vec_for_each(moment, &part->moments) {
		if (!moment->span)
			continue;
		const struct span *seen = history_span(part, moment->span);
		const struct span *whole = history_span(history, moment->labels);
		size_t row = moment->span - 1;

		memcpy(stored->span_ids.data + row * STORED_IDS_SIZE, &seen->ids, STORED_IDS_SIZE);
		stored->span_lead[row] = MIN(seen->first_ns - whole->first_ns, MAX_TIME_NS);
		stored->span_tail[row] = MIN(whole->last_ns - seen->last_ns, MAX_TIME_NS);
		stored->span_may_begin_earlier[row] = whole->may_begin_earlier;
		stored->span_may_end_later[row] = whole->may_end_later;
	}
}

static void encode_moments(struct arena *arena, const struct history *part, Pprof__History *stored)
{
	put_column(arena, stored, moment_sample, &part->moments, stack);
	put_column(arena, stored, moment_event, &part->moments, event);
	put_column(arena, stored, moment_time, &part->moments, offset_ns);
	for (size_t row = part->moments.count; row-- > 1;)
		stored->moment_time[row] -= stored->moment_time[row - 1];
	put_column(arena, stored, moment_duration, &part->moments, duration_ns);
	put_column(arena, stored, moment_count, &part->moments, count);
	put_column(arena, stored, moment_weight, &part->moments, weight);
	put_column(arena, stored, moment_span, &part->moments, span);
	put_column(arena, stored, moment_is_stretched, &part->moments, is_stretched);
	if (!stored->is_thinned)
		return;
	put_column(arena, stored, moment_scale, &part->moments, scale);
	put_column(arena, stored, moment_request_scale, &part->moments, request_scale);
}

/* Turns ids of @profile's strings into those of the file's. */
static void import_column(struct frames *strings, const struct profile *profile, int64_t *ids,
			  size_t count)
{
	for (size_t row = 0; row < count; row++)
		ids[row] =
			frames_import_string(strings, profile_frames(profile), (string_id)ids[row]);
}

static void encode_jvm_figures(struct arena *arena, const struct profile *profile,
			       struct frames *strings, Pprof__History *stored)
{
	const struct history *history = profile_history(profile);

	put_column(arena, stored, pause_time, &history->pauses, offset_ns);
	put_column(arena, stored, pause_duration, &history->pauses, duration_ns);
	put_column(arena, stored, pause_pid, &history->pauses, pid);
	put_column(arena, stored, pause_count, &history->pauses, count);
	put_column(arena, stored, pause_within, &history->pauses, within_ns);
	put_column(arena, stored, pause_collector, &history->pauses, collector);
	put_column(arena, stored, pause_cause, &history->pauses, cause);
	put_column(arena, stored, pause_host, &history->pauses, host);
	import_column(strings, profile, stored->pause_collector, history->pauses.count);
	import_column(strings, profile, stored->pause_cause, history->pauses.count);
	import_column(strings, profile, stored->pause_host, history->pauses.count);
	put_column(arena, stored, reading_time, &history->readings, offset_ns);
	put_column(arena, stored, reading_pid, &history->readings, pid);
	put_column(arena, stored, reading_recording, &history->readings, recording);
	put_column(arena, stored, reading_host, &history->readings, host);
	import_column(strings, profile, stored->reading_host, history->readings.count);
	start_column(arena, stored, reading_figure, history->readings.count * JVM_FIGURE_COUNT);
	for (size_t i = 0; i < stored->n_reading_figure; i++)
		stored->reading_figure[i] =
			history->readings.items[i / JVM_FIGURE_COUNT].figures[i % JVM_FIGURE_COUNT];
}

ProtobufCBinaryData pprof_encode_history(const struct carving *carving,
					 const uint32_t *kind_samples, struct frames *strings)
{
	const struct history *history = profile_history(carving->profile);

	if (!history ||
	    (!history->moments.count && !history->pauses.count && !history->readings.count))
		return (ProtobufCBinaryData){ 0 };

	cleanup(arena_free) struct arena arena = { 0 };
	struct history *part = stored_part(carving, kind_samples);
	Pprof__History stored = PPROF__HISTORY__INIT;

	stored.version = HISTORY_VERSION;
	stored.has_only_requests = history->has_only_requests;
	stored.is_partial = history->is_partial;
	stored.is_thinned = history->is_thinned;
	stored.whole_from = history->whole_from_ns;
	stored.lacks_pauses = history->lacks_pauses;
	encode_spans(&arena, history, part, &stored);
	encode_moments(&arena, part, &stored);
	history_free(part);
	encode_jvm_figures(&arena, carving->profile, strings, &stored);

	uint8_t *bytes = xmalloc(pprof__history__get_packed_size(&stored));

	return (ProtobufCBinaryData){ pprof__history__pack(&stored, bytes), bytes };
}

static bool all_are(size_t rows, const size_t *counts, size_t columns)
{
	for (size_t i = 0; i < columns; i++) {
		if (counts[i] != rows)
			return false;
	}
	return true;
}

#define has_rows(rows, ...)                            \
	all_are(rows, (const size_t[]){ __VA_ARGS__ }, \
		sizeof((size_t[]){ __VA_ARGS__ }) / sizeof(size_t))

/* Of a column that may be empty. */
#define cell_or_zero(stored, name, row) ((row) < (stored)->n_##name ? (stored)->name[row] : 0)

static bool has_whole_tables(const Pprof__History *stored)
{
	size_t moments = stored->n_moment_sample, spans = stored->n_span_lead;
	size_t pauses = stored->n_pause_time, readings = stored->n_reading_time;

	return moments <= HISTORY_MAX_MOMENTS && pauses <= HISTORY_MAX_PAUSES &&
	       readings <= HISTORY_MAX_READINGS && stored->n_span_tail == spans &&
	       stored->span_ids.len == spans * STORED_IDS_SIZE &&
	       has_rows(moments, stored->n_moment_event, stored->n_moment_time,
			stored->n_moment_duration, stored->n_moment_count, stored->n_moment_weight,
			stored->n_moment_span, stored->n_moment_is_stretched) &&
	       has_rows(stored->is_thinned ? moments : 0, stored->n_moment_scale,
			stored->n_moment_request_scale) &&
	       has_rows(pauses, stored->n_pause_duration, stored->n_pause_pid,
			stored->n_pause_count, stored->n_pause_within, stored->n_pause_collector,
			stored->n_pause_cause) &&
	       stored->n_reading_pid == readings &&
	       (!readings || stored->n_reading_figure % readings == 0);
}

static bool is_time(int64_t ns)
{
	return ns >= -2 * MAX_TIME_NS && ns <= 2 * MAX_TIME_NS;
}

static bool is_length(uint64_t ns)
{
	return ns <= 2 * MAX_TIME_NS;
}

static bool is_scale(float scale)
{
	return scale >= 1 && scale <= MAX_SCALE;
}

static struct span_ids stored_ids(const Pprof__History *stored, size_t row)
{
	const uint8_t *bytes = stored->span_ids.data + row * STORED_IDS_SIZE;
	struct span_ids ids = { .is_local_root = bytes[STORED_IDS_SIZE - 1] != 0 };

	memcpy(&ids, bytes, STORED_IDS_SIZE - 1);
	return ids;
}

static bool decode_moments(const Pprof__History *stored, const struct history_source *source,
			   struct profile *profile)
{
	size_t events = profile_event_count(profile);
	cleanup(freep) struct profile_sums *sums = xcalloc(events + 1, sizeof(*sums));
	int64_t time = 0;

	for (size_t row = 0; row < stored->n_moment_sample; row++) {
		uint32_t span = stored->moment_span[row], event = stored->moment_event[row];

		if (stored->moment_sample[row] >= source->sample_count || event >= events ||
		    span > stored->n_span_lead || !is_time(stored->moment_time[row]))
			return false;

		const struct sample_place place = source->samples[stored->moment_sample[row]];
		const struct span_ids ids =
			span ? stored_ids(stored, span - 1) : (struct span_ids){ 0 };
		const struct moment moment = {
			.offset_ns = time += stored->moment_time[row],
			.duration_ns = stored->moment_duration[row],
			.count = stored->moment_count[row],
			.weight = stored->moment_weight[row],
			.stack = place.stack,
			.labels = place.labels,
			.event = event,
			.is_stretched = stored->moment_is_stretched[row],
			.scale = stored->is_thinned ? stored->moment_scale[row] : 1,
			.request_scale = stored->is_thinned ? stored->moment_request_scale[row] : 1,
		};

		if (!is_time(time) || !is_length(moment.duration_ns) || !is_scale(moment.scale) ||
		    !is_scale(moment.request_scale) ||
		    (uint64_t)moment.count > (uint64_t)(PROFILE_MAX_TOTAL - sums[event].count) ||
		    (uint64_t)moment.weight > (uint64_t)(PROFILE_MAX_TOTAL - sums[event].weight))
			return false;
		sums[event].count += moment.count;
		sums[event].weight += moment.weight;
		history_add(profile_history(profile), moment, &ids);
	}
	return true;
}

/* Spans are stored in the order of their first moments, so their numbers are the same again. */
static bool decode_spans(const Pprof__History *stored, struct history *history)
{
	if (history->spans.count != stored->n_span_lead)
		return false;
	for (size_t row = 0; row < stored->n_span_lead; row++) {
		struct span span = *history_span(history, row + 1);

		if (!is_length(stored->span_lead[row]) || !is_length(stored->span_tail[row]))
			return false;
		span.first_ns -= (int64_t)stored->span_lead[row];
		span.last_ns += (int64_t)stored->span_tail[row];
		span.may_begin_earlier = cell_or_zero(stored, span_may_begin_earlier, row);
		span.may_end_later = cell_or_zero(stored, span_may_end_later, row);
		history_intern_span(history, &span);
	}
	return true;
}

static bool decode_jvm_figures(const Pprof__History *stored, const struct history_source *source,
			       struct history *history)
{
	for (size_t row = 0; row < stored->n_pause_time; row++) {
		const struct pause pause = {
			.offset_ns = stored->pause_time[row],
			.duration_ns = stored->pause_duration[row],
			.pid = stored->pause_pid[row],
			.count = stored->pause_count[row],
			.within_ns = stored->pause_within[row],
			.collector = source->string(source->context, stored->pause_collector[row]),
			.cause = source->string(source->context, stored->pause_cause[row]),
			.host = source->string(source->context,
					       cell_or_zero(stored, pause_host, row)),
		};

		if (!is_time(pause.offset_ns) || !is_length(pause.duration_ns) ||
		    !is_length(pause.within_ns))
			return false;
		history_add_pause(history, &pause);
	}
	for (size_t row = 0; row < stored->n_reading_time; row++) {
		size_t known = stored->n_reading_figure / stored->n_reading_time;
		struct jvm_reading reading = {
			.offset_ns = stored->reading_time[row],
			.pid = stored->reading_pid[row],
			.host = source->string(source->context,
					       cell_or_zero(stored, reading_host, row)),
			.recording = cell_or_zero(stored, reading_recording, row),
		};

		if (!is_time(reading.offset_ns))
			return false;
		for (size_t i = 0; i < JVM_FIGURE_COUNT; i++)
			reading.figures[i] = i < known
						     ? MAX(stored->reading_figure[row * known + i],
							   FIGURE_UNKNOWN)
						     : FIGURE_UNKNOWN;
		history_add_reading(history, &reading);
	}
	return true;
}

static bool decode(const Pprof__History *stored, const struct history_source *source,
		   struct profile *profile)
{
	struct history *history = profile_need_history(profile);

	if (!has_whole_tables(stored) || !decode_moments(stored, source, profile))
		return false;
	history->has_only_requests = stored->has_only_requests;
	history->is_partial = stored->is_partial;
	history->is_thinned = stored->is_thinned;
	history->whole_from_ns = MIN(stored->whole_from, (uint64_t)MAX_TIME_NS);
	history->lacks_pauses = stored->lacks_pauses;
	return decode_spans(stored, history) && decode_jvm_figures(stored, source, history);
}

bool pprof_decode_history(ProtobufCBinaryData bytes, ProtobufCAllocator *allocator,
			  const struct history_source *source, struct profile *profile)
{
	Pprof__History *stored = pprof__history__unpack(allocator, bytes.len, bytes.data);

	if (!stored)
		return false;

	bool is_later = stored->version > HISTORY_VERSION;
	bool is_sound = is_later || decode(stored, source, profile);

	if (is_later)
		log_warning("the times and requests of this profile's samples are left out: they "
			    "have version %u, so upgrade jprof to read them",
			    stored->version);
	pprof__history__free_unpacked(stored, allocator);
	return is_sound;
}
