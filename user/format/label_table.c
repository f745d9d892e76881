#include "format/label_table.h"

#include "format/value_text.h"
#include "profile/id_labels.h"

struct row {
	const char *key, *value; /* interned, so equal texts are equal pointers */
	int64_t sum;
};

struct label_table {
	FILE *out;
	const char *unit;
	int64_t total;
	VEC(struct row) rows;
};

static int compare_names(const void *first, const void *second)
{
	const struct row *a = first, *b = second;

	return strcmp(a->key, b->key) ?: strcmp(a->value, b->value);
}

static int compare_sums(const void *first, const void *second)
{
	const struct row *a = first, *b = second;

	if (a->key != b->key || a->sum == b->sum)
		return compare_names(a, b);
	return a->sum < b->sum ? 1 : -1;
}

static void list_labels(struct label_table *table, const struct profile *profile, event_id event)
{
	const struct frames *frames = profile_frames(profile);
	cleanup(freep) int64_t *sums = xcalloc(profile_labels_count(profile) + 1, sizeof(*sums));
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	for (size_t i = 0; i < count; i++)
		sums[entries[i].labels] +=
			entries[i].event == event ? profile_value(profile, &entries[i]) : 0;
	for (labels_id id = 1; id <= profile_labels_count(profile); id++) {
		const struct label *labels = profile_labels(profile, id, &count);

		for (size_t i = 0; sums[id] && i < count; i++) {
			/* Of a key that another tool has repeated, --match sees only the first. */
			if (labels[i].value && (!i || labels[i].key != labels[i - 1].key))
				vec_push(&table->rows,
					 { frames_string(frames, labels[i].key),
					   frames_string(frames, labels[i].value), sums[id] });
		}
	}
}

static void sum_equal_rows(struct label_table *table)
{
	struct row *rows = table->rows.items;
	size_t kept = 0;

	vec_sort(&table->rows, compare_names);
	vec_for_each(row, &table->rows) {
		if (kept && compare_names(row, &rows[kept - 1]) == 0)
			rows[kept - 1].sum += row->sum;
		else
			rows[kept++] = *row;
	}
	table->rows.count = kept;
}

static void start_row(const struct label_table *table, int64_t sum)
{
	fprintf(table->out, "%6.1f%% %11s  ", 100 * (double)sum / (double)table->total,
		value_text(sum, table->unit).text);
}

/* Prints the rows that have the key of @first, and returns what follows them. */
static const struct row *print_key(const struct label_table *table, const struct row *first,
				   size_t limit)
{
	const struct row *row = first, *end = table->rows.items + table->rows.count;
	int64_t absent = table->total, others = 0;

	for (; row < end && row->key == first->key; row++) {
		absent -= row->sum;
		if ((size_t)(row - first) >= limit) {
			others += row->sum;
			continue;
		}
		start_row(table, row->sum);
		fprintf(table->out, "%s=%s\n", row->key, row->value);
	}
	if (others) {
		start_row(table, others);
		fprintf(table->out, "%s: %zu more\n", first->key, (size_t)(row - first) - limit);
	}
	if (absent) {
		start_row(table, absent);
		fprintf(table->out, "%s=\n", first->key);
	}
	return row;
}

bool label_table_print(FILE *out, const struct output_request *request, size_t rows)
{
	cleanup(profile_freep) struct profile *filtered =
		view_has_filters(request->options)
			? profile_filter(request->profile, request->options)
			: NULL;
	cleanup(profile_freep) struct profile *labelled =
		profile_with_id_labels(filtered ?: request->profile);
	const struct profile *profile = labelled ?: filtered ?: request->profile;
	event_id event = view_event(profile, request->options);
	struct label_table table = { .out = out,
				     .unit = profile_value_unit(profile_event(profile, event)),
				     .total = profile_total(profile, event) };

	list_labels(&table, profile, event);
	if (!table.rows.count)
		return false;
	sum_equal_rows(&table);
	vec_sort(&table.rows, compare_sums);
	fprintf(out, "%7s %11s  label\n", "share", value_heading(table.unit));
	for (const struct row *row = table.rows.items; row < table.rows.items + table.rows.count;)
		row = print_key(&table, row, rows);
	vec_free(&table.rows);
	return true;
}
