#include "profile/history.h"

#define SPAN_SHAPE ((struct record_shape){ sizeof(struct span), sizeof(struct span_ids) })

struct history *history_new(void)
{
	struct history *history = xnew(struct history);

	history->max_moments = HISTORY_MAX_MOMENTS;
	return history;
}

void history_free(struct history *history)
{
	if (!history)
		return;
	vec_free(&history->moments);
	record_set_clear(&history->spans);
	vec_free(&history->pauses);
	vec_free(&history->readings);
	free(history);
}

size_t history_memory(const struct history *history)
{
	if (!history)
		return 0;
	return history->moments.capacity * sizeof(struct moment) +
	       record_set_memory(&history->spans) +
	       history->pauses.capacity * sizeof(struct pause) +
	       history->readings.capacity * sizeof(struct jvm_reading);
}

const struct span *history_span(const struct history *history, span_ref span)
{
	return record_set_get(&history->spans, SPAN_SHAPE, span);
}

span_ref history_intern_span(struct history *history, const struct span *span)
{
	size_t known = history->spans.count;
	span_ref ref = record_set_intern(&history->spans, SPAN_SHAPE, &span->ids);
	struct span *kept = record_set_get(&history->spans, SPAN_SHAPE, ref);

	kept->first_ns = ref > known ? span->first_ns : MIN(kept->first_ns, span->first_ns);
	kept->last_ns = ref > known ? span->last_ns : MAX(kept->last_ns, span->last_ns);
	return ref;
}

struct moment *history_add(struct history *history, struct moment moment,
			   const struct span_ids *ids)
{
	bool has_span = ids && span_ids_exist(ids);

	if (!has_span && history->has_only_requests)
		return NULL;
	while (history->moments.count >= history->max_moments)
		history_thin(history);
	moment.span = 0;
	if (has_span)
		moment.span = history_intern_span(
			history, &(struct span){ *ids, moment.offset_ns, moment_end(&moment) });
	moment.scale = MAX(moment.scale, 1);
	moment.request_scale = MAX(moment.request_scale, 1);
	vec_push(&history->moments, moment);
	return &history->moments.items[history->moments.count - 1];
}

static int compare_longest_first(const void *first, const void *second)
{
	const struct pause *a = first, *b = second;

	return (a->duration_ns < b->duration_ns) - (a->duration_ns > b->duration_ns);
}

void history_add_pause(struct history *history, const struct pause *pause)
{
	if (history->pauses.count >= HISTORY_MAX_PAUSES) {
		vec_sort(&history->pauses, compare_longest_first);
		history->pauses.count /= 2;
		history->lacks_pauses = true;
	}
	vec_push(&history->pauses, *pause);
}

static int compare_readings(const void *first, const void *second)
{
	const struct jvm_reading *a = first, *b = second;

	if (a->pid != b->pid)
		return a->pid < b->pid ? -1 : 1;
	return (a->offset_ns > b->offset_ns) - (a->offset_ns < b->offset_ns);
}

/* Each JVM's first and last readings give its totals, so they stay while there is room. */
static void halve_readings(struct history *history)
{
	struct jvm_reading *readings = history->readings.items;
	size_t count = history->readings.count, kept = 1;

	vec_sort(&history->readings, compare_readings);
	for (size_t i = 1; i < count; i++) {
		if (i % 2 == 0 || i + 1 == count || readings[i].pid != readings[kept - 1].pid ||
		    readings[i].pid != readings[i + 1].pid)
			readings[kept++] = readings[i];
	}
	history->readings.count = MIN(kept, count / 4 * 3);
}

void history_add_reading(struct history *history, const struct jvm_reading *reading)
{
	if (history->readings.count >= HISTORY_MAX_READINGS)
		halve_readings(history);
	vec_push(&history->readings, *reading);
}

void history_shift(struct history *history, int64_t later_ns)
{
	vec_for_each(moment, &history->moments)
		moment->offset_ns += later_ns;
	for (span_ref ref = 1; ref <= history->spans.count; ref++) {
		struct span *span = record_set_get(&history->spans, SPAN_SHAPE, ref);

		span->first_ns += later_ns;
		span->last_ns += later_ns;
	}
	vec_for_each(pause, &history->pauses)
		pause->offset_ns += later_ns;
	vec_for_each(reading, &history->readings)
		reading->offset_ns += later_ns;
}
