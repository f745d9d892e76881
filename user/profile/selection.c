#include "profile/selection.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/copy.h"
#include "profile/id_labels.h"

#define NO_END UINT64_MAX

enum stack_quality {
	STACK_COMPLETE,
	STACK_INCOMPLETE,
	STACK_UNATTRIBUTED,
};

/* The buckets from @first on, and before @end. */
struct steps {
	uint64_t first, end;
};

/* Whether any of the patterns for @key fits @value, or there is none. */
static bool value_matches(const struct selection *selection, const char *key, const char *value)
{
	size_t length = strlen(key);
	bool has_pattern = false;

	for (size_t i = 0; i < selection->match_count; i++) {
		const char *match = selection->matches[i];

		if (strncmp(match, key, length) != 0 || match[length] != '=')
			continue;
		const char *pattern = match + length + 1;
		int flags = label_is_id(key) ? FNM_CASEFOLD : 0;

		if (strcmp(pattern, value) == 0 || fnmatch(pattern, value, flags) == 0)
			return true;
		has_pattern = true;
	}
	return !has_pattern;
}

/* Whether the patterns for the key of @match fit @labels. */
static bool key_matches(const struct selection *selection, const struct profile *profile,
			labels_id labels, const char *match)
{
	cleanup(freep) char *key = xstrdup(match);

	key[strcspn(match, "=")] = '\0';
	return value_matches(selection, key, profile_label(profile, labels, key) ?: "");
}

static bool is_of_id(const char *match)
{
	return text_starts_with(match, LABEL_TRACE_ID "=") ||
	       text_starts_with(match, LABEL_SPAN_ID "=");
}

bool selection_names_ids(const struct selection *selection)
{
	for (size_t i = 0; i < selection->match_count; i++) {
		if (is_of_id(selection->matches[i]))
			return true;
	}
	return false;
}

bool selection_matches_ids(const struct selection *selection, const struct span_ids *ids)
{
	const struct id_texts texts = ids ? id_texts_of(ids) : (struct id_texts){ 0 };

	return value_matches(selection, LABEL_TRACE_ID, texts.trace) &&
	       value_matches(selection, LABEL_SPAN_ID, texts.span);
}

bool selection_matches(const struct selection *selection, const struct profile *profile,
		       labels_id labels)
{
	for (size_t i = 0; i < selection->match_count; i++) {
		if (!key_matches(selection, profile, labels, selection->matches[i]))
			return false;
	}
	return true;
}

/* Returns an enum stack_quality for each stack id. */
static uint8_t *judge_stacks(const struct profile *profile)
{
	const struct frames *frames = profile_frames(profile);
	uint8_t *qualities = xcalloc(profile_stack_count(profile) + 1, 1);

	for (stack_id stack = 1; stack <= profile_stack_count(profile); stack++) {
		struct stack_node node = profile_stack(profile, stack);
		struct frame frame = frames_get(frames, node.frame);
		enum stack_quality own = STACK_COMPLETE;

		if (frame.kind == FRAME_INCOMPLETE)
			own = STACK_INCOMPLETE;
		else if (frame.kind == FRAME_OTHER &&
			 strcmp(frames_string(frames, frame.name), UNATTRIBUTED_FRAME) == 0)
			own = STACK_UNATTRIBUTED;
		qualities[stack] = MAX(own, qualities[node.parent]);
	}
	return qualities;
}

void selection_recount(struct profile *profile)
{
	cleanup(freep) uint8_t *qualities = judge_stacks(profile);
	struct profile_info *info = profile_info(profile);
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	info->samples = info->complete = 0;
	for (size_t i = 0; i < count; i++) {
		if (qualities[entries[i].stack] != STACK_UNATTRIBUTED)
			info->samples += (uint64_t)entries[i].count;
		if (qualities[entries[i].stack] == STACK_COMPLETE)
			info->complete += (uint64_t)entries[i].count;
	}
	info->approximate = MIN(info->approximate, info->samples);
	/* No entry says whether its code was exact, so that share of what is left is unknown. */
	info->compiled = info->exact = 0;
	info->quota_periods = info->throttled_periods = 0;
}

struct completeness profile_completeness(const struct profile *profile, event_id event)
{
	cleanup(freep) uint8_t *qualities = judge_stacks(profile);
	struct completeness sums = { 0 };
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	for (size_t i = 0; i < count; i++) {
		const struct profile_entry *entry = &entries[i];

		if (entry->event != event || qualities[entry->stack] == STACK_UNATTRIBUTED)
			continue;
		sums.all += profile_value(profile, entry);
		if (qualities[entry->stack] == STACK_COMPLETE)
			sums.complete += profile_value(profile, entry);
	}
	return sums;
}

/* A window of release 0.1.0 has one bucket, which is longer than the window. */
uint64_t selection_step_ns(const struct profile *profile)
{
	return MAX(MIN(profile_bucket_ns(profile), profile_info(profile)->duration_ns), 1);
}

/* How many buckets have their middle before @unix_ms. */
static uint64_t buckets_before(const struct profile *profile, uint64_t unix_ms)
{
	const struct profile_info *info = profile_info(profile);
	uint64_t width = selection_step_ns(profile), start_ms = info->start_unix_ns / NS_PER_MS;

	if (unix_ms <= start_ms)
		return 0;
	if (unix_ms - start_ms >= info->duration_ns / NS_PER_MS)
		return NO_END;
	return ((unix_ms - start_ms) * NS_PER_MS + width / 2) / width;
}

