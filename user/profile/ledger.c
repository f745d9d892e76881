#include "profile/ledger.h"

struct posting posting_of(const struct observation *observation, stack_id stack, labels_id labels)
{
	const struct observed_time counted = { observation->time, observation->duration };

	return (struct posting){
		.entry = { stack, labels, observation->event, .count = (int64_t)observation->count,
			   .weight = (int64_t)observation->weight },
		.counted = counted,
		.seen = observation->seen.time ? observation->seen : counted,
		.ids = observation->request.ids,
		.is_unattributed = observation->is_unattributed,
	};
}

void ledger_open(struct ledger *ledger, struct profile *profile)
{
	ledger_close(ledger);
	ledger->profile = profile;
	ledger->history = profile_need_history(profile);
	ledger->history->max_moments = ledger->max_moments;
	ledger->history->has_only_requests = ledger->keeps_only_requests;
}

void ledger_close(struct ledger *ledger)
{
	table_clear(&ledger->last_waits, NULL);
}

static bool has_ids(const struct history *history, span_ref span, const struct span_ids *ids)
{
	return span ? memcmp(&history_span(history, span)->ids, ids, sizeof(*ids)) == 0
		    : !span_ids_exist(ids);
}

/* A long wait comes in parts, which would otherwise fill the history with idle threads. */
static void add_wait(struct ledger *ledger, const struct moment *moment, const struct span_ids *ids)
{
	struct history *history = ledger->history;

	if (ledger->thinnings != history->thinnings)
		table_clear(&ledger->last_waits, NULL);
	ledger->thinnings = history->thinnings;

	uint64_t *position =
		&table_insert(&ledger->last_waits, (uint64_t)moment->labels << 16 | moment->event)
			 ->value;
	struct moment *last = *position ? &history->moments.items[*position - 1] : NULL;

	if (!last || last->stack != moment->stack || moment_end(last) != moment->offset_ns ||
	    !has_ids(history, last->span, ids)) {
		history_add(history, *moment, ids);
		*position = history->moments.count;
		return;
	}
	last->duration_ns += moment->duration_ns;
	last->count += moment->count;
	last->weight += moment->weight;
	if (last->span)
		history_intern_span(history, &(struct span){ *ids, .first_ns = last->offset_ns,
							     .last_ns = moment_end(last) });
}

void ledger_post(struct ledger *ledger, const struct posting *posting)
{
	const struct profile_entry *entry = &posting->entry;

	profile_add_over(ledger->profile, entry, (int64_t)(posting->counted.time - ledger->start),
			 posting->counted.duration);
	if (posting->is_unattributed || (!entry->count && !entry->weight) ||
	    (ledger->keeps_only_requests && !span_ids_exist(&posting->ids)))
		return;

	const struct moment moment = {
		.offset_ns = (int64_t)(posting->seen.time - ledger->start),
		.duration_ns = posting->seen.duration,
		.count = entry->count,
		.weight = entry->weight,
		.stack = entry->stack,
		.labels = entry->labels,
		.event = entry->event,
		.is_stretched = posting->seen.duration != posting->counted.duration,
	};

	if (moment.duration_ns && !moment.is_stretched)
		add_wait(ledger, &moment, &posting->ids);
	else
		history_add(ledger->history, moment, &posting->ids);
}
