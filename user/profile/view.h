/* How a profile is presented, the same in every output: names, hiding, grouping and filters. */
#pragma once

#include <regex.h>

#include "base/vec.h"
#include "profile/profile.h"

struct view_pattern {
	regex_t compiled;
	char text[];
};

struct view_patterns {
	struct view_pattern **items;
	size_t count;
	size_t capacity;
};

/* All zeroes is the default. */
struct view_options {
	bool threads;
	bool lines;
	bool annotate;
	bool sig;
	bool dot;
	bool simple;
	bool all_frames;
	bool without_ids; /* "[main]" for "[main tid=42]", so that two runs can be compared */
	/*
	 * An UNRESOLVED_FRAME is named for the frame under it, as in "Cart.price [self or
	 * inlined]", and keeps its candidates, written as these options ask. Whatever sums by name
	 * needs this.
	 */
	bool names_unresolved;
	bool keeps_code; /* --asm */
	bool keeps_history; /* profile_view() presents the moments too */
	VEC(const char *) group_by; /* the keys of labels that become root frames, borrowed */
	VEC(const char *) sources; /* each --source, borrowed */
	/* A stack needs a shown frame that matches an include, if any, and none for an exclude. */
	struct view_patterns include;
	struct view_patterns exclude;
	const char *title; /* borrowed; NULL: the output chooses one */
	const char *event; /* borrowed: the one to show where only one fits; NULL: the first */
};

/* @pattern is a POSIX extended expression, and may match any part of a frame's name. */
int view_patterns_add(struct view_patterns *patterns, const char *pattern, struct error *err);
void view_options_free(struct view_options *options); /* frees the lists */

#define FRAME_NAME_SIZE (2 * FRAMES_MAX_STRING)

/* Writes the name that users see, printable UTF-8 and never empty, and returns its length. */
size_t frame_name(const struct frames *frames, frame_id id, const struct view_options *options,
		  char name[static FRAME_NAME_SIZE]);

/* The same without a line or a tier that only a folded file spelt out. */
size_t row_name(struct frames *frames, frame_id id, const struct view_options *options,
		char name[static FRAME_NAME_SIZE]);

/* The same without any tier. */
size_t method_name(struct frames *frames, frame_id id, const struct view_options *options,
		   char name[static FRAME_NAME_SIZE]);

/* The same for the candidates of an UNRESOLVED_FRAME, with a space between two. May be empty. */
void candidate_names(const char *candidates, const struct view_options *options,
		     char names[static FRAME_NAME_SIZE]);

/* The same for the FRAME_THREAD or FRAME_PROCESS that @labels describe; false if they do not. */
bool owner_name(const struct profile *profile, labels_id labels, enum frame_kind kind,
		const struct view_options *options, char name[static FRAME_NAME_SIZE]);

/* The same for the root frame "[KEY=VALUE]". A label that is absent has an empty value. */
void group_name(const struct profile *profile, labels_id labels, const char *key,
		char name[static FRAME_NAME_SIZE]);

/* The inverse of frame_name(), as far as the text tells: a frame that prints as @text, but
 * for the addresses and counters of generated classes. */
struct frame frame_parse(struct frames *frames, const char *text, size_t length);

/*
 * Gives a @frame with no class the class and the method that its name has, if that is as perf maps
 * write them: "La/B;::c", "int a.B.c(long)" or "a/B.c". Returns whether it was.
 */
bool frame_parse_java_symbol(struct frames *frames, struct frame *frame);

bool frame_kind_is_java(enum frame_kind kind);
/* Whether it is a Java frame, or the UNRESOLVED_FRAME that stands for some. */
bool frame_stands_for_java(const struct frame *frame);
/* "_[j]", or "" for a kind that has none. */
const char *frame_kind_suffix(enum frame_kind kind);

/* The event that @options choose; 0 if the profile lacks it, or has no events. */
event_id view_event(const struct profile *profile, const struct view_options *options);

/*
 * A new profile as @options show it: filtered, without hidden frames, with group, process and
 * thread frames at the root, and with no empty stack. Events, labels and times are kept. Frames
 * stay structured, so several may share one frame_name(). Entries that become equal stay apart.
 */
struct profile *profile_view(const struct profile *profile, const struct view_options *options);

/* The same with the chosen event alone, and each UNRESOLVED_FRAME named for its caller's row. */
struct profile *profile_view_for_rows(const struct profile *profile,
				      const struct view_options *options);

bool view_groups_by_id(const struct view_options *options);
/* What profile_with_id_labels() gives if @options group by an id, and else NULL. */
struct profile *view_with_id_labels(const struct profile *profile,
				    const struct view_options *options);

/* A new profile with the entries and moments that pass the filters, and their stacks untouched. */
struct profile *profile_filter(const struct profile *recorded, const struct view_options *options);

/*
 * Adds the view of the chosen event to @into, as counts of its event @as, without labels or times.
 * Frames keep only their frame_name(), which @escape may rewrite in place unless it is NULL, and
 * whether they are a thread, a process or a gap; so stacks that look the same are one, unless
 * @options keep candidates.
 */
void profile_flatten(struct profile *into, event_id as, const struct profile *recorded,
		     const struct view_options *options, void (*escape)(char *name));

static inline bool view_has_filters(const struct view_options *options)
{
	return options->include.count || options->exclude.count;
}

/* The machine code to write, or NULL. Filters cannot sift it, so then it must be asked for. */
static inline const struct machine_code *view_code(const struct profile *profile,
						   const struct view_options *options)
{
	return options->keeps_code || !view_has_filters(options) ? profile_code(profile) : NULL;
}
