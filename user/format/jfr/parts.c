#include "format/jfr/parts.h"

#include "profile/carving.h"

static struct part part_of_bucket(const struct profile *profile, struct profile_entry entry)
{
	uint64_t width = profile_bucket_ns(profile), time = entry.bucket * width;
	uint64_t end = profile_info(profile)->duration_ns;

	return (struct part){ entry, time, MIN(width, end - MIN(time, end)), false };
}

part_list parts_find(const struct profile *profile)
{
	const struct history *history = profile_history(profile) ?: &(struct history){ 0 };
	cleanup(carving_finish) struct carving carving = carving_start(profile, CARVE_BY_MOMENT);
	part_list parts = { 0 };
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	vec_reserve(&parts, history->moments.count);
	vec_for_each(moment, &history->moments)
		vec_push(&parts, { { moment->stack, moment->labels, .event = moment->event },
				   jfr_time_of(moment->offset_ns),
				   moment->duration_ns,
				   true });
	for (size_t i = 0; i < count; i++) {
		struct profile_entry left = entries[i];

		for (struct carved_part carved; carving_next(&carving, &left, &carved);) {
			if (!carved.moment) {
				vec_push(&parts, part_of_bucket(profile, carved.entry));
				continue;
			}
			/* A long wait is carved from several buckets, and is put together again. */
			struct profile_entry *whole =
				&parts.items[carved.moment - history->moments.items].entry;

			whole->count += carved.entry.count;
			whole->weight += carved.entry.weight;
		}
	}
	return parts;
}
