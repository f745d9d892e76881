/* Copies a history from one profile into another. */
#include "profile/copy.h"
#include "profile/requests.h"

/* Returns whether any of @moment lies in the period. */
static bool cut_moment(const struct history_copy *how, struct moment *moment)
{
	int64_t start = MAX(moment->offset_ns, how->since_ns);
	int64_t end = MIN(moment_end(moment), how->until_ns);

	if (!moment->duration_ns || moment->is_stretched)
		return moment->offset_ns >= how->since_ns && moment->offset_ns < how->until_ns;
	if (start >= end)
		return false;
	moment->count = portion_of(moment->count, end - start, moment->duration_ns);
	moment->weight = portion_of(moment->weight, end - start, moment->duration_ns);
	moment->offset_ns = start;
	moment->duration_ns = end - start;
	return true;
}

static void copy_moment(struct copier *copier, const struct history_copy *how,
			const struct requests *requests, struct moment moment)
{
	struct history *into = profile_history(copier->into);

	if ((how->wanted_spans && !how->wanted_spans[moment.span]) ||
	    (how->is_cut && !cut_moment(how, &moment)))
		return;

	struct profile_entry entry = moment_entry(&moment);

	if (!how->place)
		copier_place(copier, &entry);
	else if (!how->place(how->context, &entry))
		return;
	moment.stack = entry.stack;
	moment.labels = entry.labels;
	moment.event = entry.event;
	moment.count = entry.count;
	moment.offset_ns += how->shift_ns;
	if (!moment.span) {
		history_add(into, moment, NULL);
		return;
	}

	/* Its request's other spans may be left out, and the request must keep its length. */
	const struct request *request = &requests->list.items[requests->of_span[moment.span]];
	const struct span span = { history_span(profile_history(copier->from), moment.span)->ids,
				   request->may_begin_earlier, request->may_end_later,
				   request->first_ns + how->shift_ns,
				   request->last_ns + how->shift_ns };

	history_add(into, moment, &span.ids);
	history_intern_span(into, &span);
}

static bool is_in_period(const struct history_copy *how, int64_t offset_ns)
{
	return !how->is_cut || (offset_ns >= how->since_ns && offset_ns < how->until_ns);
}

/* As cut_moment(). A sum of pauses cannot be cut, and goes where it starts. */
static bool cut_pause(const struct history_copy *how, struct pause *pause)
{
	if (!how->is_cut || !pause->duration_ns || pause->within_ns != pause->duration_ns)
		return is_in_period(how, pause->offset_ns);

	int64_t end = MIN(pause->offset_ns + (int64_t)pause->duration_ns, how->until_ns);

	pause->offset_ns = MAX(pause->offset_ns, how->since_ns);
	pause->duration_ns = pause->within_ns = (uint64_t)end - (uint64_t)pause->offset_ns;
	return pause->offset_ns < end;
}

static string_id copy_string(const struct copier *copier, string_id id)
{
	return frames_import_string(profile_frames(copier->into), profile_frames(copier->from), id);
}

void copier_add_history(struct copier *copier, const struct history_copy *how)
{
	const struct history *from = profile_history(copier->from);

	if (!from)
		return;

	struct history *into = profile_need_history(copier->into);
	cleanup(requests_free) struct requests requests = requests_of(copier->from);

	into->has_only_requests |= from->has_only_requests;
	into->is_partial |= from->is_partial;
	into->is_thinned |= from->is_thinned;
	into->whole_from_ns = MAX(into->whole_from_ns, from->whole_from_ns);
	into->lacks_pauses |= from->lacks_pauses;
	vec_for_each(moment, &from->moments)
		copy_moment(copier, how, &requests, *moment);
	vec_for_each(kept, &from->pauses) {
		struct pause pause = *kept;

		if (!cut_pause(how, &pause))
			continue;
		pause.offset_ns += how->shift_ns;
		pause.collector = copy_string(copier, pause.collector);
		pause.cause = copy_string(copier, pause.cause);
		pause.host = copy_string(copier, pause.host);
		history_add_pause(into, &pause);
	}
	vec_for_each(kept, &from->readings) {
		struct jvm_reading reading = *kept;

		reading.offset_ns += how->shift_ns;
		reading.host = copy_string(copier, reading.host);
		if (is_in_period(how, kept->offset_ns))
			history_add_reading(into, &reading);
	}
}
