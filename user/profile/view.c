#include "profile/view.h"

#include "profile/copy.h"
#include "profile/id_labels.h"

enum match {
	MATCH_KNOWN = 1,
	MATCH_INCLUDE = 2,
	MATCH_EXCLUDE = 4,
	MATCH_VISIBLE = 8,
};

/* The group, process and thread frames that one label set gets. */
struct root {
	uint8_t match;
	stack_id stack;
};

struct view {
	const struct profile *profile;
	const struct view_options *options;
	bool flat, for_rows;
	void (*escape)(char *name);
	struct copier copier;
	uint8_t *stack_matches; /* of all the frames on each stack */
	struct root *roots;
};

/* A $ that a name follows cannot be the end of the text, so it is Java's, as in Shop$Order. */
static char *escape_inner_dollars(const char *pattern)
{
	char *escaped = xmalloc(2 * strlen(pattern) + 1), *out = escaped;

	for (const char *c = pattern; *c; c++) {
		if (*c == '\\' && c[1])
			*out++ = *c++;
		else if (*c == '$' && c[1] && !strchr("|)]", c[1]))
			*out++ = '\\';
		*out++ = *c;
	}
	*out = '\0';
	return escaped;
}

int view_patterns_add(struct view_patterns *patterns, const char *pattern, struct error *err)
{
	cleanup(freep) struct view_pattern *added = xmalloc(sizeof(*added) + strlen(pattern) + 1);
	cleanup(freep) char *escaped = escape_inner_dollars(pattern);
	int rc = regcomp(&added->compiled, escaped, REG_EXTENDED | REG_NOSUB);

	if (rc != 0) {
		char reason[128];

		regerror(rc, &added->compiled, reason, sizeof(reason));
		return error_set(err, -EINVAL,
				 "'%s' is not a regular expression (%s): put \\ before a literal "
				 "bracket, and write .* for any text",
				 pattern, reason);
	}
	memcpy(added->text, pattern, strlen(pattern) + 1);
	vec_push(patterns, take(added));
	return 0;
}

static void free_patterns(struct view_patterns *patterns)
{
	vec_for_each(pattern, patterns) {
		regfree(&(*pattern)->compiled);
		free(*pattern);
	}
	vec_free(patterns);
}

void view_options_free(struct view_options *options)
{
	free_patterns(&options->include);
	free_patterns(&options->exclude);
	vec_free(&options->group_by);
	vec_free(&options->sources);
}

event_id view_event(const struct profile *profile, const struct view_options *options)
{
	int event = options->event ? profile_find_event(profile, options->event) : 0;

	return MAX(event, 0);
}

static bool any_matches(const struct view_patterns *patterns, const char *name)
{
	for (size_t i = 0; i < patterns->count; i++) {
		if (regexec(&patterns->items[i]->compiled, name, 0, NULL, 0) == 0)
			return true;
	}
	return false;
}

static uint8_t match_name(const struct view_options *options, const char *name)
{
	return (any_matches(&options->include, name) ? MATCH_INCLUDE : 0) |
	       (any_matches(&options->exclude, name) ? MATCH_EXCLUDE : 0);
}

static bool is_shown(const struct view *view, frame_id frame)
{
	return view->options->all_frames ||
	       !(frames_get(profile_frames(view->profile), frame).flags & FRAME_HIDDEN);
}

static uint8_t match_frame(const struct view *view, frame_id frame)
{
	char name[FRAME_NAME_SIZE];

	frame_name(profile_frames(view->profile), frame, view->options, name);
	return MATCH_KNOWN | match_name(view->options, name);
}

static uint8_t *match_stacks(const struct view *view)
{
	size_t count = profile_stack_count(view->profile);
	cleanup(freep) uint8_t *frames =
		xcalloc(frames_count(profile_frames(view->profile)) + 1, 1);
	uint8_t *stacks = xcalloc(count + 1, 1);

	for (stack_id stack = 1; stack <= count; stack++) {
		struct stack_node node = profile_stack(view->profile, stack);

		if (!frames[node.frame] && is_shown(view, node.frame))
			frames[node.frame] = MATCH_VISIBLE | match_frame(view, node.frame);
		stacks[stack] = stacks[node.parent] | frames[node.frame];
	}
	return stacks;
}

static frame_id named_frame(const struct view *view, char *name, enum frame_kind kind)
{
	struct frames *frames = profile_frames(view->copier.into);

	if (view->escape)
		view->escape(name);
	return frames_intern(frames, &(struct frame){ .name = frames_intern_string(frames, name),
						      .kind = kind });
}

