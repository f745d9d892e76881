#include "cli/request_notes.h"

#include "base/log.h"
#include "format/request_table.h"
#include "format/value_text.h"
#include "profile/requests.h"

static struct value_text time_text(uint64_t ns)
{
	return value_text((int64_t)MIN(ns, INT64_MAX), "nanoseconds");
}

int request_notes_check(const struct profile *profile, const char *what, struct error *err)
{
	if (history_has_spans(profile_history(profile)))
		return 0;
	return error_set(
		err, -ENODATA,
		"the %s has no requests: no sample has a trace id. Record a program that is "
		"serving under OpenTelemetry's SDK or agent, without --no-traces, to a .pb.gz",
		what);
}

static void log_exactness(const struct profile *profile)
{
	uint64_t period = requests_spacing_ns(profile);

	if (period && requests_see_waits(profile))
		log_info("a length runs from a request's first sample to its last, so the true one "
			 "is longer, by about %s; short waits and running time are estimated from "
			 "samples that far apart",
			 time_text(period).text);
	else if (requests_see_waits(profile))
		log_info("running time was not recorded, so it is unseen, and a length lacks it at "
			 "either end: record with -e wall");
	else
		log_info("waits were not recorded, so they are unseen, and a length lacks those at "
			 "either end: record with -e wall");
}

static void log_if_partial(const struct history *history)
{
	if (history->is_partial)
		log_info("some of the merged samples have no times or ids, so their requests are "
			 "missing");
}

/* Whether a request had so many samples that it lost some of them. */
static bool has_thinned_request(const struct history *history)
{
	vec_for_each(moment, &history->moments) {
		if (moment->span && moment->scale > 1)
			return true;
	}
	return false;
}

void request_notes_print_table(FILE *out, const struct output_request *request, size_t rows)
{
	const struct history *history = profile_history(request->profile);
	const struct request_table_outcome outcome = request_table_print(out, request, rows);

	fflush(out);
	if (outcome.printed)
		log_exactness(request->profile);
	else
		log_info("no request has a sample among those chosen");
	if (outcome.has_cut)
		log_info("> marks a request that may have begun before the profile, or gone on "
			 "after it");
	if (!history)
		return;
	if (history->whole_from_ns > (outcome.printed < rows ? 0 : outcome.shortest_ns))
		log_info("there were too many samples to keep, so requests shorter than %s may be "
			 "missing: record for less time, or at a lower -F",
			 time_text(history->whole_from_ns).text);
	if (outcome.printed && history->lacks_pauses)
		log_info("some collection pauses were not recorded, so their time is among the "
			 "other parts");
	log_if_partial(history);
}

void request_notes_log_choice(const struct profile *profile, const char *what, uint64_t length_ns,
			      bool with_rest)
{
	const struct history *history = profile_history(profile);
	cleanup(requests_free) struct requests requests = requests_of(profile);
	double slow = 0;
	bool is_estimate = history->whole_from_ns > (with_rest ? 0 : length_ns + 1) ||
			   has_thinned_request(history);

	vec_for_each(request, &requests.list)
		slow += request_length(request) > length_ns ? request->scale : 0;

	/* Late samples bring back requests that were dropped, which would then count twice. */
	cleanup(freep) char *all =
		history->whole_from_ns ? xstrdup("") : xasprintf("%zu ", requests.list.count);

	log_info("%s%.0f of the %srequests that the %s has samples of lasted longer than %s; the "
		 "slowest took %s",
		 history->whole_from_ns > length_ns ? "about " : "", slow, all, what,
		 time_text(length_ns).text,
		 time_text(request_length(&requests.list.items[0])).text);
	if (!requests_see_waits(profile))
		log_exactness(profile);
	if (is_estimate)
		log_info(
			"there were too many samples to keep, so these values are estimated from a "
			"random part of them");
	log_if_partial(history);
}

void request_notes_log_thinned_ids(const struct profile *profile)
{
	const struct history *history = profile_history(profile);

	if (history && history->whole_from_ns)
		log_info(
			"there were too many samples to keep, so those of requests shorter than %s "
			"may have lost their trace_id and span_id",
			time_text(history->whole_from_ns).text);
}

void request_notes_advertise(const struct profile *profile)
{
	cleanup(requests_free) struct requests requests = requests_of(profile);

	if (requests.list.count)
		log_info("samples know their requests: --requests explains the slowest, which took "
			 "at least %s",
			 time_text(request_length(&requests.list.items[0])).text);
}
