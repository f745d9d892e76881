/* Only a window's own file has its history, and is slow to read. This says which a query reads. */
#pragma once

#include "store/reader.h"
#include "store/rollup.h"

struct history_plan {
	bool names_ids;
	bool takes_only_spans; /* no sample that lacks an id is chosen, so roll-ups give none */
	bool keeps_history; /* the result gets one */
	bool is_short; /* so few windows that the JVMs' figures alone are worth reading them */
	VEC(struct span_ids) traces; /* all that can be chosen; empty if that is not known */
	unsigned int lingering; /* so many more windows may have pauses of a chosen request */
};

/* The period has @windows. With @is_for_profile the result can have a history. */
struct history_plan history_plan_of(const struct store_query *query, size_t windows,
				    bool is_for_profile);
void history_plan_finish(struct history_plan *plan);

/* @window is from a roll-up, with its filter if the plan has traces. */
bool history_plan_needs_file(const struct history_plan *plan, const struct window_contents *window);
/* Call it for each window, in order. */
void history_plan_advance(struct history_plan *plan, bool has_chosen_spans);
