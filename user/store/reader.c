/* The query for a profile. */
#include "store/reader.h"

#include "base/clock.h"
#include "profile/copy.h"
#include "profile/merge.h"
#include "profile/thinning.h"
#include "store/query.h"

/* A history gets one part in this many of the result's memory. */
#define HISTORY_SHARE 4
#define MOMENT_BYTES 200 /* with a span of its own, and the room into which both lists grow */
#define LEAST_MOMENTS 256

struct reading {
	struct query_run run;
	struct copier copier; /* from the run's dictionary */
	struct thinning thinning;
	size_t max_moments;
	bool is_partial; /* some chosen samples are of a window that has no history */
};

static void reading_finish(struct reading *reading)
{
	copier_finish(&reading->copier);
	thinning_finish(&reading->thinning);
	query_finish(&reading->run);
}

static bool keeps_timeline(const struct query_run *run)
{
	return !run->query->drops_timeline && run->result.lost_detail < LOST_TIMELINE;
}

static frame_id without_line(void *context, frame_id id)
{
	const struct copier *copier = context;

	return frames_import_function(profile_frames(copier->into), profile_frames(copier->from),
				      id);
}

static void copy_from(struct reading *reading, const struct profile *dictionary)
{
	copier_finish(&reading->copier);
	reading->copier = copier_start(reading->run.result.profile, dictionary);
	reading->copier.context = &reading->copier;
	if (reading->run.result.lost_detail >= LOST_LINES)
		reading->copier.translate = without_line;
}

/* Their stacks are the copier's, and their labels and events are the result's. */
struct chosen_entries {
	struct profile_entry items[COPIER_MAX_PREFETCH];
	size_t count;
	uint64_t shift_ns, bucket_ns;
	struct profile_batch batch;
};

static void add_chosen(struct reading *reading, struct chosen_entries *chosen)
{
	if (reading->run.result.lost_detail < LOST_SAMPLES)
		copier_prefetch(&reading->copier, chosen->items, chosen->count);
	for (size_t i = 0; i < chosen->count; i++) {
		struct profile_entry entry = chosen->items[i];

		if (thinning_spares(&reading->thinning, chosen->batch.profile, &entry)) {
			entry.stack = copier_stack(&reading->copier, 0, entry.stack);
			profile_batch_add(&chosen->batch, entry,
					  chosen->shift_ns + entry.bucket * chosen->bucket_ns);
			continue;
		}
		stack_id *kept = thinning_add(&reading->thinning, &chosen->batch, entry);

		if (kept)
			*kept = copier_stack(&reading->copier, 0, entry.stack);
	}
	chosen->count = 0;
}

static inline void choose(struct reading *reading, struct chosen_entries *chosen,
			  struct profile_entry entry)
{
	chosen->items[chosen->count++] = entry;
	if (chosen->count == ARRAY_SIZE(chosen->items))
		add_chosen(reading, chosen);
}

struct history_move {
	struct reading *reading;
	/* From a window: */
	struct merging *merging;
	event_id event;
	bool has_moments;
	/* Or from an earlier result: */
	const labels_id *labels;
};

static bool place_from_window(void *context, struct profile_entry *entry)
{
	struct history_move *move = context;

	entry->labels = query_labels(&move->reading->run, entry->labels);
	if (entry->labels == LABELS_UNWANTED ||
	    (move->event != EVERY_EVENT && entry->event != move->event))
		return false;
	merging_convert(move->merging, entry);
	entry->stack = copier_stack(&move->reading->copier, 0, entry->stack);
	return move->has_moments = true;
}

static bool place_from_result(void *context, struct profile_entry *entry)
{
	const struct history_move *move = context;

	entry->labels = move->labels[entry->labels];
	entry->stack = copier_stack(&move->reading->copier, 0, entry->stack);
	return true;
}

static void move_history(struct history_move *move)
{
	struct copier *copier = &move->reading->copier;

	if (!profile_history(copier->from))
		return;
	profile_need_history(copier->into)->max_moments = move->reading->max_moments;
	copier_add_history(copier,
			   &(struct history_copy){
				   .shift_ns = (int64_t)(profile_info(copier->from)->start_unix_ns -
							 profile_info(copier->into)->start_unix_ns),
				   .place = move->merging ? place_from_window : place_from_result,
				   .context = move });
}

static void merge_history(struct reading *reading, const struct window_contents *window,
			  struct merging *merging)
{
	struct query_run *run = &reading->run;
	struct history_move move = { reading, merging, .event = query_event(run, window->header) };
	const struct profile_info *info = profile_info(window->header);
	struct unix_range *traced = &run->result.traced;
	uint64_t start_ms = info->start_unix_ns / NS_PER_MS;