static frame_id unresolved_frame(const struct view *view, const char *candidates)
{
	struct frames *frames = profile_frames(view->copier.into);
	struct frame frame = { .name = frames_intern_string(frames, UNRESOLVED_FRAME),
			       .flags = FRAME_UNRESOLVED };
	char names[FRAME_NAME_SIZE];

	candidate_names(candidates, view->options, names);
	frame.signature = frames_intern_string(frames, names);
	return frames_intern(frames, &frame);
}

static frame_id name_for_caller(void *context, stack_id parent, frame_id id)
{
	const struct view *view = context;
	struct frames *frames = profile_frames(view->copier.into);
	struct frame frame = frames_get(frames, id);

	if (!(frame.flags & FRAME_UNRESOLVED) || !parent)
		return id;

	frame_id caller = profile_stack(view->copier.into, parent).frame;
	const char *mark = " " UNRESOLVED_FRAME;
	char name[FRAME_NAME_SIZE];
	size_t length =
		(view->for_rows ? row_name : method_name)(frames, caller, view->options, name);

	/* A long name gives way to the mark, which must not be cut off. */
	length = MIN(length, FRAMES_MAX_STRING - strlen(mark));
	memcpy(name + length, mark, strlen(mark) + 1);
	frame.name = frames_intern_string(frames, name);
	return frames_intern(frames, &frame);
}

static frame_id present_frame(const struct view *view, frame_id frame)
{
	const struct frames *frames = profile_frames(view->profile);
	const struct frame parts = frames_get(frames, frame);
	enum frame_kind kind = parts.kind;
	char name[FRAME_NAME_SIZE];

	if (parts.flags & FRAME_UNRESOLVED && view->options->names_unresolved)
		return unresolved_frame(view, frames_string(frames, parts.signature));
	if (!view->flat)
		return frames_import(profile_frames(view->copier.into), frames, frame);
	frame_name(frames, frame, view->options, name);
	return named_frame(view, name, kind >= FRAME_INCOMPLETE ? kind : FRAME_OTHER);
}

static frame_id translate_frame(void *view, frame_id frame)
{
	return is_shown(view, frame) ? present_frame(view, frame) : 0;
}

static void extend_root(struct view *view, struct root *root, char *name, enum frame_kind kind)
{
	root->match |= match_name(view->options, name);
	root->stack =
		profile_extend_stack(view->copier.into, root->stack, named_frame(view, name, kind));
}

static const struct root *root_of(struct view *view, labels_id labels)
{
	const struct view_options *options = view->options;
	struct root *root = &view->roots[labels];
	char name[FRAME_NAME_SIZE];

	if (root->match)
		return root;
	root->match = MATCH_KNOWN;
	vec_for_each(key, &options->group_by) {
		group_name(view->profile, labels, *key, name);
		extend_root(view, root, name, FRAME_OTHER);
	}
	if (profile_info(view->profile)->several_processes &&
	    owner_name(view->profile, labels, FRAME_PROCESS, options, name))
		extend_root(view, root, name, FRAME_PROCESS);
	if (options->threads && owner_name(view->profile, labels, FRAME_THREAD, options, name))
		extend_root(view, root, name, FRAME_THREAD);
	return root;
}

/* A stack whose frames are all hidden shows its leaf. */
static frame_id forced_leaf(const struct view *view, stack_id stack)
{
	if (!stack || view->stack_matches[stack] & MATCH_VISIBLE)
		return 0;
	return profile_stack(view->profile, stack).frame;
}

static bool passes_filters(void *context, const struct profile_entry *entry)
{
	struct view *view = context;
	uint8_t match = root_of(view, entry->labels)->match | view->stack_matches[entry->stack];
	frame_id leaf = forced_leaf(view, entry->stack);

	if (leaf)
		match |= match_frame(view, leaf);
	return !(match & MATCH_EXCLUDE) && (match & MATCH_INCLUDE || !view->options->include.count);
}

static stack_id present_stack(struct view *view, const struct profile_entry *entry)
{
	stack_id root = root_of(view, entry->labels)->stack;
	frame_id leaf = forced_leaf(view, entry->stack);
	char unknown[] = "[unknown]";

	if (entry->stack && !leaf)
		return copier_stack(&view->copier, root, entry->stack);
	leaf = leaf ? present_frame(view, leaf) : named_frame(view, unknown, FRAME_OTHER);
	return profile_extend_stack(view->copier.into, root, leaf);
}

