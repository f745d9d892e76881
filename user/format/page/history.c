#include "format/page/history.h"

#include "base/table.h"
#include "profile/requests.h"

/* A scale is written as its excess over 1, in these parts. */
#define SCALE_PARTS 0x1p20
#define MAX_SCALE 0x1p32

struct page_request {
	const struct request *request;
	struct request_split split;
};

struct encoder {
	const struct flame *flame;
	const struct profile *shown;
	const struct history *history; /* of @shown */
	page_numbers *numbers;
	json_t *texts;
	struct table text_indexes; /* by id among the flame's strings */
	struct requests requests; /* as recorded */
	VEC(struct page_request) listed; /* those that have a moment in @shown, the slowest first */
	uint32_t *request_of; /* by span of @history: one more than an index in @listed */
};

const struct history *page_history(const struct flame *flame)
{
	const struct history *history = profile_history(flame->sides[FLAME_AFTER]);

	return history && (history->moments.count || history->pauses.count ||
			   history->readings.count)
		       ? history
		       : NULL;
}

static uint32_t add_text(struct encoder *encoder, const char *text)
{
	if (!text || !*text)
		return 0;

	string_id id = frames_intern_string(encoder->flame->strings, text);
	struct table_slot *slot = table_insert(&encoder->text_indexes, id);

	if (!slot->value) {
		slot->value = json_array_size(encoder->texts);
		json_array_append_new(encoder->texts,
				      json_string(frames_string(encoder->flame->strings, id)));
	}
	return slot->value;
}

static uint32_t add_string(struct encoder *encoder, string_id id)
{
	return add_text(encoder, frames_string(profile_frames(encoder->shown), id));
}

static uint32_t add_method(struct encoder *encoder, frame_id recorded)
{
	char name[FRAME_NAME_SIZE] = "";

	if (recorded)
		method_name(profile_frames(encoder->requests.profile), recorded,
			    encoder->flame->options, name);
	return add_text(encoder, name);
}

static uint64_t span_key(const struct history *history, span_ref span)
{
	const struct span_ids *ids = &history_span(history, span)->ids;

	return XXH3_64bits_withSeed(ids, sizeof(*ids), table_seed);
}

/* The view numbers its spans anew, and lacks those that its filters left without a moment. */
static void list_requests(struct encoder *encoder)
{
	struct requests *requests = &encoder->requests;
	const struct history *recorded = profile_history(requests->profile);
	size_t spans = encoder->history->spans.count;
	struct table by_ids = { 0 }; /* an index in the list of @requests */
	cleanup(freep) uint32_t *positions = xcalloc(requests->list.count + 1, sizeof(uint32_t));

	encoder->request_of = xcalloc(spans + 1, sizeof(uint32_t));
	for (span_ref span = 1; span <= recorded->spans.count; span++)
		table_insert(&by_ids, span_key(recorded, span))->value = requests->of_span[span];
	for (span_ref span = 1; span <= spans; span++) {
		encoder->request_of[span] =
			table_insert(&by_ids, span_key(encoder->history, span))->value;
		positions[encoder->request_of[span]] = 1;
	}
	vec_for_each(request, &requests->list) {
		uint32_t *position = &positions[request - requests->list.items];

		if (!*position)
			continue;
		vec_push(&encoder->listed, { request, request_split(requests, request) });
		*position = encoder->listed.count;
	}
	for (span_ref span = 1; span <= spans; span++)
		encoder->request_of[span] = positions[encoder->request_of[span]];
	table_clear(&by_ids, NULL);
}

static uint64_t scale_number(float scale)
{
	return scale > 1 ? (uint64_t)((MIN(scale, MAX_SCALE) - 1) * SCALE_PARTS + 0.5) : 0;
}

static uint64_t value_of(const struct profile *profile, const struct moment *moment)
{
	const struct profile_entry entry = moment_entry(moment);

	return MAX(profile_value(profile, &entry), 0);
}

static int compare_moments(const void *first, const void *second)
{
	const struct moment *a = first, *b = second;

	return (a->offset_ns > b->offset_ns) - (a->offset_ns < b->offset_ns);
}

static void put_moments(const struct encoder *encoder, const struct page_places *places)
{
	page_numbers *numbers = encoder->numbers;
	VEC(struct moment) moments = { 0 };
	uint64_t previous = 0;

	vec_append(&moments, encoder->history->moments.items, encoder->history->moments.count);
	vec_sort(&moments, compare_moments);
	put_number(numbers, moments.count);
	vec_for_each(moment, &moments) {
		put_number(numbers, sign_last((int64_t)((uint64_t)moment->offset_ns - previous)));
		previous = moment->offset_ns;
	}
	put_column(numbers, &moments, duration_ns);
	put_column(numbers, &moments, is_stretched);
	put_each(numbers, &moments, moment, places->nodes[moment->stack]);
	put_each(numbers, &moments, moment, places->label_sets[moment->labels] - 1);
	put_column(numbers, &moments, event);
	put_each(numbers, &moments, moment, encoder->request_of[moment->span]);
	put_each(numbers, &moments, moment, value_of(encoder->shown, moment));
	put_each(numbers, &moments, moment, MAX(moment->count, 0));
	put_each(numbers, &moments, moment, scale_number(moment->scale));
	put_each(numbers, &moments, moment, scale_number(moment->request_scale));
	vec_free(&moments);
}

