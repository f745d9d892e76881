#include "format/page/data.h"

#include "base/clock.h"
#include "base/table.h"
#include "format/page/history.h"
#include "profile/roles.h"

#define DATA_VERSION 3

struct page_frame {
	uint32_t method;
	uint32_t kind;
	uint32_t role;
	uint32_t file;
	uint32_t line;
};

struct page_node {
	uint32_t depth;
	uint32_t frame;
};

struct page_entry {
	uint32_t node;
	uint32_t labels;
	uint32_t event;
	uint32_t bucket;
	uint64_t value;
	uint64_t count;
};

/* A base's frames, nodes and label sets follow the profile's own, under the same root. */
struct page {
	const struct flame *flame;
	const struct profile *recorded;
	VEC(struct page_frame) frames;
	VEC(struct page_node) nodes; /* in preorder */
	VEC(struct page_entry) entries[FLAME_SIDES];
	json_t *files;
	struct table file_indexes; /* by id among the flame's strings */
	json_t *label_sets;
	json_t *history; /* NULL if there is none */
	page_numbers history_numbers;
};

/* Where the code is: its source file, or else its library, or the candidates if it is unresolved.
 */
static uint32_t add_file(struct page *page, const struct frames *frames, const struct frame *frame)
{
	const char *name = frames_string(frames, frame->flags & FRAME_UNRESOLVED ? frame->signature
										 : frame->file);

	if (!*name && frame->binary)
		name = basename(frames_string(frames, frames_binary(frames, frame->binary).path));
	if (!*name)
		return 0;

	struct table_slot *slot =
		table_insert(&page->file_indexes, frames_intern_string(page->flame->strings, name));

	if (!slot->value) {
		slot->value = json_array_size(page->files);
		json_array_append_new(page->files, json_string(name));
	}
	return slot->value;
}

static uint32_t add_frame(struct page *page, enum flame_side side, frame_id id)
{
	const struct frames *frames = profile_frames(page->flame->sides[side]);
	struct frame frame = frames_get(frames, id);

	vec_push(&page->frames,
		 { page->flame->methods[side][id], flame_kind(frame), frame_role(frames, id),
		   add_file(page, frames, &frame), frame.line });
	return page->frames.count - 1;
}

/* Adds the side's stacks and their frames, and returns the node of each stack. */
static uint32_t *add_nodes(struct page *page, enum flame_side side)
{
	const struct profile *profile = page->flame->sides[side];
	size_t count = profile_stack_count(profile);
	cleanup(freep) uint32_t *frames =
		xcalloc(frames_count(profile_frames(profile)) + 1, sizeof(*frames));
	/* A stack's number of descendants, until it is placed; then the node of its next child. */
	cleanup(freep) uint32_t *room = xcalloc(count + 1, sizeof(*room));
	uint32_t *nodes = xcalloc(count + 1, sizeof(*nodes));

	for (stack_id stack = count; stack > 0; stack--)
		room[profile_stack(profile, stack).parent] += room[stack] + 1;
	room[0] = page->nodes.count;
	vec_reserve(&page->nodes, page->nodes.count + count);
	page->nodes.count += count;

	for (stack_id stack = 1; stack <= count; stack++) {
		struct stack_node at = profile_stack(profile, stack);

		nodes[stack] = room[at.parent];
		room[at.parent] += room[stack] + 1;
		room[stack] = nodes[stack] + 1;
		if (!frames[at.frame])
			frames[at.frame] = add_frame(page, side, at.frame);
		page->nodes.items[nodes[stack]] =
			(struct page_node){ page->nodes.items[nodes[at.parent]].depth + 1,
					    frames[at.frame] };
	}
	return nodes;
}

static uint32_t add_label_set(struct page *page, const struct profile *profile, labels_id id)
{
	const struct frames *frames = profile_frames(profile);
	json_t *set = json_array();
	size_t count;
	const struct label *labels = profile_labels(profile, id, &count);

	for (size_t i = 0; i < count; i++)
		json_array_append_new(set, json_pack("[ss]", frames_string(frames, labels[i].key),
						     frames_string(frames, labels[i].value)));
	json_array_append_new(page->label_sets, set);
	return json_array_size(page->label_sets);
}

