#include "store/query.h"

#include <fcntl.h>

#include "base/clock.h"
#include "profile/id_labels.h"

#define NEIGHBOURS 4
#define LONGEST_WINDOW_MS (3600 * 1000ULL)

int store_open_folder(const char *path, struct error *err)
{
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return error_set(err, -errno, "cannot open the store %s: %m%s", path,
				 errno == EACCES ? "; it is private to its owner, so use sudo"
						 : "");
	return folder;
}

/*
 * A window's name gives only its start. It has ended by the start of the next, unless the clock has
 * stepped back; then the distances between its neighbours still show how long windows are.
 */
static bool may_be_in_period(const window_files *files, size_t index,
			     const struct store_query *query)
{
	const struct window_file *items = files->items;
	uint64_t start = items[index].start_unix_ms;
	uint64_t next = index + 1 < files->count ? items[index + 1].start_unix_ms : 0;

	if (start >= query->until_unix_ms)
		return false;
	if (next <= start || next > query->since_unix_ms)
		return true;
	for (size_t i = index - MIN(index, NEIGHBOURS);
	     i <= index + NEIGHBOURS && i + 1 < files->count; i++) {
		uint64_t distance = items[i + 1].start_unix_ms - items[i].start_unix_ms;

		if (distance <= LONGEST_WINDOW_MS && start + distance > query->since_unix_ms)
			return true;
	}
	return false;
}

static bool always(void *context, const struct profile *header)
{
	(void)context, (void)header;
	return true;
}

static void plan_histories(struct query_run *run)
{
	struct label_hints *hints = run->result.hints;

	run->plan = history_plan_of(run->query, run->files.count, run->scan.needs_stacks);
	run->result.is_short = run->plan.is_short;
	run->scan.plan = &run->plan;
	run->scan.needs_filters = run->plan.traces.count;
	if (run->plan.takes_only_spans) {
		run->scan.needs_stacks = false;
		run->scan.takes_totals = always;
	}
	/* Most ids are never read, so none is called mistyped. */
	for (struct label_hint *hint = hints->items; hint < hints->items + hints->count; hint++)
		hint->key.was_met = hint->value.was_met = label_is_id(hint->key.typed);
}

int query_start(struct query_run *run, struct error *err)
{
	struct store_result *result = &run->result;
	window_files all = { 0 };
	int rc = store_check_format(run->scan.folder, err)
			 ?: store_list(run->scan.folder, &all, &run->scan.rollups, err);

	result->profile = profile_new();
	result->hints = label_hints_new(run->query->matches, run->query->match_count);
	result->windows_stored = all.count;
	if (all.count)
		result->stored = (struct unix_range){ all.items[0].start_unix_ms,
						      all.items[all.count - 1].start_unix_ms };
	for (size_t i = 0; i < all.count; i++) {
		if (may_be_in_period(&all, i, run->query))
			vec_push(&run->files, all.items[i]);
	}
	vec_free(&all);
	plan_histories(run);
	return rc;
}

void query_finish(struct query_run *run)
{
	scan_finish(&run->scan);
	store_result_clear(&run->result);
	vec_free(&run->files);
	history_plan_finish(&run->plan);
	profile_free(run->matched);
	free(run->label_sets);
}

void store_result_clear(struct store_result *result)
{
	profile_free(result->profile);
	label_hints_free(result->hints);
	vec_for_each(skipped, &result->skipped)
		free(skipped->reason);
	vec_free(&result->skipped);
	vec_free(&result->cells);
	vec_free(&result->recorded_ns);
	*result = (struct store_result){ 0 };
}

static void choose_by_ids(struct query_run *run, struct window_contents *window)
{
	const struct selection selection = { .until_unix_ms = UINT64_MAX,
					     .matches = run->query->matches,
					     .match_count = run->query->match_count };

	label_hints_add(run->result.hints, window->header);
	run->matched = selection_apply(&selection, window->header);
	window->header = window->dictionary = run->matched;
	window->entries = profile_entries(run->matched, &window->count);
}

bool query_read(struct query_run *run, struct window_file file, struct window_contents *out)
{
	struct error err;
	int rc = scan_window(&run->scan, file, out, &err);

	/* A window that is gone has been evicted since the listing. */
	if (rc < 0 && rc != -ENOENT)
		vec_push(&run->result.skipped, { file, xstrdup(err.message) });
	run->result.windows_decoded = run->scan.decoded;
	profile_free(take(run->matched));
	if (rc == 0 && run->plan.names_ids && history_has_spans(profile_history(out->header)))
		choose_by_ids(run, out);
	return rc == 0;
}

