#include "profile/profile.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "profile/history.h"
#include "profile/machine_code.h"

#define ENTRY_SHAPE                                           \
	((struct record_shape){ sizeof(struct profile_entry), \
				offsetof(struct profile_entry, count) })

/* Doubles to whole seconds. */
#define FIRST_BUCKET_NS (125 * NS_PER_MS)

struct profile {
	struct frames *frames;
	struct profile_info *info;
	VEC(struct profile_event) events;
	VEC(struct profile_sums) sums; /* of each event */
	struct stack_tree stacks;
	struct blob_set label_sets;
	struct record_set entries;
	uint64_t bucket_ns;
	uint64_t first_open_bucket; /* every sealed entry lies before it */
	bool is_out_of_order; /* an entry came for a bucket that had been closed */
	struct machine_code *code;
	size_t code_memory;
	struct history *history;
};

struct profile *profile_new(void)
{
	struct profile *profile = xnew(struct profile);

	profile->frames = frames_new();
	profile->info = xnew(struct profile_info);
	profile->bucket_ns = FIRST_BUCKET_NS;
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	stack_tree_clear(&profile->stacks);
	record_set_clear(&profile->entries);
	blob_set_clear(&profile->label_sets);
	machine_code_free(profile->code);
	history_free(profile->history);
	frames_free(profile->frames);
	vec_free(&profile->events);
	vec_free(&profile->sums);
	free(profile->info);
	free(profile);
}

struct frames *profile_frames(const struct profile *profile)
{
	return profile->frames;
}

struct profile_info *profile_info(const struct profile *profile)
{
	return profile->info;
}

struct machine_code *profile_code(const struct profile *profile)
{
	return profile->code;
}

void profile_set_code(struct profile *profile, struct machine_code *code)
{
	if (code != profile->code)
		machine_code_free(profile->code);
	profile->code = code;
	profile->code_memory = machine_code_memory(code);
}

struct history *profile_history(const struct profile *profile)
{
	return profile->history;
}

struct history *profile_need_history(struct profile *profile)
{
	return profile->history ?: (profile->history = history_new());
}

void profile_drop_history(struct profile *profile)
{
	history_free(take(profile->history));
}

size_t profile_memory(const struct profile *profile)
{
	return frames_memory(profile->frames) + stack_tree_memory(&profile->stacks) +
	       blob_set_memory(&profile->label_sets) + record_set_memory(&profile->entries) +
	       profile->code_memory + history_memory(profile->history);
}

static const char *keep_text(struct profile *profile, const char *text)
{
	return frames_string(profile->frames, frames_intern_string(profile->frames, text));
}

event_id profile_add_event(struct profile *profile, const struct profile_event *event)
{
	struct profile_event copy = *event;

	copy.name = keep_text(profile, event->name);
	copy.unit = keep_text(profile, event->unit);
	vec_for_each(known, &profile->events) {
		if (strcmp(known->name, copy.name) != 0 || strcmp(known->unit, copy.unit) != 0)
			continue;
		if (known->period != copy.period)
			known->period = 0;
		return known - profile->events.items;
	}
	vec_push(&profile->events, copy);
	return profile->events.count - 1;
}

size_t profile_event_count(const struct profile *profile)
{
	return profile->events.count;
}

const struct profile_event *profile_event(const struct profile *profile, event_id event)
{
	return &profile->events.items[event];
}

int profile_find_event(const struct profile *profile, const char *name)
{
	for (size_t i = 0; i < profile->events.count; i++) {
		if (strcmp(profile->events.items[i].name, name) == 0)
			return i;
	}
	return -1;
}

stack_id profile_extend_stack(struct profile *profile, stack_id parent, frame_id frame)
{
	return stack_tree_extend(&profile->stacks, parent, frame);
}

void profile_adopt_stacks(struct profile *profile, struct stack_node *nodes, size_t count)
{
	profile->stacks.nodes.items = nodes;
	profile->stacks.nodes.count = profile->stacks.nodes.capacity = count;
}

struct stack_tree *profile_stack_tree(const struct profile *profile)
{
	return (struct stack_tree *)&profile->stacks;
}

size_t profile_stack_count(const struct profile *profile)
{
	return profile->stacks.nodes.count;
}

struct stack_node profile_stack(const struct profile *profile, stack_id stack)
{
	return stack_tree_node(&profile->stacks, stack);
}

struct label text_label(struct frames *frames, const char *key, const char *value)
{
	return (struct label){ frames_intern_string(frames, key),
			       frames_intern_string(frames, value) };
}

struct label number_label(struct frames *frames, const char *key, uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	return text_label(frames, key, text);
}

