#include "format/jfr/stints.h"

#include "format/jfr/parts.h"

static int compare_stints(const void *left, const void *right)
{
	const struct stint *a = left, *b = right;

	return COMPARE(a->thread, b->thread) ?: COMPARE(a->from, b->from) ?: COMPARE(a->span, b->span);
}

/* Moments with no span have served to part the others, and go. */
static void join_moments(stint_list *stints)
{
	struct stint *open = NULL;
	size_t kept = 0;

	vec_for_each(moment, stints) {
		bool is_same_thread = open && open->thread == moment->thread;

		if (is_same_thread && open->span == moment->span) {
			open->until = MAX(open->until, moment->until);
			open->labels = moment->labels;
			continue;
		}
		if (is_same_thread)
			open->until = MIN(open->until, moment->from);
		open = moment->span ? &stints->items[kept++] : NULL;
		if (open)
			*open = *moment;
	}
	stints->count = kept;
}

/* One name can stand for many virtual threads, whose requests overlap. */
static bool is_one_thread(const struct profile *profile, labels_id labels)
{
	return profile_label(profile, labels, LABEL_TID) ||
	       profile_label(profile, labels, LABEL_VTID);
}

stint_list stints_find(struct jfr_pools *pools)
{
	const struct history *history = profile_history(pools->profile);
	stint_list stints = { 0 };

	if (!history_has_spans(history))
		return stints;
	vec_for_each(moment, &history->moments) {
		uint64_t from = jfr_time_of(moment->offset_ns);

		if (is_one_thread(pools->profile, moment->labels))
			vec_push(&stints,
				 { jfr_pool_thread(pools, moment->labels), moment->span,
				   moment->labels, from,
				   .until = MAX(jfr_time_of(moment_end(moment)), from + 1) });
	}
	vec_sort(&stints, compare_stints);
	join_moments(&stints);
	for (size_t i = stints.count; i--;) {
		struct stint *stint = &stints.items[i], *next = stint + 1;
		bool touches = i + 1 < stints.count && next->thread == stint->thread &&
			       next->from <= stint->until;

		stint->free_at = touches ? next->free_at : stint->until;
	}
	return stints;
}

uint64_t stints_avoid(const stint_list *stints, uint32_t thread, uint64_t time)
{
	const struct stint *items = stints->items;
	size_t begun = count_leading(i, stints->count,
				     items[i].thread < thread ||
					     (items[i].thread == thread && items[i].from <= time));

	return begun && items[begun - 1].thread == thread ? MAX(time, items[begun - 1].free_at)
							  : time;
}
