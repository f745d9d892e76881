/* What the queries of reader.h share: finding a period's windows, and choosing labels. */
#pragma once

#include "profile/selection.h"
#include "store/reader.h"
#include "store/scan.h"

/* The caller sets the first group, and the rest starts as zeroes. */
struct query_run {
	const struct store_query *query;
	struct scan scan; /* if it needs stacks, the result is a profile */

	struct store_result result;
	window_files files; /* those that may be in the period */
	struct history_plan plan;
	struct profile
		*matched; /* what ids and labels chose of the last window; NULL: they have yet to */
	uint64_t dictionary_serial;
	const struct profile *dictionary;
	labels_id *label_sets; /* by label set of @dictionary: see query_labels() */
};

/* Lists the store, and starts the result. */
int query_start(struct query_run *run, struct error *err);
void query_finish(struct query_run *run);

/*
 * False if the window is gone, or was noted as skipped. If it has spans and the query names ids, it
 * comes with only the samples that match.
 */
bool query_read(struct query_run *run, struct window_file file, struct window_contents *out);
/* Notes that this time of one more window was read. */
void query_cover(struct query_run *run, const struct window_contents *window,
		 uint64_t start_unix_ns, uint64_t duration_ns);

/* Says whose label sets query_labels() is given. Returns whether that is news. */
bool query_use_dictionary(struct query_run *run, const struct profile *dictionary);

/* Whether the query asks for no label that names a thread. */
bool query_drops_threads(const struct store_query *query);

/* The result's label set for @labels of @from, without the labels that are dropped. */
labels_id query_copy_labels(const struct query_run *run, const struct profile *from,
			    labels_id labels);

#define LABELS_UNWANTED UINT32_MAX

labels_id query_translate_labels(struct query_run *run, labels_id labels);

/* The result's label set for @labels, or LABELS_UNWANTED if they do not match. */
static inline labels_id query_labels(struct query_run *run, labels_id labels)
{
	labels_id plus_2 = run->label_sets[labels];

	return plus_2 ? plus_2 - 2 : query_translate_labels(run, labels);
}

/* The event of @header whose samples are wanted: all, if it is EVERY_EVENT. It may lack it. */
#define EVERY_EVENT (UINT32_MAX - 1)
event_id query_event(const struct query_run *run, const struct profile *header);
