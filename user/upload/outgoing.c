#include "upload/outgoing.h"

#include "base/clock.h"
#include "format/profile_type.h"
#include "profile/carving.h"
#include "profile/copy.h"
#include "profile/host_labels.h"
#include "profile/intern.h"

#define KERNEL_SERVICE "kernel"

/* A rank numbers the distinct values of some labels, in the order in which entries have them. */
struct ranks {
	uint32_t program; /* of all labels but the pid and those of a thread */
	uint32_t process; /* of all labels but those of a thread */
	uint32_t resource; /* of the same labels, as far as they are uploaded */
};

struct ordered_entry {
	const char *service;
	struct ranks ranks;
	struct profile_entry entry;
	const struct moment *moment; /* that it was carved out for, or NULL */
	size_t position; /* before sorting */
};

struct outgoing {
	struct shared_window *shared;
	const struct profile *window; /* that of @shared */
	const struct label_choice *labels;
	struct ordered_entry *order;
	size_t count;
};

typedef bool label_test(const void *context, const char *key, const char *service);

static frame_id copy_shown_frame(void *context, frame_id frame)
{
	const struct copier *copier = context;
	const struct frames *from = profile_frames(copier->from);

	if (frames_get(from, frame).flags & FRAME_HIDDEN)
		return 0;
	return frames_import(profile_frames(copier->into), from, frame);
}

static bool contains(const label_keys *keys, const char *key)
{
	vec_for_each(listed, keys) {
		if (strcmp(*listed, key) == 0)
			return true;
	}
	return false;
}

bool outgoing_drops_by_default(const char *key)
{
	return strcmp(key, LABEL_PID) == 0 || strcmp(key, LABEL_TID) == 0 ||
	       strcmp(key, LABEL_VTID) == 0 || strcmp(key, LABEL_THREAD) == 0 ||
	       strcmp(key, LABEL_HOLDER) == 0;
}

/* A kernel thread is a process of its own, so its process name is a thread's name. */
static bool names_kernel_thread(const char *key, const char *service)
{
	return strcmp(key, LABEL_PROCESS) == 0 && strcmp(service, KERNEL_SERVICE) == 0;
}

static bool is_uploaded(const void *context, const char *key, const char *service)
{
	const struct label_choice *choice = context;

	if (contains(&choice->dropped, key))
		return false;
	if (names_kernel_thread(key, service))
		return contains(&choice->kept, LABEL_THREAD);
	return !outgoing_drops_by_default(key) || contains(&choice->kept, key);
}

static bool is_of_process(const void *context, const char *key, const char *service)
{
	(void)context, (void)service;
	return !label_is_of_thread(key);
}

static bool is_of_program(const void *context, const char *key, const char *service)
{
	return is_of_process(context, key, service) && strcmp(key, LABEL_PID) != 0;
}

static bool is_of_resource(const void *choice, const char *key, const char *service)
{
	return is_of_process(NULL, key, service) && is_uploaded(choice, key, service);
}

static bool is_unlisted(const void *keys, const char *key, const char *service)
{
	(void)service;
	return !contains(keys, key);
}

static const char *service_of(const struct profile *profile, labels_id labels)
{
	return profile_label(profile, labels, LABEL_SERVICE) ?: "";
}

/* The labels of @set that pass @test. The caller frees the *@kept of them. */
static struct label *choose_labels(const struct profile *profile, labels_id set, label_test *test,
				   const void *context, size_t *kept)
{
	const char *service = service_of(profile, set);
	size_t count;
	const struct label *labels = profile_labels(profile, set, &count);
	struct label *chosen = xcalloc(count + 1, sizeof(*chosen));

	*kept = 0;
	for (size_t i = 0; i < count; i++) {
		if (test(context, frames_string(profile_frames(profile), labels[i].key), service))
			chosen[(*kept)++] = labels[i];
	}
	return chosen;
}

