/* The chosen samples as a file: the page for the frame, or a download. */
#include <ctype.h>

#include "base/clock.h"
#include "base/text.h"
#include "format/formats.h"
#include "format/merger.h"
#include "profile/host_labels.h"
#include "web/query.h"
#include "web/workers.h"

/* A writer makes copies of the profile, so the profiles of one query get this part of its memory.
 */
#define PROFILE_SHARE_OF_MEMORY 5
/* One that can always be made to fit gets less, so that its page comes and opens quickly. */
#define THINNED_SHARE_OF_MEMORY 12
/* In a longer period, a JVM's warm-up is too small a part to make a finding. */
#define LONGEST_WARM_UP_MS (30 * 60 * 1000ULL)
#define SERVICE_MATCH LABEL_SERVICE "="

/* A thread's id says nothing across restarts. */
static const char *const labels_not_viewed[] = { LABEL_TID, LABEL_VTID, NULL };

static int check_has_samples(const struct store_result *result, const struct store_query *asked,
			     const char *event, struct error *err)
{
	int id = event ? profile_find_event(result->profile, event) : 0;

	if (!result->windows_stored)
		return error_set(err, -ENODATA, "the store has no window yet");
	if (!result->windows_read)
		return error_set(err, -ENODATA, "%s",
				 result->skipped.count ? "no window of this time can be read"
						       : "nothing was recorded in this time");
	if (id >= 0 && (size_t)id < profile_event_count(result->profile) &&
	    profile_total(result->profile, (event_id)id))
		return 0;
	return error_set(err, -ENODATA, "no %s%ssample %s", event ?: "", event ? " " : "",
			 asked->match_count ? "of this time has these labels"
					    : "was taken in this time");
}

/* @detail says what to leave out. */
static int read_profile(struct query *query, const struct chosen_samples *chosen,
			const struct store_query *detail, struct profile **out, struct error *err)
{
	cleanup(store_result_clear) struct store_result result = { 0 };
	struct store_query asked = query_for(chosen);
	size_t sides = query->parameters.base.is_given ? 2 : 1;

	asked.event = detail->event;
	asked.history = detail->history;
	asked.dropped_labels = detail->dropped_labels;
	asked.drops_timeline = detail->drops_timeline;
	asked.may_thin = detail->may_thin;
	asked.max_bytes = query->max_bytes /
			  (detail->may_thin ? THINNED_SHARE_OF_MEMORY : PROFILE_SHARE_OF_MEMORY) /
			  sides;
	int rc = store_read(query->store, &asked, &result, err);

	if (rc == -EFBIG)
		return explain_memory_limit(query->max_bytes, err);
	if (rc < 0)
		return rc;
	/* The graph that may be thinned shows no timeline, so nobody would miss it. */
	if (detail->may_thin && result.lost_detail == LOST_TIMELINE)
		result.lost_detail = LOST_NOTHING;
	query_note_gaps(query, &result);
	rc = check_has_samples(&result, &asked, query->parameters.event, err);
	if (rc == 0)
		*out = take(result.profile);
	return rc;
}

/* The values that were chosen, such as "cart 1.4.2". */
static char *title_of(const struct chosen_samples *chosen)
{
	char *title = xstrdup(chosen->matches.count ? "" : "All services");

	vec_for_each(match, &chosen->matches) {
		cleanup(freep) char *before = title;
		bool is_service = text_starts_with(*match, SERVICE_MATCH);

		title = xasprintf("%s%s%s", before, *before ? " " : "",
				  *match + (is_service ? strlen(SERVICE_MATCH) : 0));
	}
	title[text_clean(title, strlen(title))] = '\0';
	return title;
}

/* Only letters, digits, dots and dashes, so that no label means anything in a header or a path. */
static void name_file(struct query *query, const struct output_request *request)
{
	char *name = query->answer->file_name, start[STORE_TIME_SIZE];

	store_time_text(profile_info(request->profile)->start_unix_ns / NS_PER_MS, start);
	snprintf(name, sizeof(query->answer->file_name), "jprof-%.80s-%.32s-%.15sZ%s%.16s",
		 request->options->title, request->options->event, start,
		 request->base ? "-diff" : "", strchr(query->name, '.'));
	for (; *name; name++) {
		if (!isalnum((unsigned char)*name) && *name != '.')
			*name = '-';
	}
}

