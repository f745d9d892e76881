#include "profile/copy.h"

struct copied_stack {
	stack_id root_plus_1; /* what it was last hung under; 0 if it was never copied */
	stack_id copy;
};

struct copier copier_start(struct profile *into, const struct profile *from)
{
	return (struct copier){
		.into = into,
		.from = from,
		.frames = xcalloc(frames_count(profile_frames(from)) + 1, sizeof(frame_id)),
		.label_sets = xcalloc(profile_labels_count(from) + 1, sizeof(labels_id)),
		.stacks = xcalloc(profile_stack_count(from) + 1, sizeof(struct copied_stack)),
	};
}

void copier_finish(struct copier *copier)
{
	free(copier->frames);
	free(copier->label_sets);
	free(copier->stacks);
	vec_free(&copier->path);
}

frame_id copier_frame(struct copier *copier, frame_id frame)
{
	frame_id *known = &copier->frames[frame];

	if (!*known && copier->translate)
		*known = 1 + copier->translate(copier->context, frame);
	else if (!*known)
		*known = 1 + frames_import(profile_frames(copier->into),
					   profile_frames(copier->from), frame);
	return *known - 1;
}

stack_id copier_stack(struct copier *copier, stack_id root, stack_id stack)
{
	const struct stack_tree *from = profile_stack_tree(copier->from);
	struct stack_tree *into = profile_stack_tree(copier->into);
	struct copied_stack *copied = copier->stacks;
	size_t depth = 0;

	while (stack && copied[stack].root_plus_1 != root + 1) {
		vec_reserve(&copier->path, depth + 1);
		copier->path.items[depth++] = stack;
		stack = stack_tree_node(from, stack).parent;
	}

	stack_id copy = stack ? copied[stack].copy : root;

	while (depth) {
		stack = copier->path.items[--depth];
		frame_id frame = copier_frame(copier, stack_tree_node(from, stack).frame);

		if (frame && copier->place)
			frame = copier->place(copier->context, copy, frame);
		if (frame)
			copy = stack_tree_extend(into, copy, frame);
		copied[stack] = (struct copied_stack){ root + 1, copy };
	}
	return copy;
}

void copier_prefetch(const struct copier *copier, const struct profile_entry *entries, size_t count)
{
	const struct stack_tree *from = profile_stack_tree(copier->from);
	const struct stack_tree *into = profile_stack_tree(copier->into);
	const struct copied_stack *copied = copier->stacks;
	/* For each stack that is new, the first node of its last chain. */
	struct stack_node firsts[COPIER_MAX_PREFETCH];
	size_t new_count = 0;

	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(&copied[entries[i].stack]);
	for (size_t i = 0; i < count; i++) {
		stack_id stack = entries[i].stack;

		if (!stack || copied[stack].root_plus_1)
			continue;
		while (stack > 1 && stack_tree_node(from, stack).parent == stack - 1 &&
		       !copied[stack - 1].root_plus_1)
			stack--;
		firsts[new_count] = stack_tree_node(from, stack);
		__builtin_prefetch(&copied[firsts[new_count++].parent]);
	}
	for (struct stack_node *node = firsts; node < firsts + new_count; node++) {
		*node = (struct stack_node){ copied[node->parent].copy,
					     copier->frames[node->frame] - 1 };
		stack_tree_prefetch_branch(into, *node);
	}
	for (size_t i = 0; i < new_count; i++)
		stack_tree_prefetch_chain(into, firsts[i]);
}

static string_id import_string(struct profile *into, const struct profile *from, string_id id)
{
	return frames_import_string(profile_frames(into), profile_frames(from), id);
}

labels_id copier_labels(struct copier *copier, labels_id labels)
{
	if (!labels || copier->label_sets[labels])
		return copier->label_sets[labels];

	size_t count;
	const struct label *set = profile_labels(copier->from, labels, &count);
	cleanup(freep) struct label *copy = xcalloc(count, sizeof(*copy));

	for (size_t i = 0; i < count; i++) {
		copy[i].key = import_string(copier->into, copier->from, set[i].key);
		copy[i].value = import_string(copier->into, copier->from, set[i].value);
	}
	copier->label_sets[labels] = profile_intern_labels(copier->into, copy, count);
	return copier->label_sets[labels];
}

void copier_add_entry(struct copier *copier, const struct profile_entry *entry, event_id event,
		      uint64_t shift_ns)
{
	profile_add(copier->into, copier_stack(copier, 0, entry->stack),
		    copier_labels(copier, entry->labels), event,
		    entry->bucket * profile_bucket_ns(copier->from) + shift_ns, entry->count,
		    entry->weight);
}

void copier_place(struct copier *copier, struct profile_entry *entry)
{
	entry->stack = copier_stack(copier, 0, entry->stack);
	entry->labels = copier_labels(copier, entry->labels);
}

struct profile *profile_new_like(const struct profile *model)
{
	struct profile *profile = profile_new();
	struct profile_info *info = profile_info(profile);

	*info = *profile_info(model);
	info->target = import_string(profile, model, info->target);
	info->jvm = import_string(profile, model, info->jvm);
	info->executable = import_string(profile, model, info->executable);
	for (event_id event = 0; event < profile_event_count(model); event++)
		profile_add_event(profile, profile_event(model, event));
	profile_widen_buckets(profile, profile_bucket_ns(model));
	return profile;
}

struct profile *profile_select(const struct profile *profile,
			       bool (*keep)(void *context, const struct profile_entry *entry),
			       void *context)
{
	cleanup(copier_finish) struct copier copier =
		copier_start(profile_new_like(profile), profile);
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	for (size_t i = 0; i < count; i++) {
		if (keep(context, &entries[i]))
			copier_add_entry(&copier, &entries[i], entries[i].event, 0);
	}
	return copier.into;
}
