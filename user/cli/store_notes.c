#include "cli/store_notes.h"

#include "base/clock.h"
#include "base/log.h"
#include "cli/label_notes.h"
#include "store/missing_ids.h"

struct range_text {
	char first[STORE_TIME_SIZE], last[STORE_TIME_SIZE];
};

static struct range_text text_of(struct unix_range range)
{
	struct range_text text;

	store_time_text(range.first_ms, text.first);
	store_time_text(range.last_ms, text.last);
	return text;
}

static void explain_emptiness(const struct store_result *result, bool names_ids)
{
	const struct range_text stored = text_of(result->stored);
	cleanup(freep) char *why = store_explain_missing_ids(result);

	if (result->windows_read && names_ids)
		log_info("no sample in the %zu windows of that period has that id%s; %s",
			 result->windows_read, result->hints->count > 1 ? " and those labels" : "",
			 why);
	else if (result->windows_read)
		log_info("no sample in the %zu windows of that period%s", result->windows_read,
			 result->hints->count ? " has those labels" : "");
	else if (result->windows_stored)
		log_info("no window is in that period; the store runs from %s to %s", stored.first,
			 stored.last);
	else
		log_info("the store has no window yet");
}

static void tell_covered_time(const struct store_result *result)
{
	const struct range_text covered = text_of(result->covered);

	if (result->whole_step_ns)
		log_info("the store has steps of %.3g s there, so this is the step in which that "
			 "period starts: from %s to %s",
			 (double)result->whole_step_ns / NS_PER_SECOND, covered.first,
			 covered.last);
	/* Scripts that take any message for trouble get none from a query that went well. */
	else if (result->windows_read && isatty(STDERR_FILENO))
		log_info("read the store from %s to %s", covered.first, covered.last);
}

int store_notes_tell(const struct store_result *result, bool names_ids, struct error *err)
{
	size_t entries;

	vec_for_each(skipped, &result->skipped)
		log_warning("skipping %s", skipped->reason);
	int rc = result->windows_read ? label_notes_check_keys(result->hints, err) : 0;

	if (rc < 0)
		return rc;
	tell_covered_time(result);
	profile_entries(result->profile, &entries);
	if (!entries)
		explain_emptiness(result, names_ids);
	label_notes_suggest(result->hints);
	return 0;
}