static void view_start(struct view *view, struct profile *into)
{
	view->copier = copier_start(into, view->profile);
	view->copier.translate = translate_frame;
	view->copier.place = view->options->names_unresolved ? name_for_caller : NULL;
	view->copier.context = view;
	view->stack_matches = match_stacks(view);
	view->roots = xcalloc(profile_labels_count(view->profile) + 1, sizeof(*view->roots));
}

static void view_finish(struct view *view)
{
	copier_finish(&view->copier);
	free(view->stack_matches);
	free(view->roots);
}

static bool present_entry(void *context, struct profile_entry *entry)
{
	struct view *view = context;

	if (!passes_filters(view, entry))
		return false;
	entry->stack = present_stack(view, entry);
	entry->labels = copier_labels(&view->copier, entry->labels);
	return true;
}

bool view_groups_by_id(const struct view_options *options)
{
	vec_for_each(key, &options->group_by) {
		if (label_is_id(*key))
			return true;
	}
	return false;
}

struct profile *view_with_id_labels(const struct profile *profile,
				    const struct view_options *options)
{
	return view_groups_by_id(options) ? profile_with_id_labels(profile) : NULL;
}

static struct profile *present(const struct profile *recorded, const struct view_options *options,
			       bool for_rows)
{
	cleanup(profile_freep) struct profile *labelled = view_with_id_labels(recorded, options);
	const struct profile *profile = labelled ?: recorded;
	cleanup(view_finish) struct view view = { .profile = profile,
						  .options = options,
						  .for_rows = for_rows };
	struct profile *shown = profile_new_like(profile);
	event_id event = view_event(profile, options);
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	view_start(&view, shown);
	for (size_t i = 0; i < count; i++) {
		struct profile_entry entry = entries[i];

		if (for_rows && (entry.event != event || !profile_value(profile, &entry)))
			continue;
		if (present_entry(&view, &entry))
			profile_append(shown, &entry);
	}
	if (options->keeps_history && !for_rows)
		copier_add_history(&view.copier, &(struct history_copy){ .place = present_entry,
									 .context = &view });
	return shown;
}

struct profile *profile_view(const struct profile *profile, const struct view_options *options)
{
	return present(profile, options, false);
}

struct profile *profile_view_for_rows(const struct profile *profile,
				      const struct view_options *options)
{
	struct view_options naming = *options;

	naming.names_unresolved = true;
	return present(profile, &naming, true);
}

struct filtering {
	struct view *view;
	struct copier *copier;
};

static bool copy_if_passing(void *context, struct profile_entry *entry)
{
	const struct filtering *filtering = context;

	if (!passes_filters(filtering->view, entry))
		return false;
	copier_place(filtering->copier, entry);
	return true;
}

struct profile *profile_filter(const struct profile *recorded, const struct view_options *options)
{
	cleanup(profile_freep) struct profile *labelled = view_with_id_labels(recorded, options);
	const struct profile *profile = labelled ?: recorded;
	cleanup(profile_freep) struct profile *roots = profile_new();
	cleanup(view_finish) struct view view = { .profile = profile, .options = options };
	cleanup(copier_finish) struct copier copier =
		copier_start(profile_new_like(profile), profile);
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	view_start(&view, roots);
	for (size_t i = 0; i < count; i++) {
		if (passes_filters(&view, &entries[i]))
			copier_add_entry(&copier, &entries[i], entries[i].event, 0);
	}
	copier_add_history(&copier, &(struct history_copy){
					    .place = copy_if_passing,
					    .context = &(struct filtering){ &view, &copier } });
	return copier.into;
}

void profile_flatten(struct profile *into, event_id as, const struct profile *recorded,
		     const struct view_options *options, void (*escape)(char *name))
{
	cleanup(profile_freep) struct profile *labelled = view_with_id_labels(recorded, options);
	const struct profile *profile = labelled ?: recorded;
	cleanup(view_finish) struct view view = {
		.profile = profile, .options = options, .flat = true, .escape = escape
	};
	event_id event = view_event(profile, options);
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	view_start(&view, into);
	for (size_t i = 0; i < count; i++) {
		int64_t value = profile_value(profile, &entries[i]);

		if (value && entries[i].event == event && passes_filters(&view, &entries[i]))
			profile_add(into, present_stack(&view, &entries[i]), 0, as, 0, value, 0);
	}
}
