#include "format/jfr/parts.h"

#include "profile/carving.h"
#include "profile/copy.h"

struct splitter {
	const struct profile *profile;
	struct carving carving;
	part_list parts;
	struct profile_sums *rests; /* by kind: what no moment accounts for */
	struct profile *timeline; /* of the moments, with their kinds for stacks */
	struct table in_bucket; /* by kind and bucket: an entry of @timeline */
};

static uint64_t bucket_key(uint32_t kind, uint32_t bucket)
{
	return (uint64_t)kind << 32 | bucket;
}

/* A long wait is carved from the entries of several buckets, and is put together again. */
static void carve_moments(struct splitter *splitter, const struct history *history)
{
	size_t count;
	const struct profile_entry *entries = profile_entries(splitter->profile, &count);
	struct carved_part carved;

	vec_for_each(moment, &history->moments)
		vec_push(&splitter->parts,
			 { { moment->stack, moment->labels, .event = moment->event },
			   jfr_time_of(moment->offset_ns),
			   moment->duration_ns,
			   true });
	for (size_t i = 0; i < count; i++) {
		struct profile_sums *rest =
			&splitter->rests[carving_kind(&splitter->carving, &entries[i])];

		for (struct profile_entry left = entries[i];
		     carving_next(&splitter->carving, &left, &carved);) {
			if (carved.moment) {
				struct profile_entry *whole =
					&splitter->parts
						 .items[carved.moment - history->moments.items]
						 .entry;

				whole->count += carved.entry.count;
				whole->weight += carved.entry.weight;
			} else if (rest != splitter->rests) {
				rest->count += carved.entry.count;
				rest->weight += carved.entry.weight;
			}
		}
	}
}

static void index_timeline(struct splitter *splitter)
{
	uint64_t end = profile_bucket_ns(splitter->profile) * PROFILE_MAX_BUCKETS - 1;
	size_t count;

	for (size_t i = 0; i < splitter->parts.count; i++) {
		const struct part *moment = &splitter->parts.items[i];
		uint32_t kind = splitter->carving.kind_of[i];
		struct profile_entry entry = moment->entry;
		uint64_t time = MIN(moment->time, end);

		entry.stack = kind;
		entry.labels = 0;
		if (splitter->rests[kind].count || splitter->rests[kind].weight)
			profile_add_over(splitter->timeline, &entry, (int64_t)time,
					 MIN(moment->length, end - time));
	}

	const struct profile_entry *entries = profile_entries(splitter->timeline, &count);

	for (size_t i = 0; i < count; i++)
		table_insert(&splitter->in_bucket, bucket_key(entries[i].stack, entries[i].bucket))
			->pointer = (void *)&entries[i];
}

/* What of @amount the moments of its bucket leave, up to what is left of the kind's rest. */
static int64_t take_rest(int64_t amount, int64_t *of_moments, int64_t *rest)
{
	int64_t covered = MIN(amount, *of_moments), taken = MIN(amount - covered, *rest);

	*of_moments -= covered;
	*rest -= taken;
	return taken;
}

/*
 * Carving says how much of a kind is left, but takes the moments from its earliest entries. So the
 * rest is put where the entries have more than the moments.
 */
static void add_rest(struct splitter *splitter, struct profile_entry entry)
{
	uint64_t width = profile_bucket_ns(splitter->profile), time = entry.bucket * width;
	uint64_t end = profile_info(splitter->profile)->duration_ns;
	uint32_t kind = carving_kind(&splitter->carving, &entry);
	struct profile_entry none = { 0 };

	if (kind) {
		struct profile_entry *moments =
			table_get(&splitter->in_bucket, bucket_key(kind, entry.bucket)) ?: &none;

		entry.count = take_rest(entry.count, &moments->count, &splitter->rests[kind].count);
		entry.weight =
			take_rest(entry.weight, &moments->weight, &splitter->rests[kind].weight);
	}
	if (entry.count || entry.weight)
		vec_push(&splitter->parts,
			 { entry, time, MIN(width, end - MIN(time, end)), false });
}

part_list parts_find(const struct profile *profile)
{
	struct splitter splitter = { profile, carving_start(profile, CARVE_BY_MOMENT),
				     .timeline = profile_new_like(profile) };
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	splitter.rests = xcalloc(splitter.carving.kinds.count + 1, sizeof(*splitter.rests));
	if (profile_history(profile))
		carve_moments(&splitter, profile_history(profile));
	index_timeline(&splitter);
	for (size_t i = 0; i < count; i++)
		add_rest(&splitter, entries[i]);
	carving_finish(&splitter.carving);
	free(splitter.rests);
	profile_free(splitter.timeline);
	table_clear(&splitter.in_bucket, NULL);
	return splitter.parts;
}