static bool has_several_services(const struct profile *profile)
{
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);
	const char *first = count ? profile_label(profile, entries[0].labels, LABEL_SERVICE) : NULL;

	for (size_t i = 1; i < count; i++) {
		const char *service = profile_label(profile, entries[i].labels, LABEL_SERVICE);

		if (strcmp(service ?: "", first ?: "") != 0)
			return true;
	}
	return false;
}

static int write_profile(struct query *query, const struct output_format *format,
			 const struct store_query *detail, bool is_download, struct error *err)
{
	const struct parameters *parameters = &query->parameters;
	cleanup(profile_freep) struct profile *profile = NULL;
	cleanup(profile_freep) struct profile *base = NULL;
	cleanup(freep) char *title = title_of(&parameters->chosen);
	int rc = read_profile(query, &parameters->chosen, detail, &profile, err);

	if (rc < 0)
		return rc;
	/* Without its pid, a process that was restarted is one box. */
	cleanup(view_options_free) struct view_options options = {
		.without_ids = !is_download || parameters->base.is_given,
		.title = title,
		.event = parameters->event ?: profile_event(profile, 0)->name
	};

	if (parameters->base.is_given) {
		rc = read_profile(query, &parameters->base, detail, &base, err)
			     ?: check_comparable(profile, base, options.event, err);
		if (rc < 0)
			return error_wrap(err, rc, "nothing to compare with");
	}
	const struct output_request request = { .profile = profile,
						.base = base,
						.options = &options };

	if (is_download)
		name_file(query, &request);
	/* Every JVM's process is called java, so without this they would all be one box. */
	if (format->is_drawn &&
	    (has_several_services(profile) || (base && has_several_services(base))))
		vec_push(&options.group_by, LABEL_SERVICE);
	snprintf(query->answer->type, sizeof(query->answer->type), "%s",
		 is_download ? "application/octet-stream" : "text/html; charset=utf-8");
	return format->write(query->body, &request, err);
}

static enum history_wish history_wish_of(const struct parameters *parameters)
{
	if (parameters->base.is_given)
		return HISTORY_UNWANTED;
	return parameters->lists_requests ? HISTORY_NEEDED : HISTORY_IF_SHORT;
}

int query_view(struct query *query, struct error *err)
{
	const struct chosen_samples *chosen = &query->parameters.chosen;
	bool compares = query->parameters.base.is_given;
	bool is_long = chosen->until_unix_ms - chosen->since_unix_ms > LONGEST_WARM_UP_MS;
	const struct store_query detail = {
		/* Findings weigh one event against another, and a comparison has none. */
		.event = compares ? query->parameters.event : NULL,
		.dropped_labels = labels_not_viewed,
		/* It tells a finding from warm-up, and a change from what comes and goes. */
		.drops_timeline = !compares && is_long,
		/* A comparison would take the noise of thinning for a change. */
		.may_thin = !compares,
		.history = history_wish_of(&query->parameters),
	};

	return write_profile(query, output_format_of("view.html", err), &detail, false, err);
}

int query_download(struct query *query, struct error *err)
{
	const struct output_format *format = output_format_of(query->name, err);

	if (!format)
		return -EINVAL;
	if (query->parameters.base.is_given && !format->shows_diff)
		return error_set(err, -EINVAL, "%s cannot hold a comparison: choose %s",
				 query->name, output_format_list(OUTPUT_SHOWS_DIFF, "").text);
	const struct store_query detail = {
		.event = format->holds_all_events ? NULL : query->parameters.event,
		.drops_timeline = !format->holds_all_events,
		.history = format->holds_all_events ? history_wish_of(&query->parameters)
						    : HISTORY_UNWANTED,
	};

	return write_profile(query, format, &detail, true, err);
}