bool label_is_of_thread(const char *key)
{
	static const char *const keys[] = { LABEL_TID,	     LABEL_VTID,     LABEL_THREAD,
					    LABEL_STATE,     LABEL_PINNED,   LABEL_HOLDER,
					    LABEL_SAFEPOINT, LABEL_ENDPOINT, LABEL_TRACE_ID,
					    LABEL_SPAN_ID };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (strcmp(key, keys[i]) == 0)
			return true;
	}
	return false;
}

static int compare_labels(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct label));
}

labels_id profile_intern_labels(struct profile *profile, const struct label *labels, size_t count)
{
	if (!count)
		return 0;

	cleanup(freep) struct label *sorted = xmemdup(labels, count * sizeof(*labels));

	qsort(sorted, count, sizeof(*sorted), compare_labels);
	return blob_set_intern(&profile->label_sets, sorted, count * sizeof(*sorted));
}

labels_id profile_extend_labels(struct profile *profile, labels_id labels, const struct label *more,
				size_t count)
{
	size_t known;
	const struct label *set = profile_labels(profile, labels, &known);
	VEC(struct label) all = { 0 };

	vec_append(&all, set, known);
	vec_append(&all, more, count);
	labels = profile_intern_labels(profile, all.items, all.count);
	vec_free(&all);
	return labels;
}

size_t profile_labels_count(const struct profile *profile)
{
	return profile->label_sets.blobs.count;
}

const struct label *profile_labels(const struct profile *profile, labels_id labels, size_t *count)
{
	*count = labels ? blob_set_size(&profile->label_sets, labels) / sizeof(struct label) : 0;
	return labels ? blob_set_get(&profile->label_sets, labels) : NULL;
}

const char *profile_label(const struct profile *profile, labels_id labels, const char *key)
{
	size_t count;
	const struct label *set = profile_labels(profile, labels, &count);

	for (size_t i = 0; i < count; i++) {
		if (strcmp(frames_string(profile->frames, set[i].key), key) == 0)
			return frames_string(profile->frames, set[i].value);
	}
	return NULL;
}

static void add_entry(struct profile *profile, const struct profile_entry *added)
{
	if (added->bucket < profile->first_open_bucket) {
		record_set_seal(&profile->entries, 0);
		profile->first_open_bucket = 0;
		profile->is_out_of_order = true;
	}

	uint32_t id = record_set_intern(&profile->entries, ENTRY_SHAPE, added);
	struct profile_entry *entry = record_set_get(&profile->entries, ENTRY_SHAPE, id);

	entry->count += added->count;
	entry->weight += added->weight;
}

static void rebucket(struct profile *profile, uint64_t bucket_ns, uint64_t shift_ns)
{
	struct record_set old = profile->entries;

	profile->entries = (struct record_set){ 0 };
	profile->first_open_bucket = 0;
	for (uint32_t id = 1; id <= old.count; id++) {
		struct profile_entry *entry = record_set_get(&old, ENTRY_SHAPE, id);

		entry->bucket = (entry->bucket * profile->bucket_ns + shift_ns) / bucket_ns;
		add_entry(profile, entry);
	}
	profile->bucket_ns = bucket_ns;
	record_set_clear(&old);
}

static uint64_t width_to_reach(uint64_t bucket_ns, uint64_t offset_ns)
{
	while (offset_ns / bucket_ns >= PROFILE_MAX_BUCKETS)
		bucket_ns *= 2;
	return bucket_ns;
}

uint64_t profile_bucket_ns(const struct profile *profile)
{
	return profile->bucket_ns;
}

uint64_t profile_half_bucket_ns(const struct profile *profile)
{
	return MIN(profile->bucket_ns, profile->info->duration_ns) / 2;
}

void profile_widen_buckets(struct profile *profile, uint64_t bucket_ns)
{
	uint64_t width = profile->bucket_ns;

	while (width < MIN(bucket_ns, UINT64_MAX / PROFILE_MAX_BUCKETS))
		width *= 2;
	if (width != profile->bucket_ns)
		rebucket(profile, width, 0);
}

void profile_start_earlier(struct profile *profile, uint64_t earlier_ns)
{
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);
	uint64_t last_ns = 0, shift_ns = earlier_ns + profile_half_bucket_ns(profile);

	for (size_t i = 0; i < count; i++)
		last_ns = MAX(last_ns, entries[i].bucket * profile->bucket_ns);
	rebucket(profile, width_to_reach(profile->bucket_ns, last_ns + shift_ns), shift_ns);
	if (profile->history)
		history_shift(profile->history, (int64_t)earlier_ns);
	profile->info->start_unix_ns -= earlier_ns;
	profile->info->duration_ns += earlier_ns;
}