/* For each node, where the side's entries of it start when they are in the order of the nodes. */
static uint32_t *place_entries(const struct page *page, enum flame_side side, const uint32_t *nodes)
{
	uint32_t *starts = xcalloc(page->nodes.count + 1, sizeof(*starts));
	size_t count;
	const struct profile_entry *entries = profile_entries(page->flame->sides[side], &count);

	for (size_t i = 0; i < count; i++) {
		if (flame_event_of(page->flame, side, &entries[i]) >= 0)
			starts[nodes[entries[i].stack] + 1]++;
	}
	for (size_t node = 0; node < page->nodes.count; node++)
		starts[node + 1] += starts[node];
	return starts;
}

static void add_history(struct page *page, const uint32_t *nodes, uint32_t *sets)
{
	const struct history *history = page_history(page->flame);

	if (!history)
		return;
	vec_for_each(moment, &history->moments) {
		if (!sets[moment->labels])
			sets[moment->labels] = add_label_set(page, page->flame->sides[FLAME_AFTER],
							     moment->labels);
	}
	page->history =
		page_history_encode(page->flame, page->recorded,
				    &(struct page_places){ nodes, sets }, &page->history_numbers);
}

static void add_side(struct page *page, enum flame_side side)
{
	const struct profile *profile = page->flame->sides[side];
	cleanup(freep) uint32_t *nodes = add_nodes(page, side);
	cleanup(freep) uint32_t *starts = place_entries(page, side, nodes);
	/* One more than the index of each label set that has been added. */
	cleanup(freep) uint32_t *sets = xcalloc(profile_labels_count(profile) + 1, sizeof(*sets));
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	page->entries[side].count = starts[page->nodes.count];
	vec_reserve(&page->entries[side], page->entries[side].count);
	for (size_t i = 0; i < count; i++) {
		const struct profile_entry *entry = &entries[i];
		int event = flame_event_of(page->flame, side, entry);

		if (event < 0)
			continue;
		if (!sets[entry->labels])
			sets[entry->labels] = add_label_set(page, profile, entry->labels);
		page->entries[side].items[starts[nodes[entry->stack]]++] = (struct page_entry){
			nodes[entry->stack], sets[entry->labels] - 1,	    event,
			entry->bucket,	     profile_value(profile, entry), MAX(entry->count, 0)
		};
	}
	if (side == FLAME_AFTER)
		add_history(page, nodes, sets);
}

static void put_frames(page_numbers *numbers, const struct page *page)
{
	put_number(numbers, page->frames.count);
	put_column(numbers, &page->frames, method);
	put_column(numbers, &page->frames, kind);
	put_column(numbers, &page->frames, role);
	put_column(numbers, &page->frames, file);
	put_column(numbers, &page->frames, line);
}

static void put_nodes(page_numbers *numbers, const struct page *page)
{
	put_number(numbers, page->nodes.count);
	put_number(numbers, 0);
	for (size_t i = 1; i < page->nodes.count; i++)
		put_number(numbers,
			   page->nodes.items[i - 1].depth + 1 - page->nodes.items[i].depth);
	put_column(numbers, &page->nodes, frame);
}

static void put_entries(page_numbers *numbers, const struct page *page, enum flame_side side)
{
	const struct page_entry *entries = page->entries[side].items;

	put_number(numbers, page->entries[side].count);
	for (size_t i = 0; i < page->entries[side].count; i++)
		put_number(numbers, entries[i].node - (i ? entries[i - 1].node : 0));
	put_column(numbers, &page->entries[side], labels);
	put_column(numbers, &page->entries[side], event);
	put_column(numbers, &page->entries[side], bucket);
	put_column(numbers, &page->entries[side], value);
	put_column(numbers, &page->entries[side], count);
}

static json_t *clean_string(const struct flame *flame, const char *text)
{
	return json_string(
		frames_string(flame->strings, frames_intern_string(flame->strings, text)));
}

static json_t *describe_events(const struct flame *flame)
{
	const struct profile *profile = flame->sides[FLAME_AFTER];
	json_t *events = json_array();

	for (event_id id = 0; id < profile_event_count(profile); id++) {
		const struct profile_event *event = profile_event(profile, id);

		json_array_append_new(
			events, json_pack("{so so}", "name", clean_string(flame, event->name),
					  "unit", clean_string(flame, profile_value_unit(event))));
	}
	return events;
}

