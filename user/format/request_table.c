#include "format/request_table.h"

#include "base/clock.h"
#include "base/terminal.h"
#include "format/value_text.h"
#include "profile/host_labels.h"
#include "profile/requests.h"

#define LENGTH_WIDTH 10
#define MAX_NAME_WIDTH 40
/* What a row needs after its names, for the split to be beside them and not below. */
#define SPLIT_WIDTH 80
/* A part that is less than one in so many of its request is left out. */
#define LEAST_SHARE 200

struct request_table {
	FILE *out;
	struct requests requests;
	struct view_options naming;
	VEC(const struct request *) rows;
	int service_width, endpoint_width; /* 0: no such column */
	bool has_splits_below;
};

static const char *service_of(const struct request_table *table, const struct request *request)
{
	labels_id labels = request_moment(&table->requests, request, 0)->labels;

	return profile_label(table->requests.profile, labels, LABEL_SERVICE) ?: "-";
}

static const char *endpoint_of(const struct request *request)
{
	return request->endpoint ?: "-";
}

/* The same in a profile and in its copies. */
static uint64_t key_of(const struct requests *requests, const struct request *request)
{
	const char *host = frames_string(profile_frames(requests->profile), request->process.host);

	return span_ids_request(&request->ids,
				XXH3_64bits(host, strlen(host)) + request->process.pid);
}

/* Gives each request the number of its moments that pass @options. */
static void count_passing(struct table *counts, const struct profile *profile,
			  const struct view_options *options)
{
	cleanup(profile_freep) struct profile *filtered = profile_filter(profile, options);
	cleanup(requests_free) struct requests passing = requests_of(filtered);

	vec_for_each(request, &passing.list)
		table_insert(counts, key_of(&passing, request))->value = request->moment_count;
}

/* A request is listed if some sample of it is included, and none is excluded. */
static void choose_rows(struct request_table *table, const struct view_options *options,
			size_t rows)
{
	const struct profile *profile = table->requests.profile;
	struct view_options including = *options, excluding = *options;
	struct table included = { 0 }, spared = { 0 };

	including.exclude.count = excluding.include.count = 0;
	if (options->include.count)
		count_passing(&included, profile, &including);
	if (options->exclude.count)
		count_passing(&spared, profile, &excluding);
	vec_for_each(request, &table->requests.list) {
		uint64_t key = key_of(&table->requests, request);

		if (table->rows.count < rows &&
		    (!options->include.count || table_find(&included, key)) &&
		    (!options->exclude.count ||
		     table_insert(&spared, key)->value == request->moment_count))
			vec_push(&table->rows, request);
	}
	table_clear(&included, NULL);
	table_clear(&spared, NULL);
}

static int widened(int width, const char *text)
{
	return MAX(width, (int)MIN(strlen(text), MAX_NAME_WIDTH));
}

static void lay_out(struct request_table *table)
{
	bool names_services = profile_info(table->requests.profile)->several_processes;
	unsigned int columns = terminal_columns(table->out);

	table->endpoint_width = widened(0, "endpoint");
	table->service_width = names_services ? widened(0, "service") : 0;
	vec_for_each(row, &table->rows) {
		table->endpoint_width = widened(table->endpoint_width, endpoint_of(*row));
		if (names_services)
			table->service_width =
				widened(table->service_width, service_of(table, *row));
	}
	table->has_splits_below =
		columns && (int)columns < LENGTH_WIDTH + 2 * TRACE_ID_SIZE + table->service_width +
						  table->endpoint_width + SPLIT_WIDTH;
}

static void print_names(const struct request_table *table, const char *length, const char *trace,
			const char *service, const char *endpoint)
{
	fprintf(table->out, "%*s  %-*s  ", LENGTH_WIDTH, length, 2 * TRACE_ID_SIZE, trace);
	if (table->service_width)
		fprintf(table->out, "%-*s  ", table->service_width, service);
	if (table->has_splits_below)
		fprintf(table->out, "%s\n%*s", endpoint, LENGTH_WIDTH + 2, "");
	else
		fprintf(table->out, "%-*s  ", table->endpoint_width, endpoint);
}

static struct value_text time_text(uint64_t ns)
{
	struct value_text text;

	/* Two slow requests seldom differ in the first decimal of a second. */
	if (ns >= NS_PER_SECOND)
		snprintf(text.text, sizeof(text.text), "%.3f s", (double)ns / NS_PER_SECOND);
	else
		snprintf(text.text, sizeof(text.text), "%.1f ms", (double)ns / NS_PER_MS);
	return text;
}

static void print_split(struct request_table *table, const struct request *request)
{
	struct request_split split = request_split(&table->requests, request);
	const char *separator = "";
	char name[FRAME_NAME_SIZE];

	for (;;) {
		enum request_part most = 0;

		for (enum request_part part = 1; part < REQUEST_PART_COUNT; part++)
			most = split.parts[part] > split.parts[most] ? part : most;
		if (split.parts[most] <= request_length(request) / LEAST_SHARE)
			break;
		fprintf(table->out, "%s%s %s", separator, request_part_name(most),
			time_text(split.parts[most]).text);
		if (most == split.greatest && split.frame) {
			frame_name(profile_frames(table->requests.profile), split.frame,
				   &table->naming, name);
			fprintf(table->out, " in %s", name);
		}
		split.parts[most] = 0;
		separator = ", ";
	}
	fputs(*separator ? "\n" : "-\n", table->out);
}

struct request_table_outcome request_table_print(FILE *out, const struct output_request *request,
						 size_t rows)
{
	struct request_table table = { out, requests_of(request->profile),
				       .naming = *request->options };
	struct request_table_outcome outcome = { 0 };

	table.naming.lines = true;
	choose_rows(&table, request->options, rows);
	lay_out(&table);
	if (table.rows.count) {
		print_names(&table, "length", "trace_id", "service", "endpoint");
		fputs("where the time went\n", out);
	}
	vec_for_each(row, &table.rows) {
		cleanup(freep) char *length = xasprintf("%s%s", (*row)->is_cut ? ">" : "",
							time_text(request_length(*row)).text);

		print_names(&table, length, id_texts_of(&(*row)->ids).trace,
			    service_of(&table, *row), endpoint_of(*row));
		print_split(&table, *row);
		outcome.printed++;
		outcome.has_cut |= (*row)->is_cut;
		outcome.shortest_ns = request_length(*row);
	}
	vec_free(&table.rows);
	requests_free(&table.requests);
	return outcome;
}
