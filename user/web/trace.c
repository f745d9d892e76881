/* Finds the requests of one trace. */
#include "base/clock.h"
#include "profile/host_labels.h"
#include "profile/requests.h"
#include "profile/selection.h"
#include "store/missing_ids.h"
#include "web/query.h"

#define SHARE_OF_MEMORY 5
#define MAX_REQUESTS 20

static json_t *describe_request(const struct requests *requests, const struct request *request)
{
	const struct profile *profile = requests->profile;
	labels_id labels = request_moment(requests, request, 0)->labels;
	uint64_t start_ns = profile_info(profile)->start_unix_ns + (uint64_t)request->first_ns;

	return json_pack("{so so sI sI}", "service",
			 json_text(profile_label(profile, labels, LABEL_SERVICE) ?: ""), "endpoint",
			 json_text(request->endpoint ?: ""), "start",
			 (json_int_t)(start_ns / NS_PER_MS), "length",
			 (json_int_t)request_length(request));
}

static json_t *list_sampled_events(const struct profile *profile)
{
	json_t *list = json_array();

	for (event_id event = 0; event < profile_event_count(profile); event++) {
		if (profile_total(profile, event))
			json_array_append_new(list, json_text(profile_event(profile, event)->name));
	}
	return list;
}

static int answer(struct query *query, const struct store_result *result)
{
	cleanup(requests_free) struct requests requests = requests_of(result->profile);
	json_t *list = json_array();

	for (size_t i = 0; i < MIN(requests.list.count, MAX_REQUESTS); i++)
		json_array_append_new(list, describe_request(&requests, &requests.list.items[i]));
	return query_answer_json(query, json_pack("{so sI so sI sI sb}", "requests", list, "count",
						  (json_int_t)requests.list.count, "events",
						  list_sampled_events(result->profile), "since",
						  (json_int_t)result->traced.first_ms, "until",
						  (json_int_t)result->traced.last_ms, "seesWaits",
						  requests_see_waits(result->profile)));
}

int query_trace(struct query *query, struct error *err)
{
	cleanup(store_result_clear) struct store_result result = { 0 };
	struct store_query asked = query_for(&query->parameters.chosen);
	const struct selection selection = { .matches = asked.matches,
					     .match_count = asked.match_count };

	if (selection_matches_ids(&selection, NULL))
		return error_set(err, -EINVAL, "name a trace, as in match=trace_id=ID");
	asked.drops_timeline = true;
	asked.max_bytes = query->max_bytes / SHARE_OF_MEMORY;
	int rc = store_read(query->store, &asked, &result, err);

	if (rc < 0)
		return rc;
	query_note_gaps(query, &result);
	if (history_has_spans(profile_history(result.profile)))
		return answer(query, &result);

	cleanup(freep) char *why = store_explain_missing_ids(&result);

	return error_set(err, -ENODATA, "%s", why);
}
