#include "store/history_plan.h"

#include "base/text.h"
#include "profile/selection.h"

#define TRACE_MATCH LABEL_TRACE_ID "="
/* A request that waits may have no sample in a window, and still be held up by its pauses. */
#define LINGERING_WINDOWS 6

static void list_traces(struct history_plan *plan, const struct store_query *query)
{
	for (size_t i = 0; i < query->match_count; i++) {
		struct span_ids ids = { 0 };

		if (!text_starts_with(query->matches[i], TRACE_MATCH))
			continue;
		if (!id_parse(query->matches[i] + strlen(TRACE_MATCH), ids.trace, TRACE_ID_SIZE)) {
			vec_free(&plan->traces);
			return;
		}
		vec_push(&plan->traces, ids);
	}
}

struct history_plan history_plan_of(const struct store_query *query, size_t windows,
				    bool is_for_profile)
{
	const struct selection selection = { .matches = query->matches,
					     .match_count = query->match_count };
	struct history_plan plan = {
		.names_ids = selection_names_ids(&selection),
		.takes_only_spans = !selection_matches_ids(&selection, NULL),
		.is_short = windows <= STORE_SHORT_PERIOD,
	};

	plan.keeps_history =
		is_for_profile && (plan.takes_only_spans || query->history == HISTORY_NEEDED ||
				   (query->history == HISTORY_IF_SHORT && plan.is_short));
	list_traces(&plan, query);
	return plan;
}

void history_plan_finish(struct history_plan *plan)
{
	vec_free(&plan->traces);
}

static bool may_have_traces(const struct history_plan *plan, struct trace_filter filter)
{
	vec_for_each(ids, &plan->traces) {
		if (trace_filter_may_hold(filter, ids->trace))
			return true;
	}
	return !plan->traces.count;
}

bool history_plan_needs_file(const struct history_plan *plan, const struct window_contents *window)
{
	const struct history_summary *summary = &window->summary;

	if (plan->takes_only_spans && window->has_id_labels)
		return true;
	if (plan->keeps_history && summary->exists &&
	    (plan->lingering || (plan->is_short && !plan->takes_only_spans)))
		return true;
	return (plan->keeps_history || plan->names_ids) && summary->has_spans &&
	       may_have_traces(plan, window->traces);
}

void history_plan_advance(struct history_plan *plan, bool has_chosen_spans)
{
	plan->lingering = has_chosen_spans ? LINGERING_WINDOWS : MAX(plan->lingering, 1) - 1;
}