	move_history(&move);

	bool has_spans = move.has_moments && window->summary.has_spans;

	history_plan_advance(&run->plan, has_spans);
	if (!has_spans)
		return;
	traced->first_ms = traced->last_ms ? MIN(traced->first_ms, start_ms) : start_ms;
	traced->last_ms =
		MAX(traced->last_ms, howmany(info->start_unix_ns + info->duration_ns, NS_PER_MS));
}

static int merge_whole(struct reading *reading, const struct window_contents *window,
		       struct error *err)
{
	struct query_run *run = &reading->run;
	struct profile *into = run->result.profile;
	const struct profile_info *info = profile_info(window->header);
	cleanup(merging_finish) struct merging merging = { 0 };
	int rc = merging_start(&merging, into, window->header, err);
	if (rc < 0)
		return rc;

	event_id event = query_event(run, window->header);
	struct chosen_entries chosen = { .batch.profile = into };
	bool has_entries = false;

	if (keeps_timeline(run)) {
		chosen.shift_ns = merging.shift_ns;
		chosen.bucket_ns = profile_bucket_ns(window->header);
		profile_close_before(into, merging.shift_ns);
	} else {
		profile_widen_buckets(into, profile_info(into)->duration_ns);
	}
	query_cover(run, window, info->start_unix_ns, info->duration_ns);
	if (query_use_dictionary(run, window->dictionary))
		copy_from(reading, window->dictionary);
	for (size_t i = 0; i < window->count; i++) {
		struct profile_entry entry = window->entries[i];

		entry.labels = query_labels(run, entry.labels);
		if (entry.labels == LABELS_UNWANTED ||
		    (event != EVERY_EVENT && entry.event != event))
			continue;
		merging_convert(&merging, &entry);
		choose(reading, &chosen, entry);
		has_entries = true;
	}
	add_chosen(reading, &chosen);
	profile_batch_flush(&chosen.batch);
	reading->is_partial |= has_entries && !window->summary.exists;
	if (run->plan.keeps_history)
		merge_history(reading, window, &merging);
	return 0;
}

static struct profile *profile_of(const struct window_contents *window)
{
	cleanup(copier_finish) struct copier copier =
		copier_start(profile_new_like(window->header), window->dictionary);

	for (const struct profile_entry *entry = window->entries;
	     entry && entry < window->entries + window->count; entry++)
		profile_add(copier.into, copier_stack(&copier, 0, entry->stack),
			    copier_labels(&copier, entry->labels), entry->event,
			    entry->bucket * profile_bucket_ns(window->header), entry->count,
			    entry->weight);
	return copier.into;
}

static int merge_window(struct reading *reading, const struct window_contents *window,
			struct error *err)
{
	const struct selection period = { .since_unix_ms = reading->run.query->since_unix_ms,
					  .until_unix_ms = reading->run.query->until_unix_ms };
	struct store_result *result = &reading->run.result;

	result->whole_step_ns =
		selection_whole_step_ns(&period, window->header) ?: result->whole_step_ns;
	if (selection_takes_all(&period, window->header))
		return merge_whole(reading, window, err);

	bool has_history = reading->run.plan.keeps_history && profile_history(window->header);
	cleanup(profile_freep) struct profile *copy = has_history ? NULL : profile_of(window);
	const struct profile *whole = copy ?: window->header;
	cleanup(profile_freep) struct profile *chosen = selection_apply(&period, whole);
	struct window_contents part = { .header = chosen,
					.dictionary = chosen,
					.summary = window->summary };

	if (!chosen)
		return 0;
	label_hints_add(result->hints, whole);
	part.entries = profile_entries(chosen, &part.count);
	return merge_whole(reading, &part, err);
}

/* Widening the buckets as windows come would sort every entry again each time. */
static void prepare_timeline(struct query_run *run)
{
	uint64_t first_ms = UINT64_MAX, last_ms = 0;

	vec_for_each(file, &run->files) {
		if (file->start_unix_ms < run->query->since_unix_ms)
			continue;
		first_ms = MIN(first_ms, file->start_unix_ms);
		last_ms = MAX(last_ms, file->start_unix_ms);
	}
	uint64_t span_ns = MIN(last_ms - MIN(first_ms, last_ms), INT64_MAX / NS_PER_MS) * NS_PER_MS;

	profile_widen_buckets(run->result.profile,
			      keeps_timeline(run) ? span_ns / PROFILE_MAX_BUCKETS : 2 * span_ns);
}