static uint32_t rank(const struct outgoing *outgoing, labels_id set, label_test *test,
		     struct blob_set *seen)
{
	size_t count;
	cleanup(freep) struct label *chosen =
		choose_labels(outgoing->window, set, test, outgoing->labels, &count);

	return blob_set_intern(seen, chosen, count * sizeof(*chosen));
}

struct rank_tables {
	struct blob_set programs, processes, resources;
};

static struct ranks ranks_of(const struct outgoing *outgoing, labels_id set,
			     struct rank_tables *seen)
{
	return (struct ranks){ rank(outgoing, set, is_of_program, &seen->programs),
			       rank(outgoing, set, is_of_process, &seen->processes),
			       rank(outgoing, set, is_of_resource, &seen->resources) };
}

static void rank_entries(struct outgoing *outgoing)
{
	cleanup(freep) struct ranks *by_set =
		xcalloc(profile_labels_count(outgoing->window) + 1, sizeof(*by_set));
	struct rank_tables seen = { 0 };

	by_set[0] = ranks_of(outgoing, 0, &seen);
	for (size_t i = 0; i < outgoing->count; i++) {
		labels_id set = outgoing->order[i].entry.labels;

		if (!by_set[set].program)
			by_set[set] = ranks_of(outgoing, set, &seen);
		outgoing->order[i].ranks = by_set[set];
	}
	blob_set_clear(&seen.programs);
	blob_set_clear(&seen.processes);
	blob_set_clear(&seen.resources);
}

#define compare(left, right) (((left) > (right)) - ((left) < (right)))

static int compare_by_service(const void *a, const void *b)
{
	const struct ordered_entry *left = a, *right = b;

	return strcmp(left->service, right->service) ?: compare(left->position, right->position);
}

static int compare_series(const struct ordered_entry *left, const struct ordered_entry *right)
{
	return strcmp(left->service, right->service)
		       ?: compare(left->entry.event, right->entry.event);
}

static int compare_by_process(const void *a, const void *b)
{
	const struct ordered_entry *left = a, *right = b;

	return compare_series(left, right)
		?: compare(left->ranks.program, right->ranks.program)
		?: compare(left->ranks.process, right->ranks.process)
		?: compare(left->position, right->position);
}

/* The caller frees the *@count entries. */
static struct ordered_entry *list_entries(const struct profile *window, size_t *count)
{
	cleanup(carving_finish) struct carving carving = carving_start(window, CARVE_BY_MOMENT);
	const struct profile_entry *entries = profile_entries(window, count);
	VEC(struct ordered_entry) list = { 0 };

	vec_reserve(&list, *count + 1);
	for (size_t i = 0; i < *count; i++) {
		struct profile_entry left = entries[i];
		struct carved_part part = { .entry = left };
		struct ordered_entry listed = { .service = service_of(window, left.labels) };

		/* An entry that has no value is listed too, as release 0.1.0 counted it. */
		carving_next(&carving, &left, &part);
		do {
			listed.entry = part.entry;
			listed.moment = part.moment;
			listed.position = list.count;
			vec_push(&list, listed);
		} while (carving_next(&carving, &left, &part));
	}
	*count = list.count;
	return list.items;
}

struct outgoing *outgoing_new(struct shared_window *window, const struct label_choice *labels)
{
	struct outgoing *outgoing = xnew(struct outgoing);

	outgoing->shared = window;
	outgoing->window = window->profile;
	outgoing->labels = labels;
	outgoing->order = list_entries(window->profile, &outgoing->count);
	rank_entries(outgoing);
	qsort(outgoing->order, outgoing->count, sizeof(*outgoing->order), compare_by_process);
	return outgoing;
}

void outgoing_free(struct outgoing *outgoing)
{
	if (!outgoing)
		return;
	shared_window_release(outgoing->shared);
	free(outgoing->order);
	free(outgoing);
}

size_t outgoing_length(const struct outgoing *outgoing)
{
	return outgoing->count;
}