void query_cover(struct query_run *run, const struct window_contents *window,
		 uint64_t start_unix_ns, uint64_t duration_ns)
{
	struct unix_range *covered = &run->result.covered;
	uint64_t start_ms = start_unix_ns / NS_PER_MS;

	covered->first_ms =
		run->result.windows_read++ ? MIN(covered->first_ms, start_ms) : start_ms;
	covered->last_ms = MAX(covered->last_ms, (start_unix_ns + duration_ns) / NS_PER_MS);
	run->result.windows_with_spans += window->summary.has_spans;
	run->result.windows_thinned += window->summary.whole_from_ns > 0;
	run->result.whole_from_ns = MAX(run->result.whole_from_ns, window->summary.whole_from_ns);
}

bool query_use_dictionary(struct query_run *run, const struct profile *dictionary)
{
	uint64_t serial = frames_serial(profile_frames(dictionary));

	if (serial == run->dictionary_serial)
		return false;
	free(run->label_sets);
	run->label_sets = xcalloc(profile_labels_count(dictionary) + 1, sizeof(labels_id));
	run->dictionary = dictionary;
	run->dictionary_serial = serial;
	return true;
}

const char *const store_thread_labels[] = { LABEL_TID, LABEL_VTID, LABEL_THREAD, NULL };

static bool is_listed(const char *const *keys, const char *key)
{
	while (keys && *keys && strcmp(*keys, key) != 0)
		keys++;
	return keys && *keys;
}

bool query_drops_threads(const struct store_query *query)
{
	for (const char *const *key = store_thread_labels; *key; key++) {
		if (!is_listed(query->dropped_labels, *key))
			return false;
	}
	return true;
}

static bool is_dropped(const struct query_run *run, const char *key)
{
	return is_listed(run->query->dropped_labels, key) ||
	       (run->result.lost_detail >= LOST_THREADS && is_listed(store_thread_labels, key));
}

labels_id query_copy_labels(const struct query_run *run, const struct profile *from,
			    labels_id labels)
{
	const struct frames *strings = profile_frames(from);
	struct frames *into = profile_frames(run->result.profile);
	size_t count, kept = 0;
	const struct label *set = profile_labels(from, labels, &count);
	cleanup(freep) struct label *copy = xcalloc(count + 1, sizeof(*copy));

	for (size_t i = 0; i < count; i++) {
		if (is_dropped(run, frames_string(strings, set[i].key)))
			continue;
		copy[kept].key = frames_import_string(into, strings, set[i].key);
		copy[kept++].value = frames_import_string(into, strings, set[i].value);
	}
	return profile_intern_labels(run->result.profile, copy, kept);
}

labels_id query_translate_labels(struct query_run *run, labels_id labels)
{
	const struct selection selection = { .matches = run->query->matches,
					     .match_count = run->query->match_count };
	labels_id copy = run->matched || selection_matches(&selection, run->dictionary, labels)
				 ? query_copy_labels(run, run->dictionary, labels)
				 : LABELS_UNWANTED;

	label_hints_add_set(run->result.hints, run->dictionary, labels);
	run->label_sets[labels] = copy + 2;
	return copy;
}

event_id query_event(const struct query_run *run, const struct profile *header)
{
	return run->query->event ? (event_id)profile_find_event(header, run->query->event)
				 : EVERY_EVENT;
}

int store_read_state(int folder, struct store_state *out, struct error *err)
{
	window_files files = { 0 };
	int rc = store_check_format(folder, err) ?: store_list(folder, &files, NULL, err);
	struct store_state state = { .windows = files.count };
	struct window_file latest = { 0 };

	vec_for_each(file, &files) {
		if (file == files.items || file->start_unix_ms < state.span.first_ms)
			state.span.first_ms = file->start_unix_ms;
		if (file->start_unix_ms >= latest.start_unix_ms)
			latest = *file;
		state.last_number = file->number;
	}
	vec_free(&files);
	if (rc < 0)
		return rc;

	cleanup(profile_freep) struct profile *window = NULL;
	struct window_stamp stamp;
	struct error ignored;

	/* Even if that window is corrupt, the span holds its start, so that a query names it. */
	state.span.last_ms = latest.number ? latest.start_unix_ms + 1 : 0;
	if (latest.number && window_load(folder, latest, 0, &stamp, &window, &ignored) == 0)
		state.span.last_ms = latest.start_unix_ms +
				     MAX(howmany(profile_info(window)->duration_ns, NS_PER_MS), 1);
	*out = state;
	return 0;
}
