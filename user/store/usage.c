/* The query for sums over time, which reads no stack. */
#include "base/clock.h"
#include "profile/intern.h"
#include "profile/merge.h"
#include "store/query.h"

#define CELL_SHAPE \
	((struct record_shape){ sizeof(struct usage_cell), offsetof(struct usage_cell, sums) })

struct usage {
	struct query_run run;
	uint64_t step_ms;
	struct record_set cells;
	VEC(struct profile_sums) sums; /* of each event, to keep them from overflowing */
};

static void usage_finish(struct usage *usage)
{
	query_finish(&usage->run);
	record_set_clear(&usage->cells);
	vec_free(&usage->sums);
}

#define OUTSIDE UINT64_MAX

static uint64_t step_at(const struct usage *usage, uint64_t unix_ms)
{
	const struct store_query *query = usage->run.query;

	if (unix_ms < query->since_unix_ms || unix_ms >= query->until_unix_ms)
		return OUTSIDE;
	return (unix_ms - query->since_unix_ms) / usage->step_ms;
}

/* Totals do for a window that lies in one step. Counts at another rate are rounded one by one. */
static bool takes_totals(void *context, const struct profile *header)
{
	const struct usage *usage = context;
	const struct profile *merged = usage->run.result.profile;
	uint64_t step = step_at(usage, selection_bucket_ms(header, 0));

	for (event_id event = 0; event < profile_event_count(header); event++) {
		const struct profile_event *added = profile_event(header, event);
		int known = profile_find_event(merged, added->name);

		if (known >= 0 && profile_event(merged, known)->period != added->period)
			return false;
	}
	return step != OUTSIDE &&
	       step == step_at(usage, selection_bucket_ms(header, PROFILE_MAX_BUCKETS - 1));
}

static uint64_t saturated_ns(uint64_t ms)
{
	return MIN(ms, UINT64_MAX / NS_PER_MS) * NS_PER_MS;
}

/* A bucket's time goes to the step that gets its samples, so that their rate is true. */
static void note_buckets(struct usage *usage, const struct profile *header)
{
	uint64_t width = selection_step_ns(header), left = profile_info(header)->duration_ns;
	uint64_t last_ms = selection_bucket_ms(header, PROFILE_MAX_BUCKETS - 1);

	for (uint32_t bucket = 0; left; bucket++) {
		uint64_t ms = selection_bucket_ms(header, bucket), step = step_at(usage, ms);
		bool takes_rest =
			ms == last_ms || (step != OUTSIDE && step == step_at(usage, last_ms));
		uint64_t length = takes_rest ? left : MIN(width, left);

		if (step != OUTSIDE)
			usage->run.result.recorded_ns.items[step] += length;
		left -= length;
	}
}

/* A daemon may have been started again with other events. */
static bool records_event(const struct query_run *run, const struct profile *header)
{
	const struct profile *merged = run->result.profile;

	if (!run->query->event && !profile_event_count(merged))
		return true;
	return profile_find_event(header, run->query->event ?: profile_event(merged, 0)->name) >= 0;
}

/* Returns false if the window lies outside the period. */
static bool note_recorded_time(struct usage *usage, const struct window_contents *window)
{
	const struct profile *header = window->header;
	const struct store_query *query = usage->run.query;
	const struct profile_info *info = profile_info(header);
	struct store_result *result = &usage->run.result;
	uint64_t from = MAX(info->start_unix_ns, saturated_ns(query->since_unix_ms));
	uint64_t to =
		MIN(info->start_unix_ns + info->duration_ns, saturated_ns(query->until_unix_ms));

	if (from >= to && step_at(usage, info->start_unix_ns / NS_PER_MS) == OUTSIDE)
		return false;
	query_cover(&usage->run, window, from, to - from);
	if (records_event(&usage->run, header)) {
		result->coarsest_ns = MAX(result->coarsest_ns, selection_step_ns(header));
		note_buckets(usage, header);
	}
	return true;
}

