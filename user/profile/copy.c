#include "profile/copy.h"

struct copied_stack {
	stack_id root_plus_1; /* what it was last hung under; 0 if it was never copied */
	stack_id copy;
};

struct copier copier_start(struct profile *into, const struct profile *from)
{
	return (struct copier){
		.into = into,
		.from = from,
		.frames = xcalloc(frames_count(profile_frames(from)) + 1, sizeof(frame_id)),
		.label_sets = xcalloc(profile_labels_count(from) + 1, sizeof(labels_id)),
		.stacks = xcalloc(profile_stack_count(from) + 1, sizeof(struct copied_stack)),
	};
}

void copier_finish(struct copier *copier)
{
	free(copier->frames);
	free(copier->label_sets);
	free(copier->stacks);
	vec_free(&copier->path);
}

frame_id copier_frame(struct copier *copier, frame_id frame)
{
	frame_id *known = &copier->frames[frame];

	if (!*known && copier->translate)
		*known = 1 + copier->translate(copier->context, frame);
	else if (!*known)
		*known = 1 + frames_import(profile_frames(copier->into),
					   profile_frames(copier->from), frame);
	return *known - 1;
}

stack_id copier_stack(struct copier *copier, stack_id root, stack_id stack)
{
	while (stack && copier->stacks[stack].root_plus_1 != root + 1) {
		vec_push(&copier->path, stack);
		stack = profile_stack(copier->from, stack).parent;
	}

	stack_id copy = stack ? copier->stacks[stack].copy : root;

	while (copier->path.count) {
		stack = copier->path.items[--copier->path.count];
		frame_id frame = copier_frame(copier, profile_stack(copier->from, stack).frame);

		if (frame)
			copy = profile_extend_stack(copier->into, copy, frame);
		copier->stacks[stack] = (struct copied_stack){ root + 1, copy };
	}
	return copy;
}

static string_id import_string(struct profile *into, const struct profile *from, string_id id)
{
	return frames_import_string(profile_frames(into), profile_frames(from), id);
}

labels_id copier_labels(struct copier *copier, labels_id labels)
{
	if (!labels || copier->label_sets[labels])
		return copier->label_sets[labels];

	size_t count;
	const struct label *set = profile_labels(copier->from, labels, &count);
	cleanup(freep) struct label *copy = xcalloc(count, sizeof(*copy));

	for (size_t i = 0; i < count; i++) {
		copy[i].key = import_string(copier->into, copier->from, set[i].key);
		copy[i].value = import_string(copier->into, copier->from, set[i].value);
	}
	copier->label_sets[labels] = profile_intern_labels(copier->into, copy, count);
	return copier->label_sets[labels];
}

static void copy_entry(struct copier *copier, const struct profile_entry *entry, event_id event,
		       uint64_t shift_ns)
{
	profile_add(copier->into, copier_stack(copier, 0, entry->stack),
		    copier_labels(copier, entry->labels), event,
		    entry->bucket * profile_bucket_ns(copier->from) + shift_ns, entry->count,
		    entry->weight);
}

struct profile *profile_new_like(const struct profile *model)
{
	struct profile *profile = profile_new();
	struct profile_info *info = profile_info(profile);

	*info = *profile_info(model);
	info->target = import_string(profile, model, info->target);
	info->jvm = import_string(profile, model, info->jvm);
	for (event_id event = 0; event < profile_event_count(model); event++)
		profile_add_event(profile, profile_event(model, event));
	profile_widen_buckets(profile, profile_bucket_ns(model));
	return profile;
}

struct profile *profile_select(const struct profile *profile,
			       bool (*keep)(void *context, const struct profile_entry *entry),
			       void *context)
{
	cleanup(copier_finish) struct copier copier =
		copier_start(profile_new_like(profile), profile);
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	for (size_t i = 0; i < count; i++) {
		if (keep(context, &entries[i]))
			copy_entry(&copier, &entries[i], entries[i].event, 0);
	}
	return copier.into;
}

static bool has_wanted_labels(void *wanted, const struct profile_entry *entry)
{
	return ((const bool *)wanted)[entry->labels];
}

struct profile *profile_select_label(const struct profile *profile, const char *key,
				     const char *value)
{
	size_t count = profile_labels_count(profile);
	cleanup(freep) bool *wanted = xcalloc(count + 1, sizeof(bool));

	for (labels_id labels = 0; labels <= count; labels++) {
		const char *found = profile_label(profile, labels, key);

		wanted[labels] = found && value ? strcmp(found, value) == 0 : found == value;
	}
	return profile_select(profile, has_wanted_labels, wanted);
}

struct entry_range {
	const struct profile_entry *first, *end;
};

static bool is_in_range(void *context, const struct profile_entry *entry)
{
	const struct entry_range *range = context;

	return entry >= range->first && entry < range->end;
}

struct profile *profile_part(const struct profile *profile, size_t index, size_t parts)
{
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);
	struct entry_range range = { 0 };

	if (count) {
		range.first = entries + count * index / parts;
		range.end = entries + count * (index + 1) / parts;
	}

	struct profile *part = profile_select(profile, is_in_range, &range);
	struct profile_info *info = profile_info(part);

	/* The run's own counts go with the first part, so that they add up once. */
	if (index)
		info->samples = info->complete = info->lost = info->approximate = 0;
	return part;
}

/* How an event's counts change when they move to another profile. */
struct conversion {
	struct profile_event event; /* as it is added there */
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

/* Makes the timeline of @into cover that of @from, and returns where the latter starts on it. */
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
	return shift_ns;
}

/* Keeps a description only as long as it is true of everything merged. */
static void merge_description(struct profile *into, string_id *known, const struct profile *from,
			      string_id added, const char *mixed)
{
	added = import_string(into, from, added);
	if (*known && added && *known != added)
		*known = frames_intern_string(profile_frames(into), mixed);
	else if (added)
		*known = added;
}

static void merge_info(struct profile *into, const struct profile *from)
{
	struct profile_info *info = profile_info(into);
	const struct profile_info *added = profile_info(from);

	merge_description(into, &info->target, from, added->target, "several targets");
	merge_description(into, &info->jvm, from, added->jvm, "several JVMs");
	info->several_processes |= added->several_processes;
	info->samples += added->samples;
	info->complete += added->complete;
	info->lost += added->lost;
	info->approximate += added->approximate;
}

int profile_merge(struct profile *into, const struct profile *from, struct error *err)
{
	int rc = check_events(into, from, err);
	if (rc < 0)
		return rc;
	if (profile_memory(into) > PROFILE_MAX_MEMORY)
		return error_set(err, -EFBIG,
				 "the merged stacks need more than 2 GiB: report fewer files, a "
				 "shorter period or one service");

	size_t event_count = profile_event_count(from);
	cleanup(freep) event_id *events = xcalloc(event_count + 1, sizeof(*events));
	cleanup(freep) struct conversion *conversions =
		xcalloc(event_count + 1, sizeof(*conversions));
	cleanup(copier_finish) struct copier copier = copier_start(into, from);
	uint64_t shift_ns = merge_timeline(into, from);
	size_t count;
	const struct profile_entry *entries = profile_entries(from, &count);

	merge_info(into, from);
	for (event_id event = 0; event < event_count; event++) {
		conversions[event] = conversion_to(into, profile_event(from, event));
		events[event] = profile_add_event(into, &conversions[event].event);
	}
	for (size_t i = 0; i < count; i++) {
		struct profile_entry entry = entries[i];

		entry.count = (int64_t)convert(&conversions[entry.event], entry.count);
		copy_entry(&copier, &entry, events[entry.event], shift_ns);
	}
	return 0;
}
