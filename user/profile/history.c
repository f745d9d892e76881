#include "profile/history.h"

#include "base/table.h"
#include "profile/host_labels.h"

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

void span_widen(struct span *span, const struct span *other)
{
	if (other->first_ns <= span->first_ns)
		span->may_begin_earlier =
			other->may_begin_earlier ||
			(other->first_ns == span->first_ns && span->may_begin_earlier);
	if (other->last_ns >= span->last_ns)
		span->may_end_later = other->may_end_later ||
				      (other->last_ns == span->last_ns && span->may_end_later);
	span->first_ns = MIN(span->first_ns, other->first_ns);
	span->last_ns = MAX(span->last_ns, other->last_ns);
}

span_ref history_intern_span(struct history *history, const struct span *span)
{
	size_t known = history->spans.count;
	span_ref ref = record_set_intern(&history->spans, SPAN_SHAPE, &span->ids);
	struct span *kept = record_set_get(&history->spans, SPAN_SHAPE, ref);

	if (ref > known)
		*kept = *span;
	else
		span_widen(kept, span);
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
			history, &(struct span){ *ids, .first_ns = moment.offset_ns,
						 .last_ns = moment_end(&moment) });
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

int jvm_readings_compare(const void *first, const void *second)
{
	const struct jvm_reading *a = first, *b = second;

	return COMPARE(jvm_key(a->host, a->pid), jvm_key(b->host, b->pid))
		       ?: COMPARE(a->recording, b->recording) ?: COMPARE(a->offset_ns, b->offset_ns);
}

/* Each JVM's first and last readings give its totals, so they stay while there is room. */
static void halve_readings(struct history *history)
{
	struct jvm_reading *readings = history->readings.items;
	size_t count = history->readings.count, kept = 1;

	vec_sort(&history->readings, jvm_readings_compare);
	for (size_t i = 1; i < count; i++) {
		if (i % 2 == 0 || i + 1 == count ||
		    !jvm_readings_connect(&readings[i], &readings[kept - 1]) ||
		    !jvm_readings_connect(&readings[i], &readings[i + 1]))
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

struct host_and_pid profile_process_of(const struct profile *profile, labels_id labels)
{
	const struct frames *frames = profile_frames(profile);
	struct host_and_pid process = { 0 };
	size_t count;
	const struct label *set = profile_labels(profile, labels, &count);

	for (size_t i = 0; i < count; i++) {
		const char *key = frames_string(frames, set[i].key);

		if (strcmp(key, LABEL_HOST) == 0)
			process.host = set[i].value;
		else if (strcmp(key, LABEL_PID) == 0)
			process.pid = strtoul(frames_string(frames, set[i].value), NULL, 10);
	}
	return process;
}

/* Each is in @sampled twice: with its host, and for figures that name none. */
static void list_sampled_processes(const struct profile *profile, struct table *sampled)
{
	cleanup(freep) bool *is_met = xcalloc(profile_labels_count(profile) + 1, sizeof(bool));
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	for (size_t i = 0; i < count; i++) {
		if (is_met[entries[i].labels])
			continue;
		const struct host_and_pid process = profile_process_of(profile, entries[i].labels);

		is_met[entries[i].labels] = true;
		table_insert(sampled, jvm_key(process.host, process.pid));
		table_insert(sampled, jvm_key(0, process.pid));
	}
}

void profile_keep_sampled_jvms(struct profile *profile)
{
	struct history *history = profile_history(profile);
	struct table sampled = { 0 };
	size_t pauses = 0, readings = 0;

	if (!history)
		return;
	list_sampled_processes(profile, &sampled);
	vec_for_each(pause, &history->pauses) {
		if (table_find(&sampled, jvm_key(pause->host, pause->pid)))
			history->pauses.items[pauses++] = *pause;
	}
	vec_for_each(reading, &history->readings) {
		if (table_find(&sampled, jvm_key(reading->host, reading->pid)))
			history->readings.items[readings++] = *reading;
	}
	history->pauses.count = pauses;
	history->readings.count = readings;
	table_clear(&sampled, NULL);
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