/* Makes the result anew, with the detail that it has now. */
static void coarsen(struct reading *reading)
{
	struct query_run *run = &reading->run;
	cleanup(profile_freep) struct profile *old = run->result.profile;
	cleanup(freep) labels_id *labels = xcalloc(profile_labels_count(old) + 1, sizeof(*labels));
	struct chosen_entries chosen = { .batch.profile = profile_new_like(old) };
	size_t count;
	const struct profile_entry *entries = profile_entries(old, &count);

	run->result.profile = chosen.batch.profile;
	prepare_timeline(run);
	for (labels_id id = 1; id <= profile_labels_count(old); id++)
		labels[id] = query_copy_labels(run, old, id);
	copy_from(reading, old);
	for (size_t i = 0; i < count; i++) {
		struct profile_entry entry = entries[i];

		entry.labels = labels[entry.labels];
		choose(reading, &chosen, entry);
	}
	add_chosen(reading, &chosen);
	thinning_flush(&reading->thinning, &chosen.batch);
	move_history(&(struct history_move){ reading, .labels = labels });
	run->dictionary_serial = 0; /* its translations were into the old result */
}

static enum lost_detail next_loss(const struct query_run *run)
{
	if (keeps_timeline(run))
		return LOST_TIMELINE;
	if (run->result.lost_detail < LOST_THREADS && !query_drops_threads(run->query))
		return LOST_THREADS;
	return run->result.lost_detail < LOST_LINES ? LOST_LINES : LOST_SAMPLES;
}

static size_t entry_count(const struct profile *profile)
{
	size_t count;

	profile_entries(profile, &count);
	return count;
}

static size_t moment_count(const struct profile *profile)
{
	return profile_history(profile) ? profile_history(profile)->moments.count : 0;
}

/* Gives up more detail. Returns false if there is none left to give. */
static bool shrink(struct reading *reading)
{
	struct store_result *result = &reading->run.result;

	result->lost_detail = next_loss(&reading->run);
	if (result->lost_detail < LOST_SAMPLES) {
		coarsen(reading);
		return true;
	}
	/* Each label set keeps an entry, however hard the thinning. */
	size_t least = profile_labels_count(result->profile) + 1;
	size_t before = entry_count(result->profile), moments = moment_count(result->profile);

	if (!reading->run.query->may_thin || (before <= least && moments <= LEAST_MOMENTS))
		return false;
	/* Each moment keeps its stack too. */
	if (moments > LEAST_MOMENTS)
		reading->max_moments = MAX(moments / 2, LEAST_MOMENTS);
	thinning_tighten(&reading->thinning, result->profile);
	coarsen(reading);
	return entry_count(result->profile) < before || moment_count(result->profile) < moments;
}

static void settle(struct reading *reading)
{
	struct profile_batch batch = { .profile = reading->run.result.profile };

	thinning_flush(&reading->thinning, &batch);
}

static int keep_budget(struct reading *reading, struct error *err)
{
	struct store_result *result = &reading->run.result;
	size_t max_bytes = reading->run.query->max_bytes;

	while (max_bytes && profile_memory(result->profile) > max_bytes) {
		settle(reading);
		if (!shrink(reading))
			return error_set(err, -EFBIG,
					 "those stacks need more than %zu MiB: choose a shorter "
					 "period or one service",
					 howmany(max_bytes, MIB));
	}
	return 0;
}

static void finish_history(struct reading *reading)
{
	struct history *history = profile_history(reading->run.result.profile);

	if (!history)
		return;
	history->is_partial |= reading->is_partial;
	history->whole_from_ns = MAX(history->whole_from_ns, reading->run.result.whole_from_ns);
	/* It is of windows that a filter let pass by chance. */
	if (reading->run.plan.takes_only_spans && !history_has_spans(history))
		profile_drop_history(reading->run.result.profile);
}

int store_read(int folder, const struct store_query *query, struct store_result *out,
	       struct error *err)
{
	cleanup(reading_finish) struct reading reading = {
		.run = { .query = query,
			 .scan = { .folder = folder,
				   .needs_stacks = true,
				   .max_rollup_bytes = query->max_bytes } },
		.max_moments =
			MIN(MAX((query->max_bytes ?: SIZE_MAX) / HISTORY_SHARE / MOMENT_BYTES,
				LEAST_MOMENTS),
			    HISTORY_MAX_MOMENTS),
	};
	struct query_run *run = &reading.run;
	int rc = query_start(run, err);

	prepare_timeline(run);
	for (size_t i = 0; rc == 0 && i < run->files.count; i++) {
		struct window_contents window;

		if (query_read(run, run->files.items[i], &window))
			rc = merge_window(&reading, &window, err) ?: keep_budget(&reading, err);
	}
	if (rc < 0)
		return rc;
	settle(&reading);
	finish_history(&reading);
	if (query->match_count)
		selection_recount(run->result.profile);
	*out = run->result;
	run->result = (struct store_result){ 0 };
	return 0;
}
