/* Chooses samples by time and by label, in the same way from a file as from a store's window. */
#pragma once

#include "profile/profile.h"
#include "profile/span_ids.h"

struct selection {
	/* A step of the timeline is chosen if its middle is from @since on, and before @until. */
	uint64_t since_unix_ms, until_unix_ms;
	/* "KEY=PATTERN", as for file names. Every key must match, with any one of its patterns. */
	const char *const *matches;
	size_t match_count;
};

/* A label that @labels lack counts as empty. */
bool selection_matches(const struct selection *selection, const struct profile *profile,
		       labels_id labels);

/* Whether it matches by trace_id or span_id, which only a history has. */
bool selection_names_ids(const struct selection *selection);
/* Whether @ids, which may be NULL, fit its patterns for those two. */
bool selection_matches_ids(const struct selection *selection, const struct span_ids *ids);

/* Whether it leaves out nothing, so that @profile can stand for what selection_apply() gives. */
bool selection_takes_all(const struct selection *selection, const struct profile *profile);

/*
 * A new profile of just the chosen time and labels, or NULL if @profile lies outside the period.
 * It has no machine code, which cannot be sifted.
 */
struct profile *selection_apply(const struct selection *selection, const struct profile *profile);

/*
 * A period that is too short to hold the middle of any step gets the step in which it starts.
 * Returns the length of that step, or 0 for any other period.
 */
uint64_t selection_whole_step_ns(const struct selection *selection, const struct profile *profile);

/* The length of a step of the timeline. */
uint64_t selection_step_ns(const struct profile *profile);

/* The time at which @bucket counts: it is chosen by a period that holds this millisecond. */
uint64_t selection_bucket_ms(const struct profile *profile, uint32_t bucket);

/*
 * Counts the samples of the info again, after some were left out. Lost samples have no labels, so
 * their count stays that of the whole.
 */
void selection_recount(struct profile *profile);

/* In the values that outputs show. What is [unattributed] has no stack, and is in neither. */
struct completeness {
	int64_t complete, all;
};

struct completeness profile_completeness(const struct profile *profile, event_id event);
