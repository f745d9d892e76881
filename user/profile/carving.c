#include "profile/carving.h"

/* The key is the start of a struct profile_entry. */
struct kind {
	stack_id stack;
	labels_id labels;
	event_id event;
	uint32_t first, last; /* positions in carving.shares, from 1, of those that are left */
};

#define KIND_SHAPE ((struct record_shape){ sizeof(struct kind), offsetof(struct kind, first) })

/* What a moment, or a span, has yet to take of one kind. */
struct carved_share {
	const struct moment *moment;
	int64_t count, weight;
	uint32_t next;
};

static uint32_t add_share(struct carving *carving, struct kind *kind, const struct moment *moment)
{
	vec_push(&carving->shares, { .moment = moment });
	if (kind->last)
		carving->shares.items[kind->last - 1].next = carving->shares.count;
	else
		kind->first = carving->shares.count;
	return kind->last = carving->shares.count;
}

struct carving carving_start(const struct profile *profile, enum carving_grain grain)
{
	const struct history *history = profile_history(profile);
	size_t count = history ? history->moments.count : 0;
	struct carving carving = { profile, .kind_of = xcalloc(count + 1, sizeof(uint32_t)) };
	struct table of_span = { 0 }; /* by kind and span: the position of their share */

	for (size_t i = 0; i < count; i++) {
		const struct moment *moment = &history->moments.items[i];
		const struct profile_entry entry = moment_entry(moment);
		uint32_t id = carving.kind_of[i] =
			record_set_intern(&carving.kinds, KIND_SHAPE, &entry);
		struct kind *kind = record_set_get(&carving.kinds, KIND_SHAPE, id);
		uint64_t own = 0, *position = &own;

		if (grain == CARVE_BY_SPAN && !moment->span)
			continue;
		if (grain == CARVE_BY_SPAN)
			position =
				&table_insert(&of_span, (uint64_t)id << 32 | moment->span)->value;
		*position = *position ?: add_share(&carving, kind, moment);
		carving.shares.items[*position - 1].count += moment->count;
		carving.shares.items[*position - 1].weight += moment->weight;
	}
	table_clear(&of_span, NULL);
	return carving;
}

void carving_finish(struct carving *carving)
{
	record_set_clear(&carving->kinds);
	free(carving->kind_of);
	vec_free(&carving->shares);
}

uint32_t carving_kind(const struct carving *carving, const struct profile_entry *entry)
{
	return record_set_find(&carving->kinds, KIND_SHAPE, entry);
}

bool carving_next(struct carving *carving, struct profile_entry *entry, struct carved_part *out)
{
	if (!entry->count && !entry->weight)
		return false;

	uint32_t id = carving->shares.count ? carving_kind(carving, entry) : 0;
	struct kind *kind = id ? record_set_get(&carving->kinds, KIND_SHAPE, id) : NULL;

	*out = (struct carved_part){ *entry, NULL };
	while (kind && kind->first) {
		struct carved_share *share = &carving->shares.items[kind->first - 1];
		int64_t count = MAX(MIN(share->count, entry->count), 0);
		int64_t weight = MAX(MIN(share->weight, entry->weight), 0);

		/* A share that has only its count left must not keep others from the weight. */
		if (!count && !weight) {
			kind->first = share->next;
			continue;
		}
		share->count -= out->entry.count = count;
		share->weight -= out->entry.weight = weight;
		out->moment = share->moment;
		break;
	}
	entry->count -= out->entry.count;
	entry->weight -= out->entry.weight;
	return true;
}
