#include "profile/id_labels.h"

#include "profile/carving.h"
#include "profile/copy.h"
#include "profile/selection.h"

bool label_is_id(const char *key)
{
	return strcmp(key, LABEL_TRACE_ID) == 0 || strcmp(key, LABEL_SPAN_ID) == 0;
}

static labels_id with_ids(struct profile *profile, labels_id labels, const struct span *span)
{
	struct frames *frames = profile_frames(profile);
	const struct id_texts texts = id_texts_of(&span->ids);
	const struct label ids[] = { text_label(frames, LABEL_TRACE_ID, texts.trace),
				     text_label(frames, LABEL_SPAN_ID, texts.span) };

	if (profile_label(profile, labels, LABEL_TRACE_ID))
		return labels;
	return profile_extend_labels(profile, labels, ids, ARRAY_SIZE(ids));
}

struct profile *profile_with_id_labels(const struct profile *profile)
{
	const struct history *history = profile_history(profile);

	if (!history_has_spans(history))
		return NULL;

	struct profile *into = profile_new_like(profile);
	cleanup(copier_finish) struct copier copier = copier_start(into, profile);
	cleanup(carving_finish) struct carving carving = carving_start(profile, CARVE_BY_SPAN);
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	for (size_t i = 0; i < count; i++) {
		struct profile_entry left = entries[i];

		for (struct carved_part part; carving_next(&carving, &left, &part);) {
			copier_place(&copier, &part.entry);
			if (part.moment)
				part.entry.labels =
					with_ids(into, part.entry.labels,
						 history_span(history, part.moment->span));
			profile_add_over(into, &part.entry,
					 (int64_t)(left.bucket * profile_bucket_ns(profile)), 0);
		}
	}
	copier_add_history(&copier, &(struct history_copy){ 0 });

	struct history *copy = profile_history(into);

	vec_for_each(moment, &copy->moments) {
		if (moment->span)
			moment->labels =
				with_ids(into, moment->labels, history_span(copy, moment->span));
	}
	return into;
}

/* Rounds each value so that their sum stays right. A total never passes its limit. */
static int64_t scaled(int64_t value, double scale, double *carry, int64_t total)
{
	if (scale == 1)
		return MIN(value, PROFILE_MAX_TOTAL - total);

	double exact = MIN((double)value * scale + *carry, (double)(PROFILE_MAX_TOTAL - total) / 2);
	int64_t whole = (int64_t)(exact + 0.5);

	*carry = exact - (double)whole;
	return whole;
}

struct profile *profile_of_spans(const struct profile *profile, const bool *wanted,
				 enum span_weighing weighing)
{
	struct profile *into = profile_new_like(profile);
	cleanup(copier_finish) struct copier copier = copier_start(into, profile);
	cleanup(freep) double *carries = xcalloc(2 * profile_event_count(into) + 1, sizeof(double));

	copier_add_history(&copier, &(struct history_copy){ .wanted_spans = wanted });
	vec_for_each(moment, &profile_history(into)->moments) {
		const struct profile_sums sums = profile_sums(into, moment->event);
		struct profile_entry entry = moment_entry(moment);
		double *carry = &carries[2 * (size_t)moment->event];

		if (weighing == SPANS_THEMSELVES)
			moment->request_scale = 1;
		entry.count = scaled(entry.count, moment_scale(moment), &carry[0], sums.count);
		entry.weight = scaled(entry.weight, moment_scale(moment), &carry[1], sums.weight);
		profile_add_over(into, &entry, moment->offset_ns, moment->duration_ns);
	}
	selection_recount(into);
	return into;
}
