/* Adds one profile to another, which may have other periods and another start. */
#include "profile/merge.h"

#include "profile/copy.h"
#include "profile/history.h"
#include "profile/machine_code.h"

/* How an event's counts change when they move to another profile. */
struct conversion {
	struct profile_event event; /* as it is added there */
	event_id id; /* there */
	uint64_t times, per;
	uint64_t carry; /* what rounding has left out so far, in 1/@per */
};

static struct conversion conversion_to(const struct profile *into,
				       const struct profile_event *added)
{
	struct conversion conversion = { .event = *added, .times = 1, .per = 1 };
	int index = profile_find_event(into, added->name);
	uint64_t period = index < 0 ? 0 : profile_event(into, index)->period;

	if (period && added->period && !added->shows_weight) {
		conversion.times = added->period;
		conversion.per = conversion.event.period = period;
		conversion.carry = period / 2;
	}
	return conversion;
}

static __uint128_t convert(struct conversion *conversion, uint64_t count)
{
	if (conversion->times == conversion->per)
		return count;
	__uint128_t scaled = (__uint128_t)count * conversion->times + conversion->carry;

	conversion->carry = scaled % conversion->per;
	return scaled / conversion->per;
}

static int check_events(const struct profile *into, const struct profile *from, struct error *err)
{
	for (event_id event = 0; event < profile_event_count(from); event++) {
		const struct profile_event *added = profile_event(from, event);
		int index = profile_find_event(into, added->name);
		if (index < 0)
			continue;

		const struct profile_event *known = profile_event(into, index);
		bool same_weight = strcmp(known->unit, added->unit) == 0;

		if (!same_weight || known->shows_weight != added->shows_weight)
			return error_set(
				err, -EINVAL,
				"cannot merge %s in %s with %s in %s: report them separately",
				added->name, same_weight ? profile_value_unit(added) : added->unit,
				known->name, same_weight ? profile_value_unit(known) : known->unit);

		struct profile_sums old = profile_sums(into, index),
				    more = profile_sums(from, event);
		struct conversion conversion = conversion_to(into, added);

		if (convert(&conversion, more.count) + old.count > PROFILE_MAX_TOTAL ||
		    (__int128_t)more.weight + old.weight > PROFILE_MAX_TOTAL)
			return error_set(err, -EOVERFLOW,
					 "the total of %s would pass 2^62: report fewer files",
					 added->name);
	}
	return 0;
}

/* Makes the timeline of @into cover that of @from, and returns the merging's shift. */
static uint64_t merge_timeline(struct profile *into, const struct profile *from)
{
	struct profile_info *info = profile_info(into);
	const struct profile_info *added = profile_info(from);

	if (!info->start_unix_ns)
		info->start_unix_ns = added->start_unix_ns;
	if (added->start_unix_ns && added->start_unix_ns < info->start_unix_ns)
		profile_start_earlier(into, info->start_unix_ns - added->start_unix_ns);

	uint64_t shift_ns = added->start_unix_ns ? added->start_unix_ns - info->start_unix_ns : 0;

	info->duration_ns = MAX(info->duration_ns, shift_ns + added->duration_ns);
	profile_widen_buckets(into, profile_bucket_ns(from));
	return shift_ns + profile_half_bucket_ns(from);
}

/* Keeps a description only as long as it is true of everything merged. */
static void merge_description(struct profile *into, string_id *known, const struct profile *from,
			      string_id added, const char *mixed)
{
	added = frames_import_string(profile_frames(into), profile_frames(from), added);
	if (*known && added && *known != added)
		*known = frames_intern_string(profile_frames(into), mixed);
	else if (added)
		*known = added;
}

