#include "profile/aggregate.h"

#include "profile/endpoints.h"
#include "profile/stack_builder.h"
#include "profile/virtual_names.h"

#define THREAD_LABELS 6

/* What a thread's last observation had. The next one mostly has the same. */
struct known_thread {
	bool is_used; /* first, for forget_unused() */
	char *name;
	labels_id labels[ACTIVITY_COUNT]; /* 0: not interned yet */
	struct stack_builder path;
};

typedef VEC(uint32_t) id_map; /* 0: not met yet */

/* From the ids of one table of frames to those of the profile. */
struct translation {
	bool is_used; /* likewise */
	id_map frames, strings, binaries;
	struct table threads; /* by thread_key() */
};

struct aggregate {
	struct sink sink;
	struct profile *profile;
	struct ledger ledger; /* of @profile */
	struct endpoints endpoints;
	struct table translations; /* by frames_serial() */
	struct virtual_names virtual_names;
	frame_id activity_frames[ACTIVITY_COUNT];
};

static const char *const activity_names[ACTIVITY_COUNT] = {
	[ACTIVITY_RUNNING] = "running",
	[ACTIVITY_SLEEPING] = "sleeping",
	[ACTIVITY_THROTTLED] = "throttled",
	[ACTIVITY_RUNNABLE] = "runnable",
};

static void free_thread(void *pointer)
{
	struct known_thread *thread = pointer;

	stack_builder_free(&thread->path);
	free(thread->name);
	free(thread);
}

static void free_translation(void *pointer)
{
	struct translation *translation = pointer;

	vec_free(&translation->frames);
	vec_free(&translation->strings);
	vec_free(&translation->binaries);
	table_clear(&translation->threads, free_thread);
	free(translation);
}

static void cover(id_map *map, size_t greatest_id)
{
	if (greatest_id < map->count)
		return;
	vec_reserve(map, greatest_id + 1);
	memset(map->items + map->count, 0, (map->capacity - map->count) * sizeof(*map->items));
	map->count = map->capacity;
}

static struct translation *translation_of(struct aggregate *aggregate, const struct frames *table)
{
	struct table_slot *slot = table_insert(&aggregate->translations, frames_serial(table));
	struct translation *translation =
		slot->pointer ?: (slot->pointer = xnew(struct translation));

	cover(&translation->frames, frames_count(table));
	translation->is_used = true;
	return translation;
}

static void translate_string(struct frames *into, struct translation *translation,
			     const struct frames *table, string_id *id)
{
	string_id *known = &translation->strings.items[*id];

	if (*id)
		*id = *known ?: (*known = frames_import_string(into, table, *id));
}

/* A method has a frame for each of its bytecodes, and hashing its names again would cost most. */
static frame_id import_frame(struct aggregate *aggregate, struct translation *translation,
			     const struct frames *table, frame_id id)
{
	struct frames *into = profile_frames(aggregate->profile);
	struct frame frame = frames_get(table, id);

	cover(&translation->strings, frames_string_count(table));
	translate_string(into, translation, table, &frame.class_name);
	translate_string(into, translation, table, &frame.name);
	translate_string(into, translation, table, &frame.signature);
	translate_string(into, translation, table, &frame.file);
	if (frame.binary) {
		cover(&translation->binaries, frame.binary);
		binary_id *known = &translation->binaries.items[frame.binary];

		frame.binary = *known ?: (*known = frames_import_binary(into, table, frame.binary));
	}
	frame.bci_plus_1 = 0;
	frame.tier = TIER_UNKNOWN;
	return frames_intern(into, &frame);
}

static frame_id translate(struct aggregate *aggregate, struct translation *translation,
			  const struct frames *table, frame_id id)
{
	frame_id *known = &translation->frames.items[id];

	return *known ?: (*known = import_frame(aggregate, translation, table, id));
}

static uint64_t thread_key(const struct observed_thread *thread)
{
	return thread->virtual_id ? (uint64_t)thread->virtual_id << 1 : thread->tid * 2ULL + 1;
}

static bool is_a_thread(const struct observed_thread *thread)
{
	return thread->tid || thread->virtual_id;
}

static struct known_thread *thread_of(struct translation *translation,
				      const struct observed_thread *observed)
{
	struct table_slot *slot = table_insert(&translation->threads, thread_key(observed));
	struct known_thread *thread = slot->pointer ?: (slot->pointer = xnew(struct known_thread));

	if (is_a_thread(observed) && (!thread->name || strcmp(thread->name, observed->name) != 0)) {
		free(thread->name);
		thread->name = xstrdup(observed->name);
		memset(thread->labels, 0, sizeof(thread->labels));
	}
	thread->is_used = true;
	return thread;
}

