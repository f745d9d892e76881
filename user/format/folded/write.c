#include "format/folded/folded.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "profile/foreign.h"

enum column {
	COLUMN_VALUE,
	COLUMN_BASE,
};

/*
 * A node of the tree gives up to two items: its own line, which sorts as "name", and the lines of
 * its callees, which sort as "name;". Siblings such as "name$1" fall between them.
 */
#define ITEM(id, has_callees) (2 * (id) + (has_callees))

struct folded {
	struct profile *flat;
	size_t columns;
	int64_t *values; /* @columns for each node */
	char **keys; /* by ITEM(frame) */
	uint32_t *first_item; /* by node: the first ITEM(node) among its callees; 0 if none */
	uint32_t *next_item; /* by ITEM(node) */
};

/* The format has no quoting, so what a reader would take for syntax is replaced. */
static void escape_name(char *name)
{
	size_t length = strlen(name), number = length;

	for (char *at = name; (at = strchr(at, ';'));)
		*at = '|';
	while (number && (isdigit((unsigned char)name[number - 1]) || name[number - 1] == '.'))
		number--;
	/* "worker 7 120" reads as the two columns of a diff, and "# x 120" as a comment. */
	if (number && name[number - 1] == ' ')
		name[number - 1] = '_';
	if (name[0] == ' ' || strcmp(name, "#") == 0)
		name[0] = '_';
	if (text_starts_with(name, BYTE_ORDER_MARK))
		memset(name, '_', strlen(BYTE_ORDER_MARK));
	if (name[0] == '#' && name[1] == ' ')
		name[1] = '_';
}

static int64_t *values_of(const struct folded *folded, stack_id stack)
{
	return &folded->values[stack * folded->columns];
}

/* Rounds running sums rather than each value, so that the two totals come out equal. */
static void scale_base(struct folded *folded, const int64_t *totals)
{
	__int128_t sum = 0;
	int64_t given = 0;

	if (totals[COLUMN_BASE] <= 0 || totals[COLUMN_VALUE] <= 0)
		return;
	for (stack_id stack = 1; stack <= profile_stack_count(folded->flat); stack++) {
		int64_t *base = &values_of(folded, stack)[COLUMN_BASE];

		sum += *base;
		*base = (sum * totals[COLUMN_VALUE] + totals[COLUMN_BASE] / 2) /
				totals[COLUMN_BASE] -
			given;
		given += *base;
	}
}

static void collect_values(struct folded *folded, bool *has_line)
{
	size_t count;
	const struct profile_entry *entries = profile_entries(folded->flat, &count);
	int64_t totals[2] = { 0 };

	for (size_t i = 0; i < count; i++) {
		values_of(folded, entries[i].stack)[entries[i].event] = entries[i].count;
		totals[entries[i].event] += entries[i].count;
		has_line[entries[i].stack] = true;
	}
	scale_base(folded, totals);
}

static int compare_keys(const void *a, const void *b, void *context)
{
	char *const *keys = context;

	return strcmp(keys[*(const uint32_t *)a], keys[*(const uint32_t *)b]);
}

/* Fills in the keys, and returns their indexes in sorted order. */
static uint32_t *sort_keys(struct folded *folded, size_t count)
{
	const struct frames *frames = profile_frames(folded->flat);
	uint32_t *order = xcalloc(count, sizeof(*order));

	for (uint32_t key = 0; key < count; key++) {
		const char *name = frames_string(frames, frames_get(frames, key / 2).name);

		folded->keys[key] = xasprintf("%s%s", name, key % 2 ? ";" : "");
		order[key] = key;
	}
	qsort_r(order, count, sizeof(*order), compare_keys, folded->keys);
	return order;
}

