#include "fleet/outgoing.h"

#include "profile/copy.h"
#include "profile/host_labels.h"

struct ordered_entry {
	const char *service;
	const struct profile_entry *entry;
};

struct entry_range {
	const struct profile_entry *first, *end;
};

static const char *service_of(const struct profile *profile, const struct profile_entry *entry)
{
	return profile_label(profile, entry->labels, LABEL_SERVICE) ?: "";
}

static int compare_entries(const void *a, const void *b)
{
	const struct ordered_entry *left = a, *right = b;

	return strcmp(left->service, right->service)
		       ?: (left->entry > right->entry) - (left->entry < right->entry);
}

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

static labels_id copy_kept_labels(const struct copier *copier, labels_id labels,
				  const label_keys *dropped)
{
	struct frames *into = profile_frames(copier->into), *from = profile_frames(copier->from);
	size_t count, kept = 0;
	const struct label *set = profile_labels(copier->from, labels, &count);
	cleanup(freep) struct label *copy = xcalloc(count + 1, sizeof(*copy));

	for (size_t i = 0; i < count; i++) {
		if (!contains(dropped, frames_string(from, set[i].key)))
			copy[kept++] =
				(struct label){ frames_import_string(into, from, set[i].key),
						frames_import_string(into, from, set[i].value) };
	}
	return profile_intern_labels(copier->into, copy, kept);
}

static stack_id stand_in(struct profile *profile, enum frame_kind kind, const char *name)
{
	struct frames *frames = profile_frames(profile);
	struct frame frame = { .kind = kind, .name = frames_intern_string(frames, name) };

	return profile_extend_stack(profile, 0, frames_intern(frames, &frame));
}

/* Backends drop an empty stack. They cut a deep one at its leaf, which blames the wrong method. */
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

struct profile *outgoing_window(const struct profile *window, const label_keys *dropped,
				size_t max_depth)
{
	cleanup(copier_finish) struct copier copier =
		copier_start(profile_new_like(window), window);
	cleanup(freep) labels_id *labels =
		xcalloc(profile_labels_count(window) + 1, sizeof(*labels));
	size_t count;
	const struct profile_entry *entries = profile_entries(window, &count);
	cleanup(freep) struct ordered_entry *order = xcalloc(count + 1, sizeof(*order));

	copier.translate = copy_shown_frame;
	copier.context = &copier;
	for (labels_id id = 1; id <= profile_labels_count(window); id++)
		labels[id] = copy_kept_labels(&copier, id, dropped);
	for (size_t i = 0; i < count; i++)
		order[i] = (struct ordered_entry){ service_of(window, &entries[i]), &entries[i] };
	qsort(order, count, sizeof(*order), compare_entries);
	for (size_t i = 0; i < count; i++) {
		const struct profile_entry *entry = order[i].entry;
		stack_id stack =
			fit_stack(copier.into, copier_stack(&copier, 0, entry->stack), max_depth);

		profile_add(copier.into, stack, labels[entry->labels], entry->event, 0,
			    entry->count, entry->weight);
	}
	return copier.into;
}

size_t outgoing_service_length(const struct profile *outgoing, size_t first)
{
	size_t count, end = first;
	const struct profile_entry *entries = profile_entries(outgoing, &count);
	const char *service = service_of(outgoing, &entries[first]);

	while (end < count && strcmp(service_of(outgoing, &entries[end]), service) == 0)
		end++;
	return end - first;
}

static bool is_in_range(void *context, const struct profile_entry *entry)
{
	const struct entry_range *range = context;

	return entry >= range->first && entry < range->end;
}

struct profile *outgoing_part(const struct profile *outgoing, size_t first, size_t count)
{
	size_t total;
	const struct profile_entry *entries = profile_entries(outgoing, &total);

	return profile_select(outgoing, is_in_range,
			      &(struct entry_range){ entries + first, entries + first + count });
}