static labels_id intern_labels(struct aggregate *aggregate, const struct observation *observation)
{
	const struct observed_process *process = &observation->process;
	const struct observed_thread *thread = &observation->thread;
	struct frames *frames = profile_frames(aggregate->profile);
	struct label labels[OBSERVATION_MAX_LABELS + THREAD_LABELS];
	size_t count = MIN(process->label_count, OBSERVATION_MAX_LABELS);

	for (size_t i = 0; i < count; i++) {
		labels[i].key =
			frames_import_string(frames, process->frames, process->labels[i].key);
		labels[i].value =
			frames_import_string(frames, process->frames, process->labels[i].value);
	}
	if (thread->virtual_id > 0)
		labels[count++] = number_label(frames, LABEL_VTID, thread->virtual_id);
	else if (thread->tid)
		labels[count++] = number_label(frames, LABEL_TID, thread->tid);
	/* Most virtual threads have no name. */
	if (is_a_thread(thread) && (*thread->name || !thread->virtual_id))
		labels[count++] = text_label(frames, LABEL_THREAD, thread->name);
	if (observation->stack.pin.reason)
		labels[count++] = text_label(frames, LABEL_PINNED, observation->stack.pin.reason);
	if (observation->activity != ACTIVITY_NONE)
		labels[count++] =
			text_label(frames, LABEL_STATE, activity_names[observation->activity]);
	if (observation->holder)
		labels[count++] = text_label(frames, LABEL_HOLDER, observation->holder);
	if (observation->delays_safepoint)
		labels[count++] = text_label(frames, LABEL_SAFEPOINT, "awaited");
	return profile_intern_labels(aggregate->profile, labels, count);
}

static labels_id labels_of(struct aggregate *aggregate, struct known_thread *thread,
			   const struct observation *observation)
{
	labels_id *known = &thread->labels[observation->activity];

	if (observation->holder || observation->stack.pin.reason || observation->delays_safepoint)
		return intern_labels(aggregate, observation);
	/* Processes that have ended may share one table, and have no thread to tell them apart. */
	if (!*known || !is_a_thread(&observation->thread))
		*known = intern_labels(aggregate, observation);
	return *known;
}

/* Formats that have no labels show what a wait was for by this leaf. */
static frame_id activity_frame(struct aggregate *aggregate, enum activity activity)
{
	struct frames *frames = profile_frames(aggregate->profile);
	frame_id *known = &aggregate->activity_frames[activity];

	if (!*known) {
		cleanup(freep) char *name = xasprintf("[%s]", activity_names[activity]);

		*known = frames_intern_named(frames, name);
	}
	return *known;
}

static void push_frames(struct aggregate *aggregate, struct stack_builder *path,
			struct translation *translation, const struct frames *table,
			struct frame_span span)
{
	for (size_t i = span.count; i--;)
		stack_builder_push(path, aggregate->profile,
				   translate(aggregate, translation, table, span.items[i]));
}

/* The mark stands on the frame that pins, unless that would part a method from its lock's class. */
static void push_pinned_frames(struct aggregate *aggregate, struct stack_builder *path,
			       struct translation *translation, const struct frames *table,
			       const struct observed_stack *stack)
{
	struct frames *frames = profile_frames(aggregate->profile);
	size_t depth = MIN(stack->pin.depth, stack->user.count), above = stack->user.count - depth;
	cleanup(freep) char *name = xasprintf("[pinned: %s]", stack->pin.reason);

	push_frames(aggregate, path, translation, table,
		    (struct frame_span){ stack->user.items + above, depth });
	if (above || !stack->class_frame)
		stack_builder_push(path, aggregate->profile, frames_intern_named(frames, name));
	push_frames(aggregate, path, translation, table,
		    (struct frame_span){ stack->user.items, above });
}

static stack_id stack_of(struct aggregate *aggregate, struct translation *translation,
			 struct stack_builder *path, const struct observation *observation)
{
	const struct observed_stack *stack = &observation->stack;
	const struct frames *table = observation->process.frames;

	if (stack->pin.reason)
		push_pinned_frames(aggregate, path, translation, table, stack);
	else
		push_frames(aggregate, path, translation, table, stack->user);
	if (stack->kernel.count)
		push_frames(aggregate, path, translation_of(aggregate, stack->kernel_table),
			    stack->kernel_table, stack->kernel);
	if (stack->class_frame)
		stack_builder_push(path, aggregate->profile,
				   translate(aggregate, translation, table, stack->class_frame));
	if (observation->activity > ACTIVITY_RUNNING)
		stack_builder_push(path, aggregate->profile,
				   activity_frame(aggregate, observation->activity));
	return stack_builder_end(path);
}

