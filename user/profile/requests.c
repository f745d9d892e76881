#include "profile/requests.h"

#include "base/clock.h"
#include "profile/id_labels.h"
#include "profile/request_explainer.h"

/* Sampling starts and stops in steps, which take time whatever its rate. */
#define LEAST_EDGE_NS (20 * NS_PER_MS)

static int compare_slowest_first(const void *first, const void *second)
{
	const struct request *a = first, *b = second;

	if (request_length(a) != request_length(b))
		return request_length(a) < request_length(b) ? 1 : -1;
	return (a->first_moment > b->first_moment) - (a->first_moment < b->first_moment);
}

static int first_event(const struct profile *profile, const char *preferred, const char *other)
{
	int event = profile_find_event(profile, preferred);

	return event >= 0 ? event : profile_find_event(profile, other);
}

int requests_running_event(const struct profile *profile)
{
	return first_event(profile, "wall", "cpu");
}

/* offcpu also has the parts of a wait that are too short to be a sample of wall. */
int requests_waiting_event(const struct profile *profile)
{
	return first_event(profile, "offcpu", "wall");
}

static uint64_t period_of(const struct profile *profile)
{
	int event = requests_running_event(profile);

	return event < 0 ? 0 : profile_event(profile, event)->period;
}

/* A sample's weight is the time that it stands for. The mean is over that time. */
uint64_t requests_spacing_ns(const struct profile *profile)
{
	const struct history *history = profile_history(profile) ?: &(struct history){ 0 };
	int event = requests_running_event(profile);
	uint64_t period = period_of(profile);
	double time = 0, squares = 0;

	vec_for_each(moment, &history->moments) {
		if (!moment->span || moment->event != event ||
		    (moment->duration_ns && !moment->is_stretched))
			continue;
		time += (double)moment->weight;
		squares += (double)moment->weight * (double)moment->weight;
	}
	return period && squares > 1.5 * (double)period * time ? (uint64_t)(squares / time)
							       : period;
}

bool requests_see_waits(const struct profile *profile)
{
	return requests_waiting_event(profile) >= 0;
}

/* Returns the index of the request that has the span of @moment, which is new. */
static uint32_t add_span(struct requests *requests, struct table *known,
			 const struct moment *moment)
{
	const struct span *span = history_span(profile_history(requests->profile), moment->span);
	const struct host_and_pid process = profile_process_of(requests->profile, moment->labels);
	uint64_t *number =
		&table_insert(known,
			      span_ids_request(&span->ids, jvm_key(process.host, process.pid)))
			 ->value;

	if (!*number) {
		vec_push(&requests->list,
			 { span->ids, process, span->first_ns, span->last_ns, .scale = 1 });
		*number = requests->list.count;
	}
	struct request *request = &requests->list.items[*number - 1];
	struct span whole = { request->ids, request->may_begin_earlier, request->may_end_later,
			      request->first_ns, request->last_ns };

	span_widen(&whole, span);
	request->first_ns = whole.first_ns;
	request->last_ns = whole.last_ns;
	request->may_begin_earlier = whole.may_begin_earlier;
	request->may_end_later = whole.may_end_later;
	return *number - 1;
}

static void find_requests(struct requests *requests, const struct history *history)
{
	cleanup(freep) bool *is_met = xcalloc(history->spans.count + 1, sizeof(bool));
	struct table known = { 0 }; /* one more than the index of each */

	vec_for_each(moment, &history->moments) {
		if (!moment->span)
			continue;
		if (!is_met[moment->span])
			requests->of_span[moment->span] = add_span(requests, &known, moment);
		is_met[moment->span] = true;

		struct request *request = &requests->list.items[requests->of_span[moment->span]];

		/* The end of a window may have come before the route was known. */
		request->endpoint = profile_label(requests->profile, moment->labels, LABEL_ENDPOINT)
					    ?: request->endpoint;
		request->scale = MAX(request->scale, moment->request_scale);
		request->moment_count++;
	}
	table_clear(&known, NULL);
}

static void group_moments(struct requests *requests, const struct history *history)
{
	uint32_t start = 0;

	vec_for_each(request, &requests->list) {
		request->first_moment = start;
		start += request->moment_count;
		request->moment_count = 0;
	}
	requests->moments = xcalloc(start + 1, sizeof(uint32_t));
	for (uint32_t i = 0; i < history->moments.count; i++) {
		span_ref span = history->moments.items[i].span;
		struct request *request =
			span ? &requests->list.items[requests->of_span[span]] : NULL;

		if (request)
			requests->moments[request->first_moment + request->moment_count++] = i;
	}
}

static bool is_near(int64_t a, int64_t b, uint64_t distance)
{
	return (uint64_t)MAX(a, b) - (uint64_t)MIN(a, b) <= distance;
}

/* How near to an edge a request may be cut by it. A CPU's first sample can take two periods. */
static uint64_t edge_width(const struct profile *profile)
{
	return MAX(2 * MIN(period_of(profile), INT64_MAX), LEAST_EDGE_NS);
}

void requests_mark_edges(struct profile *profile)
{
	struct history *history = profile_history(profile);
	uint64_t edge_ns = edge_width(profile);

	for (span_ref ref = 1; history && ref <= history->spans.count; ref++) {
		struct span span = *history_span(history, ref);

		span.may_begin_earlier = is_near(span.first_ns, 0, edge_ns);
		span.may_end_later =
			is_near(span.last_ns, (int64_t)profile_info(profile)->duration_ns, edge_ns);
		history_intern_span(history, &span);
	}
}

struct requests requests_of(const struct profile *profile)
{
	const struct history *history = profile_history(profile);
	struct requests requests = { .profile = profile };

	if (!history_has_spans(history))
		return requests;
	requests.of_span = xcalloc(history->spans.count + 1, sizeof(uint32_t));
	vec_reserve(&requests.list, history->spans.count);
	find_requests(&requests, history);
	group_moments(&requests, history);
	vec_sort(&requests.list, compare_slowest_first);

	uint64_t edge_ns = edge_width(profile);

	vec_for_each(request, &requests.list) {
		request->is_cut = request->may_begin_earlier || request->may_end_later ||
				  is_near(request->first_ns, 0, edge_ns) ||
				  is_near(request->last_ns,
					  (int64_t)profile_info(profile)->duration_ns, edge_ns);
		for (uint32_t i = 0; i < request->moment_count; i++) {
			span_ref span = request_moment(&requests, request, i)->span;

			requests.of_span[span] = request - requests.list.items;
		}
	}
	return requests;
}

void requests_free(struct requests *requests)
{
	vec_free(&requests->list);
	free(requests->moments);
	free(requests->of_span);
	request_explainer_free(requests->explainer);
}

struct profile *profile_of_slow_requests(const struct profile *profile, uint64_t length_ns,
					 bool takes_rest)
{
	cleanup(requests_free) struct requests requests = requests_of(profile);
	size_t spans = profile_history(profile)->spans.count;
	cleanup(freep) bool *wanted = xcalloc(spans + 1, sizeof(bool));

	vec_for_each(request, &requests.list) {
		for (uint32_t i = 0; i < request->moment_count; i++)
			wanted[request_moment(&requests, request, i)->span] =
				(request_length(request) > length_ns) != takes_rest;
	}
	return profile_of_spans(profile, wanted, SPANS_AND_THEIR_LIKE);
}
