/* The series of a chart: for each value of one label, an event's weight in each step of time. */
#include "profile/host_labels.h"
#include "web/query.h"

/* Further values are summed in one series, which has no value. */
#define MAX_SERIES 200

struct series {
	string_id value; /* 0: the samples lack the label */
	int64_t total;
};

typedef VEC(struct series) series_list;

/* These have many values, each of which would have a cell in every step. The ids come first. */
#define THREAD_IDS 2
static const char *const fine_labels[] = {
	LABEL_TID, LABEL_VTID,	  LABEL_HOLDER,	   LABEL_THREAD,
	LABEL_PID, LABEL_PROCESS, LABEL_CONTAINER, LABEL_POD_UID
};

static int read_usage(struct query *query, struct store_result *out, struct error *err)
{
	const struct parameters *parameters = &query->parameters;
	struct store_query asked = query_for(&parameters->chosen);
	const char *dropped[ARRAY_SIZE(fine_labels) + 1] = { 0 };
	/* With no label to split by, the question is which labels there are. */
	size_t droppable = *parameters->by ? ARRAY_SIZE(fine_labels) : THREAD_IDS;

	for (size_t i = 0, count = 0; i < droppable; i++) {
		if (strcmp(fine_labels[i], parameters->by) != 0)
			dropped[count++] = fine_labels[i];
	}
	asked.dropped_labels = dropped;
	asked.event = parameters->event;
	return store_read_usage(query->store, &asked, parameters->step_ms, out, err);
}

static json_t *describe_events(const struct profile *profile)
{
	json_t *list = json_array();

	for (event_id id = 0; id < profile_event_count(profile); id++) {
		const struct profile_event *event = profile_event(profile, id);

		json_array_append_new(list, json_pack("{so so}", "name", json_text(event->name),
						      "unit", json_text(event->unit)));
	}
	return list;
}

static void keep_event(struct store_result *result, const char *name)
{
	int event = name ? profile_find_event(result->profile, name) : 0;
	size_t kept = 0;

	vec_for_each(cell, &result->cells) {
		if ((int)cell->event == event)
			result->cells.items[kept++] = *cell;
	}
	result->cells.count = kept;
}

/* For each key that the cells have, whether it has several values. Being absent counts as one. */
static json_t *describe_keys(const struct store_result *result)
{
	const struct profile *profile = result->profile;
	const struct frames *frames = profile_frames(profile);
	json_t *keys = json_object();
	labels_id first = result->cells.count ? result->cells.items[0].labels : 0;
	cleanup(freep) bool *is_used = xcalloc(profile_labels_count(profile) + 1, sizeof(bool));

	vec_for_each(cell, &result->cells)
		is_used[cell->labels] = true;
	for (labels_id id = 1; id <= profile_labels_count(profile); id++) {
		size_t count;
		const struct label *labels = profile_labels(profile, id, &count);

		for (size_t i = 0; is_used[id] && i < count; i++) {
			const char *key = frames_string(frames, labels[i].key);
			const char *usual = profile_label(profile, first, key) ?: "";

			if (strcmp(usual, frames_string(frames, labels[i].value)) != 0)
				json_object_set_new(keys, key, json_true());
			else if (!json_object_get(keys, key))
				json_object_set_new(keys, key, json_false());
		}
	}
	return keys;
}

/* For each label set, its value of @key. *@greatest is the greatest of those ids. */
static string_id *values_of(const struct profile *profile, const char *key, string_id *greatest)
{
	string_id *values = xcalloc(profile_labels_count(profile) + 1, sizeof(*values));

	*greatest = 0;
	for (labels_id id = 1; id <= profile_labels_count(profile); id++) {
		const char *text = profile_label(profile, id, key);

		values[id] =
			text && *text ? frames_intern_string(profile_frames(profile), text) : 0;
		*greatest = MAX(*greatest, values[id]);
	}
	return values;
}

static int compare_series(const void *a, const void *b)
{
	const struct series *one = a, *other = b;

	return COMPARE(other->total, one->total) ?: COMPARE(one->value, other->value);
}

static series_list rank_series(const struct store_result *result, const string_id *values,
			       string_id greatest)
{
	cleanup(freep) int64_t *totals = xcalloc(greatest + 1, sizeof(*totals));
	series_list ranked = { 0 };

	vec_for_each(cell, &result->cells)
		totals[values[cell->labels]] += cell->sums.weight;
	for (string_id value = 0; value <= greatest; value++) {
		if (totals[value])
			vec_push(&ranked, { value, totals[value] });
	}
	vec_sort(&ranked, compare_series);
	return ranked;
}

static json_t *list_numbers(const int64_t *numbers, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, json_integer(numbers[i]));
	return list;
}

static json_t *describe_series(const struct store_result *result, const char *key)
{
	const struct frames *frames = profile_frames(result->profile);
	string_id greatest;
	cleanup(freep) string_id *values = values_of(result->profile, key, &greatest);
	series_list ranked = rank_series(result, values, greatest);
	size_t steps = result->recorded_ns.count, rows = MIN(ranked.count, MAX_SERIES + 1);
	cleanup(freep) size_t *row_of = xcalloc(greatest + 1, sizeof(*row_of));
	cleanup(freep) int64_t *weights = xcalloc((rows + 1) * steps, sizeof(*weights));
	json_t *list = json_array();

	for (size_t i = 0; i < ranked.count; i++)
		row_of[ranked.items[i].value] = MIN(i, MAX_SERIES);
	vec_for_each(cell, &result->cells)
		weights[row_of[values[cell->labels]] * steps + cell->step] += cell->sums.weight;
	for (size_t row = 0; row < rows; row++) {
		string_id id = ranked.items[row].value;
		json_t *value = row == MAX_SERIES ? json_null()
						  : json_text(id ? frames_string(frames, id) : "");

		json_array_append_new(list, json_pack("{so so}", "value", value, "weights",
						      list_numbers(weights + row * steps, steps)));
	}
	vec_free(&ranked);
	return list;
}

int query_usage(struct query *query, struct error *err)
{
	cleanup(store_result_clear) struct store_result result = { 0 };
	int rc = read_usage(query, &result, err);

	if (rc < 0)
		return rc;
	query_note_gaps(query, &result);
	keep_event(&result, query->parameters.event);
	return query_answer_json(
		query,
		json_pack("{sb sI so so so so}", "hidesRequests",
			  result.windows_with_spans && !result.is_short, "coarsest",
			  (json_int_t)result.coarsest_ns, "events", describe_events(result.profile),
			  "keys", describe_keys(&result), "recorded",
			  list_numbers((const int64_t *)result.recorded_ns.items,
				       result.recorded_ns.count),
			  "series", describe_series(&result, query->parameters.by)));
}