size_t outgoing_profile_end(const struct outgoing *outgoing, size_t first, bool one_resource)
{
	const struct ordered_entry *order = outgoing->order;
	size_t end = first + 1;

	while (end < outgoing->count && compare_series(&order[first], &order[end]) == 0 &&
	       (!one_resource || order[first].ranks.resource == order[end].ranks.resource))
		end++;
	return end;
}

static stack_id stand_in(struct profile *profile, enum frame_kind kind, const char *name)
{
	struct frames *frames = profile_frames(profile);
	struct frame frame = { .kind = kind, .name = frames_intern_string(frames, name) };

	return profile_extend_stack(profile, 0, frames_intern(frames, &frame));
}

/* Backends drop an empty stack, so it gets a frame. */
static stack_id fit_stack(struct profile *profile, stack_id leaf, size_t max_depth)
{
	size_t depth = 0;

	if (!leaf)
		return stand_in(profile, FRAME_OTHER, "[hidden]");
	for (stack_id stack = leaf; stack && max_depth;
	     stack = profile_stack(profile, stack).parent)
		depth++;
	if (depth <= max_depth)
		return leaf;

	cleanup(freep) frame_id *kept = xcalloc(max_depth, sizeof(*kept));
	for (size_t i = max_depth - 1; i > 0; i--, leaf = profile_stack(profile, leaf).parent)
		kept[i] = profile_stack(profile, leaf).frame;
	stack_id stack = stand_in(profile, FRAME_INCOMPLETE, "too deep for the backend");
	for (size_t i = 1; i < max_depth; i++)
		stack = profile_extend_stack(profile, stack, kept[i]);
	return stack;
}

/* Copies entries with their shown frames and some of their labels. */
struct trimmer {
	struct copier copier;
	label_test *keeps;
	const void *context;
	size_t max_depth;
	bool with_times;
};

/* Adds a label that the window has in another form, unless it is dropped. */
static labels_id add_label(struct trimmer *trimmer, labels_id set, const char *key,
			   const char *value)
{
	struct profile *into = trimmer->copier.into;

	if (!value || !trimmer->keeps(trimmer->context, key, "") || profile_label(into, set, key))
		return set;

	const struct label label = text_label(profile_frames(into), key, value);

	return profile_extend_labels(into, set, &label, 1);
}

static int compare_label_texts(const void *a, const void *b, void *frames)
{
	const struct label *left = a, *right = b;

	return strcmp(frames_string(frames, left->key), frames_string(frames, right->key))
		       ?: strcmp(frames_string(frames, left->value),
				 frames_string(frames, right->value));
}

static labels_id copy_labels(struct trimmer *trimmer, labels_id set)
{
	struct copier *copier = &trimmer->copier;
	struct frames *into = profile_frames(copier->into), *from = profile_frames(copier->from);
	size_t count;

	if (copier->label_sets[set])
		return copier->label_sets[set];
	cleanup(freep) struct label *labels =
		choose_labels(copier->from, set, trimmer->keeps, trimmer->context, &count);

	/* A set is in the order of its strings' ids, which change when a window is stored. */
	qsort_r(labels, count, sizeof(*labels), compare_label_texts, from);
	for (size_t i = 0; i < count; i++) {
		labels[i].key = frames_import_string(into, from, labels[i].key);
		labels[i].value = frames_import_string(into, from, labels[i].value);
	}

	labels_id copy = profile_intern_labels(copier->into, labels, count);

	return copier->label_sets[set] =
		       add_label(trimmer, copy, LABEL_SPAN_NAME,
				 profile_label(copier->into, copy, LABEL_ENDPOINT));
}

/* Gives @copy the ids of the span of @moment, and the part its time. */
static void add_span(struct trimmer *trimmer, const struct moment *moment,
		     struct profile_entry *copy)
{
	struct profile *into = trimmer->copier.into;
	const struct profile *from = trimmer->copier.from;
	const struct id_texts ids =
		id_texts_of(&history_span(profile_history(from), moment->span)->ids);
	int64_t delay_ns =
		(int64_t)(profile_info(into)->start_unix_ns - profile_info(from)->start_unix_ns);

