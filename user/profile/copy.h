/* Copies stacks and labels from one profile into another, translating each id once. */
#pragma once

#include "base/vec.h"
#include "profile/profile.h"

struct copier {
	struct profile *into;
	const struct profile *from;
	/* Optional: the frame of @into that stands for one of @from, or 0 to leave it out. */
	frame_id (*translate)(void *context, frame_id frame);
	/* Optional: what a translated @frame becomes when its caller is @parent, both of @into. */
	frame_id (*place)(void *context, stack_id parent, frame_id frame);
	void *context;

	frame_id *frames; /* 0: not met yet; otherwise the translation plus 1 */
	labels_id *label_sets;
	struct copied_stack *stacks;
	VEC(stack_id) path;
};

/* @from must not change while the copier lives. */
struct copier copier_start(struct profile *into, const struct profile *from);
void copier_finish(struct copier *copier);

frame_id copier_frame(struct copier *copier, frame_id frame);
/* The copy of @stack, hung under @root, which is a stack of @into. */
stack_id copier_stack(struct copier *copier, stack_id root, stack_id stack);
/*
 * Starts to fetch what copying the stacks of @entries under root 0 will read. A large tree lies
 * outside the CPU's cache, and this lets the misses of several stacks overlap.
 */
#define COPIER_MAX_PREFETCH 32
void copier_prefetch(const struct copier *copier, const struct profile_entry *entries,
		     size_t count);
labels_id copier_labels(struct copier *copier, labels_id labels);
/* Adds @entry to @event of @into, @shift_ns later on the timeline. */
void copier_add_entry(struct copier *copier, const struct profile_entry *entry, event_id event,
		      uint64_t shift_ns);

struct history_copy {
	int64_t shift_ns; /* added to every time */
	bool is_cut; /* to the time from @since_ns until @until_ns, before the shift */
	int64_t since_ns, until_ns;
	const bool *wanted_spans; /* optional, by span_ref; item 0 is for moments that have none */
	/*
	 * Optional, in place of the copier: gives the entry of a moment its stack, labels, event
	 * and count in the copy. Returns false to leave the moment out.
	 */
	bool (*place)(void *context, struct profile_entry *entry);
	void *context;
};

/* Adds the history of the copier's source, if it has one. */
void copier_add_history(struct copier *copier, const struct history_copy *how);
/* Gives @entry the stack and the labels of its copy. */
void copier_place(struct copier *copier, struct profile_entry *entry);

/* A profile with the events, info and bucket width of @model, and no samples. */
struct profile *profile_new_like(const struct profile *model);

/* A new profile of the entries that @keep accepts, and no history. The info is the whole run's. */
struct profile *profile_select(const struct profile *profile,
			       bool (*keep)(void *context, const struct profile_entry *entry),
			       void *context);