void profile_close_before(struct profile *profile, uint64_t offset_ns)
{
	uint64_t bucket = offset_ns / profile->bucket_ns;
	size_t count, sealed = profile->entries.sealed;
	const struct profile_entry *entries = profile_entries(profile, &count);

	if (profile->is_out_of_order || bucket <= profile->first_open_bucket)
		return;
	while (sealed < count && entries[sealed].bucket < bucket)
		sealed++;
	/* The others are indexed again, which must not cost more than it saves. */
	if (sealed - profile->entries.sealed <= count - sealed)
		return;
	record_set_seal(&profile->entries, sealed);
	profile->first_open_bucket = bucket;
}

static void add_to_sums(struct profile *profile, event_id event, int64_t count, int64_t weight)
{
	while (profile->sums.count <= event)
		vec_push(&profile->sums, { 0 });
	profile->sums.items[event].count += count;
	profile->sums.items[event].weight += weight;
}

void profile_append(struct profile *profile, const struct profile_entry *entry)
{
	add_to_sums(profile, entry->event, entry->count, entry->weight);
	vec_append(&profile->entries.bytes, entry, sizeof(*entry));
	profile->entries.sealed = ++profile->entries.count;
}

void profile_add(struct profile *profile, stack_id stack, labels_id labels, event_id event,
		 uint64_t offset_ns, int64_t count, int64_t weight)
{
	uint64_t width = width_to_reach(profile->bucket_ns, offset_ns);

	if (width != profile->bucket_ns)
		rebucket(profile, width, 0);
	add_to_sums(profile, event, count, weight);
	add_entry(profile, &(struct profile_entry){ stack, labels, event, offset_ns / width, count,
						    weight });
}

struct profile_sums profile_portion(const struct profile *profile,
				    const struct profile_entry *entry, uint64_t elapsed_ns,
				    uint64_t duration_ns)
{
	if (elapsed_ns >= duration_ns)
		return (struct profile_sums){ entry->count, entry->weight };

	uint64_t period = profile_event(profile, entry->event)->period;
	int64_t count = portion_of(entry->count, elapsed_ns, duration_ns);

	return (struct profile_sums){
		count, period ? (int64_t)MIN((__int128_t)count * period, entry->weight)
			      : portion_of(entry->weight, elapsed_ns, duration_ns)
	};
}

void profile_add_over(struct profile *profile, const struct profile_entry *entry, int64_t offset_ns,
		      uint64_t duration_ns)
{
	int64_t time = offset_ns, end = time + (int64_t)duration_ns;
	struct profile_sums added = { 0 };

	do {
		uint64_t offset = MAX(time, 0), width = profile->bucket_ns;

		time = duration_ns ? (int64_t)((offset / width + 1) * width) : end;

		const struct profile_sums by_then =
			profile_portion(profile, entry, time - offset_ns, duration_ns);

		if (by_then.count > added.count || by_then.weight > added.weight)
			profile_add(profile, entry->stack, entry->labels, entry->event, offset,
				    by_then.count - added.count, by_then.weight - added.weight);
		added = by_then;
	} while (time < end);
}

void profile_batch_flush(struct profile_batch *batch)
{
	struct profile *profile = batch->profile;

	for (size_t i = 0; i < batch->count; i++)
		batch->entries[i].bucket = batch->offsets_ns[i] / profile->bucket_ns;
	record_set_prefetch(&profile->entries, ENTRY_SHAPE, batch->entries, batch->count);
	for (size_t i = 0; i < batch->count; i++) {
		const struct profile_entry *entry = &batch->entries[i];

		profile_add(profile, entry->stack, entry->labels, entry->event,
			    batch->offsets_ns[i], entry->count, entry->weight);
	}
	batch->count = 0;
}

const struct profile_entry *profile_entries(const struct profile *profile, size_t *count)
{
	*count = profile->entries.count;
	return (const struct profile_entry *)profile->entries.bytes.items;
}

int64_t profile_value(const struct profile *profile, const struct profile_entry *entry)
{
	return profile->events.items[entry->event].shows_weight ? entry->weight : entry->count;
}

struct profile_sums profile_sums(const struct profile *profile, event_id event)
{
	return event < profile->sums.count ? profile->sums.items[event]
					   : (struct profile_sums){ 0 };
}

int64_t profile_total(const struct profile *profile, event_id event)
{
	struct profile_sums sums = profile_sums(profile, event);

	return event < profile->events.count && profile->events.items[event].shows_weight
		       ? sums.weight
		       : sums.count;
}

const char *profile_value_unit(const struct profile_event *event)
{
	return event->shows_weight ? event->unit : "samples";
}