uint64_t selection_bucket_ms(const struct profile *profile, uint32_t bucket)
{
	const struct profile_info *info = profile_info(profile);
	uint64_t width = selection_step_ns(profile);
	uint64_t middle_ms = howmany(bucket * width + width - width / 2, NS_PER_MS);

	return info->start_unix_ns / NS_PER_MS +
	       MAX(MIN(middle_ms, info->duration_ns / NS_PER_MS), 1) - 1;
}

uint64_t selection_whole_step_ns(const struct selection *selection, const struct profile *profile)
{
	const struct profile_info *info = profile_info(profile);
	uint64_t width = selection_step_ns(profile), start_ms = info->start_unix_ns / NS_PER_MS;
	uint64_t first = buckets_before(profile, selection->since_unix_ms);

	/* A period that goes on into the next window may hold the middle of a step of that one. */
	if (first == NO_END || selection->since_unix_ms < start_ms ||
	    selection->until_unix_ms > start_ms + (info->duration_ns + width / 2) / NS_PER_MS)
		return 0;
	if (first == buckets_before(profile, selection->until_unix_ms) ||
	    first * width + width / 2 > info->duration_ns)
		return width;
	return 0;
}

static struct steps steps_of(const struct selection *selection, const struct profile *profile)
{
	uint64_t start_ms = profile_info(profile)->start_unix_ns / NS_PER_MS;
	struct steps steps = { buckets_before(profile, selection->since_unix_ms),
			       buckets_before(profile, selection->until_unix_ms) };

	if (selection_whole_step_ns(selection, profile)) {
		steps.first = (selection->since_unix_ms - start_ms) * NS_PER_MS /
			      selection_step_ns(profile);
		steps.end = MAX(steps.end, steps.first + 1);
	}
	return steps;
}

bool selection_takes_all(const struct selection *selection, const struct profile *profile)
{
	struct steps steps = steps_of(selection, profile);

	return !selection->match_count && !steps.first && steps.end == NO_END;
}

struct label_choice {
	struct copier *copier;
	const bool *wanted; /* by labels id */
};

static bool copy_if_wanted(void *context, struct profile_entry *entry)
{
	const struct label_choice *choice = context;

	if (!choice->wanted[entry->labels])
		return false;
	copier_place(choice->copier, entry);
	return true;
}

static struct profile *choose(const struct selection *selection, const struct profile *profile)
{
	const struct steps steps = steps_of(selection, profile);

	if (steps.first == NO_END ||
	    selection->until_unix_ms <= profile_info(profile)->start_unix_ns / NS_PER_MS)
		return NULL;

	cleanup(freep) bool *wanted = xcalloc(profile_labels_count(profile) + 1, sizeof(bool));
	cleanup(copier_finish) struct copier copier =
		copier_start(profile_new_like(profile), profile);
	struct profile_info *info = profile_info(copier.into);
	uint64_t width = selection_step_ns(profile);
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	for (labels_id labels = 0; labels <= profile_labels_count(profile); labels++)
		wanted[labels] = selection_matches(selection, profile, labels);
	for (size_t i = 0; i < count; i++) {
		struct profile_entry entry = entries[i];

		if (!wanted[entry.labels] || entry.bucket < steps.first ||
		    entry.bucket >= steps.end)
			continue;
		entry.bucket -= steps.first;
		copier_add_entry(&copier, &entry, entry.event, 0);
	}
	copier_add_history(
		&copier,
		&(struct history_copy){
			.shift_ns = -(int64_t)(steps.first * width),
			.is_cut = true,
			.since_ns = steps.first ? (int64_t)(steps.first * width) : INT64_MIN,
			.until_ns = steps.end == NO_END ? INT64_MAX : (int64_t)(steps.end * width),
			.place = copy_if_wanted,
			.context = &(struct label_choice){ &copier, wanted } });
	if (steps.end != NO_END)
		info->duration_ns = MIN(info->duration_ns, steps.end * width);
	info->start_unix_ns += steps.first * width;
	info->duration_ns -= MIN(info->duration_ns, steps.first * width);
	selection_recount(copier.into);
	return copier.into;
}

static struct profile *choose_spans(const struct selection *selection,
				    const struct profile *profile)
{
	const struct history *history = profile_history(profile);
	cleanup(freep) bool *wanted = xcalloc(history->spans.count + 1, sizeof(bool));
	cleanup(freep) const char **matches = xcalloc(selection->match_count, sizeof(*matches));
	struct selection others = { selection->since_unix_ms, selection->until_unix_ms, matches,
				    0 };

	for (span_ref span = 1; span <= history->spans.count; span++)
		wanted[span] = selection_matches_ids(selection, &history_span(history, span)->ids);
	for (size_t i = 0; i < selection->match_count; i++) {
		if (!is_of_id(selection->matches[i]))
			matches[others.match_count++] = selection->matches[i];
	}

	cleanup(profile_freep) struct profile *spans =
		profile_of_spans(profile, wanted, SPANS_THEMSELVES);

	return choose(&others, spans);
}

struct profile *selection_apply(const struct selection *selection, const struct profile *profile)
{
	if (!selection_names_ids(selection) || !history_has_spans(profile_history(profile)))
		return choose(selection, profile);
	if (!selection_matches_ids(selection, NULL))
		return choose_spans(selection, profile);

	/* Only the entries have all the samples that are of no request. */
	cleanup(profile_freep) struct profile *labelled = profile_with_id_labels(profile);

	return choose(selection, labelled);
}