	copy->labels = add_label(trimmer, copy->labels, LABEL_TRACE_ID, ids.trace);
	copy->labels = add_label(trimmer, copy->labels, LABEL_SPAN_ID, ids.span);
	if (trimmer->with_times)
		history_add(profile_need_history(into),
			    (struct moment){ .offset_ns = moment->offset_ns - delay_ns,
					     .count = copy->count,
					     .weight = copy->weight,
					     .stack = copy->stack,
					     .labels = copy->labels,
					     .event = copy->event },
			    NULL);
}

static void copy_entries(struct trimmer *trimmer, const struct ordered_entry *list, size_t count)
{
	struct copier *copier = &trimmer->copier;

	copier->translate = copy_shown_frame;
	copier->context = copier;
	for (size_t i = 0; i < count; i++) {
		struct profile_entry entry = list[i].entry;

		entry.stack = fit_stack(copier->into, copier_stack(copier, 0, entry.stack),
					trimmer->max_depth);
		entry.event =
			profile_add_event(copier->into, profile_event(copier->from, entry.event));
		entry.labels = copy_labels(trimmer, entry.labels);
		if (list[i].moment && list[i].moment->span)
			add_span(trimmer, list[i].moment, &entry);
		profile_add(copier->into, entry.stack, entry.labels, entry.event, 0, entry.count,
			    entry.weight);
	}
	copier_finish(copier);
}

/*
 * Of the profiles that share their labels and their millisecond, Pyroscope keeps one. So each part
 * of a service and an event starts at a time of its own, in the first half of the window.
 */
static uint64_t delay_of(const struct outgoing *outgoing, size_t first)
{
	const struct ordered_entry *order = outgoing->order;
	size_t begin = count_leading(i, first, compare_series(&order[i], &order[first]) < 0);
	size_t end =
		count_leading(i, outgoing->count, compare_series(&order[i], &order[first]) <= 0);
	uint64_t step = profile_info(outgoing->window)->duration_ns / 2 / MAX(end - begin, 1);

	return (first - begin) * MIN(MAX(step, 1), NS_PER_MS);
}

struct profile *outgoing_part(const struct outgoing *outgoing, size_t first, size_t end,
			      bool with_times)
{
	const struct profile_info *info = profile_info(outgoing->window);
	struct profile *part = profile_new();

	profile_info(part)->start_unix_ns = info->start_unix_ns + delay_of(outgoing, first);
	profile_info(part)->duration_ns = info->duration_ns;
	with_times &= !contains(&outgoing->labels->dropped, LABEL_TRACE_ID) &&
		      !contains(&outgoing->labels->dropped, LABEL_SPAN_ID);
	copy_entries(&(struct trimmer){ copier_start(part, outgoing->window), is_uploaded,
					outgoing->labels, OUTGOING_MAX_DEPTH, with_times },
		     outgoing->order + first, end - first);
	return part;
}

static bool is_at_or_after(void *first, const struct profile_entry *entry)
{
	return entry >= (const struct profile_entry *)first;
}

struct profile *outgoing_without_sent(struct profile *window, size_t count,
				      const label_keys *dropped, size_t max_depth)
{
	cleanup(profile_freep) struct profile *counted = profile_new_like(window);
	size_t total;
	cleanup(freep) struct ordered_entry *list = list_entries(window, &total);

	qsort(list, total, sizeof(*list), compare_by_service);
	copy_entries(&(struct trimmer){ copier_start(counted, window), is_unlisted, dropped,
					max_depth, false },
		     list, total);
	profile_free(window);
	/* Pyroscope would drop a profile with the same start as the stacks that were sent. */
	profile_info(counted)->start_unix_ns += NS_PER_MS;
	const struct profile_entry *entries = profile_entries(counted, &total);
	return profile_select(counted, is_at_or_after, (void *)(entries + MIN(count, total)));
}
