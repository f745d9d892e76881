#include "store/scan.h"

#define MAX_LISTINGS 8

static bool is_useless(const struct scan *scan, struct rollup_file file)
{
	vec_for_each(useless, &scan->useless) {
		if (rollup_is_same(*useless, file))
			return true;
	}
	return false;
}

/* Of the roll-ups that cover window @number, the one that reaches furthest; NULL if none does. */
static const struct rollup_file *choose_rollup(const struct scan *scan, uint64_t number)
{
	const struct rollup_file *best = NULL;

	vec_for_each(file, &scan->rollups) {
		if (rollup_covers(*file, number) && (!best || file->last > best->last) &&
		    !is_useless(scan, *file))
			best = file;
	}
	return best;
}

static bool try_rollup(struct scan *scan, struct rollup_file file)
{
	cleanup(rollup_freep) struct rollup *rollup = NULL;
	struct error ignored;
	int rc = rollup_open(scan->folder, file, &rollup);

	/* The daemon has replaced it since the listing, so there are others now. */
	if (rc == -ENOENT && scan->listings++ < MAX_LISTINGS) {
		scan->rollups.count = 0;
		store_list(scan->folder, NULL, &scan->rollups, &ignored);
	}
	if (rc < 0 || rollup_file_size(rollup) > (scan->max_rollup_bytes ?: SIZE_MAX) ||
	    (scan->needs_stacks && !rollup_load_stacks(rollup)))
		return false;
	scan->rollup = take(rollup);
	scan->open = file;
	return true;
}

static bool reach_rollup(struct scan *scan, uint64_t number)
{
	if (scan->rollup && rollup_covers(scan->open, number))
		return true;
	rollup_free(take(scan->rollup));
	for (const struct rollup_file *best; (best = choose_rollup(scan, number));) {
		const struct rollup_file file = *best;

		if (try_rollup(scan, file))
			return true;
		vec_push(&scan->useless, file);
	}
	return false;
}

static bool read_from_rollup(struct scan *scan, struct window_file file,
			     struct window_contents *out)
{
	if (!reach_rollup(scan, file.number) || !rollup_find(scan->rollup, file, out) ||
	    window_check(scan->folder, file, &out->stamp) == WINDOW_CHANGED)
		return false;
	if ((scan->needs_filters && !rollup_load_traces(scan->rollup, out)) ||
	    (scan->plan && history_plan_needs_file(scan->plan, out)))
		return false;
	return rollup_load_entries(
		scan->rollup, scan->takes_totals && scan->takes_totals(scan->context, out->header),
		out);
}

int scan_window(struct scan *scan, struct window_file file, struct window_contents *out,
		struct error *err)
{
	profile_free(take(scan->window));
	if (read_from_rollup(scan, file, out))
		return 0;
	*out = (struct window_contents){ .file = file };
	int rc = window_load(scan->folder, file, scan->max_window_bytes, &out->stamp, &scan->window,
			     err);

	if (rc < 0)
		return rc;
	out->summary = history_summary_of(profile_history(scan->window));
	scan->decoded++;
	out->header = out->dictionary = scan->window;
	out->entries = profile_entries(scan->window, &out->count);
	return 0;
}

void scan_finish(struct scan *scan)
{
	rollup_free(take(scan->rollup));
	profile_free(take(scan->window));
	vec_free(&scan->rollups);
	vec_free(&scan->useless);
}