static void add_as_it_is(struct aggregate *aggregate, const struct observation *observation)
{
	struct translation *translation = translation_of(aggregate, observation->process.frames);
	struct known_thread *thread = thread_of(translation, &observation->thread);
	stack_id stack = stack_of(aggregate, translation, &thread->path, observation);
	const struct posting posting =
		posting_of(observation, stack, labels_of(aggregate, thread, observation));

	if (span_ids_exist(&posting.ids))
		endpoints_add(&aggregate->endpoints, &aggregate->ledger, &posting, observation);
	else
		ledger_post(&aggregate->ledger, &posting);
}

static void add(struct sink *sink, const struct observation *observation)
{
	struct aggregate *aggregate = container_of(sink, struct aggregate, sink);

	if (!observation->thread.virtual_id ||
	    virtual_names_admit(&aggregate->virtual_names, observation)) {
		add_as_it_is(aggregate, observation);
		return;
	}
	struct observation folded = *observation;

	folded.thread = (struct observed_thread){ .virtual_id = MANY_VIRTUAL_THREADS,
						  .name = virtual_names_group(
							  &aggregate->virtual_names, observation) };
	add_as_it_is(aggregate, &folded);
}

struct aggregate *aggregate_new(const struct profile_event *events, size_t count)
{
	struct aggregate *aggregate = xnew(struct aggregate);

	aggregate->sink.add = add;
	aggregate->profile = profile_new();
	aggregate->ledger.max_moments = HISTORY_MAX_MOMENTS;
	ledger_open(&aggregate->ledger, aggregate->profile);
	for (size_t i = 0; i < count; i++)
		profile_add_event(aggregate->profile, &events[i]);
	return aggregate;
}

void aggregate_free(struct aggregate *aggregate)
{
	if (!aggregate)
		return;
	table_clear(&aggregate->translations, free_translation);
	virtual_names_clear(&aggregate->virtual_names);
	endpoints_clear(&aggregate->endpoints);
	ledger_close(&aggregate->ledger);
	profile_free(aggregate->profile);
	free(aggregate);
}

struct sink *aggregate_sink(struct aggregate *aggregate)
{
	return &aggregate->sink;
}

void aggregate_limit_history(struct aggregate *aggregate, size_t max_moments, bool only_requests)
{
	aggregate->ledger.max_moments = max_moments;
	aggregate->ledger.keeps_only_requests = only_requests;
	ledger_open(&aggregate->ledger, aggregate->profile);
}

void aggregate_settle(struct aggregate *aggregate)
{
	endpoints_settle(&aggregate->endpoints, &aggregate->ledger);
}

struct profile *aggregate_profile(const struct aggregate *aggregate)
{
	return aggregate->profile;
}

void aggregate_start_timeline(struct aggregate *aggregate, uint64_t start)
{
	aggregate->ledger.start = start;
}

struct profile *aggregate_take(struct aggregate *aggregate)
{
	struct profile *taken = aggregate->profile;

	aggregate_settle(aggregate);
	aggregate->profile = profile_new();
	ledger_open(&aggregate->ledger, aggregate->profile);
	for (event_id event = 0; event < profile_event_count(taken); event++)
		profile_add_event(aggregate->profile, profile_event(taken, event));
	table_clear(&aggregate->translations, free_translation);
	virtual_names_clear(&aggregate->virtual_names);
	memset(aggregate->activity_frames, 0, sizeof(aggregate->activity_frames));
	return taken;
}

/* Each value of @table starts with a bool that tells whether it has been used. */
static void forget_unused(struct table *table, void (*free_value)(void *))
{
	struct table kept = { 0 };

	table_for_each(slot, table) {
		bool *is_used = slot->pointer;

		if (*is_used) {
			*is_used = false;
			table_insert(&kept, slot->key)->pointer = slot->pointer;
		} else {
			free_value(slot->pointer);
		}
	}
	table_clear(table, NULL);
	*table = kept;
}

void aggregate_forget_idle(struct aggregate *aggregate)
{
	forget_unused(&aggregate->translations, free_translation);
	table_for_each(slot, &aggregate->translations)
		forget_unused(&((struct translation *)slot->pointer)->threads, free_thread);
}