/* Sorts all sibling lists in linear time: items are chained by key, then dealt to their parents. */
static void link_items(struct folded *folded, const bool *has_line, size_t key_count)
{
	cleanup(freep) uint32_t *order = sort_keys(folded, key_count);
	cleanup(freep) uint32_t *by_key = xcalloc(key_count, sizeof(*by_key));
	size_t count = profile_stack_count(folded->flat);
	cleanup(freep) bool *has_callees = xcalloc(count + 1, sizeof(bool));

	for (stack_id stack = count; stack > 0; stack--) {
		struct stack_node node = profile_stack(folded->flat, stack);

		for (int callees = 0; callees < 2; callees++) {
			if (!(callees ? has_callees : has_line)[stack])
				continue;
			folded->next_item[ITEM(stack, callees)] = by_key[ITEM(node.frame, callees)];
			by_key[ITEM(node.frame, callees)] = ITEM(stack, callees);
			has_callees[node.parent] = true;
		}
	}
	while (key_count--) {
		for (uint32_t item = by_key[order[key_count]], next; item; item = next) {
			stack_id parent = profile_stack(folded->flat, item / 2).parent;

			next = folded->next_item[item];
			folded->next_item[item] = folded->first_item[parent];
			folded->first_item[parent] = item;
		}
	}
}

static void print_values(const struct folded *folded, stack_id stack, FILE *out)
{
	const int64_t *values = values_of(folded, stack);

	if (folded->columns > COLUMN_BASE)
		fprintf(out, " %" PRId64, values[COLUMN_BASE]);
	fprintf(out, " %" PRId64 "\n", values[COLUMN_VALUE]);
}

static void print_lines(const struct folded *folded, FILE *out)
{
	struct position {
		uint32_t item;
		size_t line_length;
	};
	VEC(struct position) pending = { 0 };
	VEC(char) line = { 0 };

	vec_push(&pending, { folded->first_item[0], 0 });
	while (pending.count && !ferror(out)) {
		struct position at = pending.items[--pending.count];
		if (!at.item)
			continue;

		stack_id stack = at.item / 2;
		const char *key =
			folded->keys[ITEM(profile_stack(folded->flat, stack).frame, at.item % 2)];

		line.count = at.line_length;
		vec_append(&line, key, strlen(key));
		vec_push(&pending, { folded->next_item[at.item], at.line_length });
		if (at.item % 2) {
			vec_push(&pending, { folded->first_item[stack], line.count });
		} else {
			fwrite(line.items, 1, line.count, out);
			print_values(folded, stack, out);
		}
	}
	vec_free(&pending);
	vec_free(&line);
}

int folded_write(FILE *out, const struct output_request *request, struct error *err)
{
	cleanup(profile_freep) struct profile *flat = profile_new();
	cleanup(reconciled_free) struct reconciled both = { .profile = request->profile };

	(void)err;
	if (request->base)
		both = reconcile(request->profile, request->base, request->options);
	profile_flatten(flat, COLUMN_VALUE, both.profile, request->options, escape_name);
	if (request->base)
		profile_flatten(flat, COLUMN_BASE, both.base, request->options, escape_name);

	size_t nodes = profile_stack_count(flat) + 1, columns = request->base ? 2 : 1;
	size_t key_count = ITEM(frames_count(profile_frames(flat)) + 1, 0);
	cleanup(freep) bool *has_line = xcalloc(nodes, sizeof(bool));
	struct folded folded = {
		.flat = flat,
		.columns = columns,
		.values = xcalloc(nodes * columns, sizeof(int64_t)),
		.keys = xcalloc(key_count, sizeof(char *)),
		.first_item = xcalloc(nodes, sizeof(uint32_t)),
		.next_item = xcalloc(ITEM(nodes, 0), sizeof(uint32_t)),
	};

	collect_values(&folded, has_line);
	link_items(&folded, has_line, key_count);
	print_lines(&folded, out);
	for (size_t key = 0; key < key_count; key++)
		free(folded.keys[key]);
	free(folded.keys);
	free(folded.values);
	free(folded.first_item);
	free(folded.next_item);
	return 0;
}