static bool add_to_cell(struct usage *usage, struct usage_cell added)
{
	while (usage->sums.count <= added.event)
		vec_push(&usage->sums, { 0 });

	struct profile_sums *total = &usage->sums.items[added.event];
	uint32_t id = record_set_intern(&usage->cells, CELL_SHAPE, &added);
	struct usage_cell *cell = record_set_get(&usage->cells, CELL_SHAPE, id);

	if ((uint64_t)added.sums.count > (uint64_t)(PROFILE_MAX_TOTAL - total->count) ||
	    added.sums.weight > PROFILE_MAX_TOTAL - total->weight)
		return false;
	total->count += added.sums.count;
	total->weight += added.sums.weight;
	cell->sums.count += added.sums.count;
	cell->sums.weight += added.sums.weight;
	return true;
}

static int add_window(struct usage *usage, const struct window_contents *window, struct error *err)
{
	struct query_run *run = &usage->run;
	cleanup(merging_finish) struct merging merging = { 0 };

	if (!note_recorded_time(usage, window))
		return 0;
	int rc = merging_start(&merging, run->result.profile, window->header, err);
	if (rc < 0)
		return rc;

	event_id event = query_event(run, window->header);
	uint32_t bucket = UINT32_MAX;
	uint64_t step = OUTSIDE;

	query_use_dictionary(run, window->dictionary);
	for (size_t i = 0; i < window->count; i++) {
		struct profile_entry entry = window->entries[i];
		labels_id labels = query_labels(run, entry.labels);

		if (labels == LABELS_UNWANTED || (event != EVERY_EVENT && entry.event != event))
			continue;
		if (entry.bucket != bucket)
			step = step_at(usage, selection_bucket_ms(window->header, entry.bucket));
		bucket = entry.bucket;
		if (step == OUTSIDE)
			continue;
		merging_convert(&merging, &entry);
		if (!add_to_cell(usage, (struct usage_cell){ labels,
							     entry.event,
							     step,
							     { entry.count, entry.weight } }))
			return error_set(err, -EOVERFLOW,
					 "a total would pass 2^62: choose a shorter period");
	}
	size_t limit = run->query->max_bytes ?: PROFILE_MAX_MEMORY;

	if (record_set_memory(&usage->cells) + profile_memory(run->result.profile) > limit)
		return error_set(err, -EFBIG,
				 "those labels need more than %zu MiB: choose a shorter period or "
				 "one service",
				 howmany(limit, MIB));
	return 0;
}

int store_read_usage(int folder, const struct store_query *query, uint64_t step_ms,
		     struct store_result *out, struct error *err)
{
	cleanup(usage_finish) struct usage usage = {
		.run = { .query = query,
			 .scan = { .folder = folder, .takes_totals = takes_totals } },
		.step_ms = step_ms ?: UINT64_MAX,
	};
	struct store_result *result = &usage.run.result;
	uint64_t length_ms = query->until_unix_ms - MIN(query->since_unix_ms, query->until_unix_ms);
	uint64_t steps = length_ms ? (length_ms - 1) / usage.step_ms + 1 : 0;

	if (steps > STORE_MAX_STEPS)
		return error_set(err, -EINVAL, "that period has over %d steps: choose longer ones",
				 STORE_MAX_STEPS);
	usage.run.scan.context = &usage;
	while (result->recorded_ns.count < steps)
		vec_push(&result->recorded_ns, 0);
	int rc = query_start(&usage.run, err);

	for (size_t i = 0; rc == 0 && i < usage.run.files.count; i++) {
		struct window_contents window;

		if (query_read(&usage.run, usage.run.files.items[i], &window))
			rc = add_window(&usage, &window, err);
	}
	if (rc < 0)
		return rc;
	result->cells.items = (struct usage_cell *)take(usage.cells.bytes.items);
	result->cells.count = result->cells.capacity = usage.cells.count;
	*out = *result;
	*result = (struct store_result){ 0 };
	return 0;
}