static void merge_info(struct profile *into, const struct profile *from)
{
	struct profile_info *info = profile_info(into);
	const struct profile_info *added = profile_info(from);
	/* A run that was never throttled has counted no periods, so no share of both is known. */
	bool has_periods = (info->quota_periods || !info->samples) &&
			   (added->quota_periods || !added->samples);

	merge_description(into, &info->target, from, added->target, "several targets");
	merge_description(into, &info->jvm, from, added->jvm, "several JVMs");
	if (!info->executable)
		info->executable = frames_import_string(profile_frames(into), profile_frames(from),
							added->executable);
	info->several_processes |= added->several_processes;
	info->samples += added->samples;
	info->complete += added->complete;
	info->lost += added->lost;
	info->approximate += added->approximate;
	info->compiled += added->compiled;
	info->exact += added->exact;
	info->quota_periods = has_periods ? info->quota_periods + added->quota_periods : 0;
	info->throttled_periods =
		has_periods ? info->throttled_periods + added->throttled_periods : 0;
}

static void merge_code(struct profile *into, const struct machine_code *added)
{
	if (!added)
		return;

	struct machine_code *code = profile_code(into) ?: machine_code_new();

	vec_for_each(piece, &added->pieces)
		machine_code_add(code, added, piece);
	profile_set_code(into, code);
}

int merging_start(struct merging *merging, struct profile *into, const struct profile *from,
		  struct error *err)
{
	int rc = check_events(into, from, err);
	if (rc < 0)
		return rc;
	if (profile_memory(into) > PROFILE_MAX_MEMORY) {
		error_set(err, -EFBIG,
			  "the merged stacks need more than 2 GiB: report fewer files, a "
			  "shorter period or one service");
		return -EFBIG;
	}

	merging->conversions = xcalloc(profile_event_count(from) + 1, sizeof(struct conversion));
	merging->shift_ns = merge_timeline(into, from);
	merge_info(into, from);
	merge_code(into, profile_code(from));
	for (event_id event = 0; event < profile_event_count(from); event++) {
		struct conversion *conversion = &merging->conversions[event];

		*conversion = conversion_to(into, profile_event(from, event));
		conversion->id = profile_add_event(into, &conversion->event);
	}
	return 0;
}

void merging_finish(struct merging *merging)
{
	free(merging->conversions);
}

void merging_convert(struct merging *merging, struct profile_entry *entry)
{
	struct conversion *conversion = &merging->conversions[entry->event];

	entry->count = (int64_t)convert(conversion, entry->count);
	entry->event = conversion->id;
}

struct history_merge {
	struct merging *merging;
	struct copier *copier;
};

static bool place_moment(void *context, struct profile_entry *entry)
{
	const struct history_merge *merge = context;

	merging_convert(merge->merging, entry);
	copier_place(merge->copier, entry);
	return true;
}

void merging_add_history(struct merging *merging, struct copier *copier)
{
	uint64_t start = profile_info(copier->from)->start_unix_ns;

	copier_add_history(
		copier,
		&(struct history_copy){
			.shift_ns =
				start ? (int64_t)(start - profile_info(copier->into)->start_unix_ns)
				      : 0,
			.place = place_moment,
			.context = &(struct history_merge){ merging, copier } });
}

static bool lacks_history(const struct profile *profile)
{
	size_t count;

	profile_entries(profile, &count);
	return count && !profile_history(profile);
}

int profile_merge(struct profile *into, const struct profile *from, struct error *err)
{
	cleanup(merging_finish) struct merging merging = { 0 };
	int rc = merging_start(&merging, into, from, err);
	if (rc < 0)
		return rc;

	cleanup(copier_finish) struct copier copier = copier_start(into, from);
	size_t count;
	const struct profile_entry *entries = profile_entries(from, &count);
	bool is_partial = lacks_history(into) || lacks_history(from);

	for (size_t i = 0; i < count; i++) {
		struct profile_entry entry = entries[i];

		merging_convert(&merging, &entry);
		copier_add_entry(&copier, &entry, entry.event, merging.shift_ns);
	}
	merging_add_history(&merging, &copier);
	if (is_partial && profile_history(into))
		profile_history(into)->is_partial = true;
	return 0;
}