/* For each event of the page, the nanoseconds that one of the side's values stands for, or 0. */
static json_t *describe_periods(const struct flame *flame, enum flame_side side)
{
	const struct profile *profile = flame->sides[side];
	json_t *periods = json_array();

	for (event_id id = 0; id < profile_event_count(flame->sides[FLAME_AFTER]); id++)
		json_array_append_new(periods, json_real(0));
	for (event_id id = 0; id < profile_event_count(profile); id++) {
		const struct profile_event *event = profile_event(profile, id);
		const struct profile_entry any = { .event = id, .count = 1, .weight = 1 };
		int shown_as = flame_event_of(flame, side, &any);

		if (shown_as >= 0 && !event->shows_weight &&
		    strcmp(event->unit, "nanoseconds") == 0)
			json_array_set_new(periods, shown_as, json_real((double)event->period));
	}
	return periods;
}

static json_t *describe_run(const struct flame *flame, enum flame_side side)
{
	const struct profile *profile = flame->sides[side];
	const struct frames *frames = profile_frames(profile);
	const struct profile_info *info = profile_info(profile);
	json_t *quality = json_pack("{sf sf sf sf}", "lost", (double)info->lost, "approximate",
				    (double)info->approximate, "compiled", (double)info->compiled,
				    "exact", (double)info->exact);

	return json_pack("{ss ss sf sf sf so so}", "target", frames_string(frames, info->target),
			 "jvm", frames_string(frames, info->jvm), "start",
			 (double)info->start_unix_ns / NS_PER_SECOND, "duration",
			 (double)info->duration_ns / NS_PER_SECOND, "bucket",
			 (double)profile_bucket_ns(profile) / NS_PER_SECOND, "periods",
			 describe_periods(flame, side), "quality", quality);
}

/* Returns the JSON of the block "description". Takes over the page's files, label sets and history.
 */
static char *describe(struct page *page, json_t *annotations, json_t *findings)
{
	const struct flame *flame = page->flame;
	cleanup(json_decrefp) json_t *description = describe_run(flame, FLAME_AFTER);
	json_t *names = json_array();

	for (size_t i = 0; i < flame->names.count; i++)
		json_array_append_new(names, json_string(flame->names.items[i]));
	json_object_set_new(description, "version", json_integer(DATA_VERSION));
	json_object_set_new(description, "title", json_string(flame->title));
	json_object_set_new(description, "diff", json_boolean(flame->side_count > 1));
	if (flame->side_count > 1)
		json_object_set_new(description, "base", describe_run(flame, FLAME_BEFORE));
	json_object_set_new(description, "events", describe_events(flame));
	json_object_set_new(description, "firstEvent", json_integer(flame->event));
	json_object_set_new(description, "names", names);
	json_object_set_new(description, "files", take(page->files));
	json_object_set_new(description, "labelSets", take(page->label_sets));
	if (page->history)
		json_object_set_new(description, "historyFacts", take(page->history));
	json_object_set(description, "annotations", annotations);
	json_object_set(description, "findings", findings);
	return json_dumps(description, JSON_COMPACT);
}

struct page_data page_data_encode(const struct flame *flame, const struct profile *recorded,
				  json_t *annotations, json_t *findings)
{
	struct page page = { flame, recorded, .files = json_pack("[s]", ""),
			     .label_sets = json_array() };
	struct page_data data = { 0 };

	vec_push(&page.frames, { 0 });
	vec_push(&page.nodes, { 0 });
	for (size_t side = 0; side < flame->side_count; side++)
		add_side(&page, side);

	data.description = describe(&page, annotations, findings);
	data.history = page.history_numbers;
	put_frames(&data.numbers, &page);
	put_nodes(&data.numbers, &page);
	for (size_t side = 0; side < FLAME_SIDES; side++) {
		put_entries(&data.numbers, &page, side);
		vec_free(&page.entries[side]);
	}
	vec_free(&page.frames);
	vec_free(&page.nodes);
	table_clear(&page.file_indexes, NULL);
	return data;
}

void page_data_free(struct page_data *data)
{
	free(data->description);
	vec_free(&data->numbers);
	vec_free(&data->history);
}