static void put_requests(struct encoder *encoder)
{
	page_numbers *numbers = encoder->numbers;

	put_number(numbers, encoder->listed.count);
	put_each(numbers, &encoder->listed, row, sign_last(row->request->first_ns));
	put_each(numbers, &encoder->listed, row, request_length(row->request));
	put_column(numbers, &encoder->listed, request->is_cut);
	put_each(numbers, &encoder->listed, row, scale_number(row->request->scale));
	put_each(numbers, &encoder->listed, row, add_text(encoder, row->request->endpoint));
	put_each(numbers, &encoder->listed, row, add_method(encoder, row->split.frame));
	put_column(numbers, &encoder->listed, split.greatest);
	for (enum request_part part = 0; part < REQUEST_PART_COUNT; part++)
		put_column(numbers, &encoder->listed, split.parts[part]);
	vec_for_each(row, &encoder->listed)
		vec_append(numbers, row->request->ids.trace, TRACE_ID_SIZE);
}

static void put_pauses(struct encoder *encoder)
{
	const struct history *history = encoder->history;
	page_numbers *numbers = encoder->numbers;

	put_number(numbers, history->pauses.count);
	put_each(numbers, &history->pauses, pause, sign_last(pause->offset_ns));
	put_column(numbers, &history->pauses, duration_ns);
	put_each(numbers, &history->pauses, pause,
		 MAX(pause->within_ns, pause->duration_ns) - pause->duration_ns);
	put_column(numbers, &history->pauses, pid);
	put_each(numbers, &history->pauses, pause, add_string(encoder, pause->host));
	put_column(numbers, &history->pauses, count);
	put_each(numbers, &history->pauses, pause, add_string(encoder, pause->collector));
	put_each(numbers, &history->pauses, pause, add_string(encoder, pause->cause));
}

static void put_readings(struct encoder *encoder)
{
	const struct history *history = encoder->history;
	page_numbers *numbers = encoder->numbers;

	put_number(numbers, history->readings.count);
	put_each(numbers, &history->readings, reading, sign_last(reading->offset_ns));
	put_column(numbers, &history->readings, pid);
	put_each(numbers, &history->readings, reading, add_string(encoder, reading->host));
	for (enum jvm_figure figure = 0; figure < JVM_FIGURE_COUNT; figure++)
		put_each(numbers, &history->readings, reading, sign_last(reading->figures[figure]));
}

static json_t *describe(const struct encoder *encoder)
{
	const struct history *history = encoder->history;
	const struct profile *recorded = encoder->requests.profile;
	json_t *parts = json_array();

	for (enum request_part part = 0; part < REQUEST_PART_COUNT; part++)
		json_array_append_new(parts, json_string(request_part_name(part)));
	return json_pack(
		"{sb sb sb sb sb sb sb sf sf so sO}", "hasMoments", history->moments.count > 0,
		"hasRequests", encoder->listed.count > 0, "hasOnlyRequests",
		history->has_only_requests, "isPartial", history->is_partial, "isThinned",
		history->is_thinned, "lacksPauses", history->lacks_pauses, "seesWaits",
		requests_see_waits(recorded), "wholeFrom", (double)history->whole_from_ns, "period",
		(double)requests_spacing_ns(recorded), "parts", parts, "texts", encoder->texts);
}

json_t *page_history_encode(const struct flame *flame, const struct profile *recorded,
			    const struct page_places *places, page_numbers *numbers)
{
	cleanup(json_decrefp) json_t *texts = json_pack("[s]", "");
	struct encoder encoder = { .flame = flame,
				   .shown = flame->sides[FLAME_AFTER],
				   .history = profile_history(flame->sides[FLAME_AFTER]),
				   .numbers = numbers,
				   .texts = texts,
				   .requests = requests_of(recorded) };

	list_requests(&encoder);
	put_moments(&encoder, places);
	put_requests(&encoder);
	put_pauses(&encoder);
	put_readings(&encoder);

	json_t *description = describe(&encoder);

	table_clear(&encoder.text_indexes, NULL);
	requests_free(&encoder.requests);
	vec_free(&encoder.listed);
	free(encoder.request_of);
	return description;
}
