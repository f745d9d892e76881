#include "profile/carving.h"

/* The key is the start of a struct profile_entry. */
struct kind {
	stack_id stack;
	labels_id labels;
	event_id event;
	uint32_t open_cell; /* the first of its cells that may have something left; 0: none */
};

#define KIND_SHAPE ((struct record_shape){ sizeof(struct kind), offsetof(struct kind, open_cell) })

/* The entries of one kind in one bucket. */
struct cell {
	uint32_t kind, bucket;
	uint32_t next; /* of its kind */
	uint32_t first_share, last_share; /* positions in carving.shares, from 1 */
	struct profile_sums left; /* that no moment has taken */
};

#define CELL_SHAPE ((struct record_shape){ sizeof(struct cell), offsetof(struct cell, next) })

/* What a moment, or a span, has of one cell. */
struct carved_share {
	const struct moment *moment;
	struct profile_sums sums;
	uint32_t next;
};

struct carver {
	struct carving *carving;
	enum carving_grain grain;
	struct table of_span; /* by cell and span: the position of their share */
};

/* What a moment has yet to find in the entries. */
struct claim {
	const struct moment *moment;
	uint32_t kind;
	struct profile_sums left;
};

static struct cell *cell_at(const struct carving *carving, uint32_t id)
{
	return record_set_get(&carving->cells, CELL_SHAPE, id);
}

static uint32_t find_cell(const struct carving *carving, uint32_t kind, uint32_t bucket)
{
	return record_set_find(&carving->cells, CELL_SHAPE,
			       &(struct cell){ kind, .bucket = bucket });
}

static void list_cells(struct carving *carving)
{
	size_t count;
	const struct profile_entry *entries = profile_entries(carving->profile, &count);

	for (size_t i = 0; i < count; i++) {
		const struct cell key = { carving_kind(carving, &entries[i]),
					  .bucket = entries[i].bucket };
		size_t known = carving->cells.count;

		if (!key.kind)
			continue;
		uint32_t id = record_set_intern(&carving->cells, CELL_SHAPE, &key);
		struct kind *kind = record_set_get(&carving->kinds, KIND_SHAPE, key.kind);
		struct cell *cell = cell_at(carving, id);

		cell->left.count += entries[i].count;
		cell->left.weight += entries[i].weight;
		if (id > known) {
			cell->next = kind->open_cell;
			kind->open_cell = id;
		}
	}
}

static struct profile_sums least_of(struct profile_sums a, struct profile_sums b)
{
	return (struct profile_sums){ MAX(MIN(a.count, b.count), 0),
				      MAX(MIN(a.weight, b.weight), 0) };
}

static void subtract(struct profile_sums *from, struct profile_sums sums)
{
	from->count -= sums.count;
	from->weight -= sums.weight;
}

static bool is_empty(struct profile_sums sums)
{
	return sums.count <= 0 && sums.weight <= 0;
}

static uint32_t add_share(struct carving *carving, struct cell *cell, const struct moment *moment)
{
	vec_push(&carving->shares, { .moment = moment });
	if (cell->last_share)
		carving->shares.items[cell->last_share - 1].next = carving->shares.count;
	else
		cell->first_share = carving->shares.count;
	return cell->last_share = carving->shares.count;
}

/* Gives @claim at most @wanted of the cell @id, which may be 0. */
static void grant(struct carver *carver, struct claim *claim, uint32_t id,
		  struct profile_sums wanted)
{
	struct carving *carving = carver->carving;
	struct cell *cell = id ? cell_at(carving, id) : NULL;
	const struct profile_sums taken =
		cell ? least_of(wanted, cell->left) : (struct profile_sums){ 0 };
	uint64_t own = 0, *position = &own;

	if (is_empty(taken))
		return;
	if (carver->grain == CARVE_BY_SPAN)
		position = &table_insert(&carver->of_span, (uint64_t)id << 32 | claim->moment->span)
				    ->value;
	*position = *position ?: add_share(carving, cell, claim->moment);
	carving->shares.items[*position - 1].sums.count += taken.count;
	carving->shares.items[*position - 1].sums.weight += taken.weight;
	subtract(&cell->left, taken);
	subtract(&claim->left, taken);
}

static uint32_t bucket_at(const struct profile *profile, int64_t offset_ns)
{
	return MIN((uint64_t)MAX(offset_ns, 0) / profile_bucket_ns(profile),
		   PROFILE_MAX_BUCKETS - 1);
}

/* From each bucket that the moment spans, as profile_add_over() has shared it out. */
static void claim_in_time(struct carver *carver, struct claim *claim)
{
	const struct profile *profile = carver->carving->profile;
	const struct moment *moment = claim->moment;
	const struct profile_entry whole = moment_entry(moment);
	uint32_t last = bucket_at(profile, moment_end(moment));

	for (uint32_t bucket = bucket_at(profile, moment->offset_ns); bucket <= last; bucket++) {
		uint64_t elapsed = (bucket + 1) * profile_bucket_ns(profile) - moment->offset_ns;
		struct profile_sums wanted = profile_portion(
			profile, &whole, bucket < last ? elapsed : moment->duration_ns,
			moment->duration_ns);

		wanted.count -= moment->count - claim->left.count;
		wanted.weight -= moment->weight - claim->left.weight;
		grant(carver, claim, find_cell(carver->carving, claim->kind, bucket), wanted);
	}
}

/* Stretching, rounding and merging can each put samples in a bucket beside their own. */
static void claim_elsewhere(struct carver *carver, struct claim *claim)
{
	const struct carving *carving = carver->carving;
	struct kind *kind = record_set_get(&carving->kinds, KIND_SHAPE, claim->kind);
	uint32_t first = bucket_at(carving->profile, claim->moment->offset_ns);
	uint32_t last = bucket_at(carving->profile, moment_end(claim->moment));

	for (uint32_t bucket = first - (first > 0); bucket <= last + 1; bucket++)
		grant(carver, claim, find_cell(carving, claim->kind, bucket), claim->left);
	for (uint32_t id = kind->open_cell; id && !is_empty(claim->left);
	     id = cell_at(carving, id)->next) {
		grant(carver, claim, id, claim->left);
		if (id == kind->open_cell && is_empty(cell_at(carving, id)->left))
			kind->open_cell = cell_at(carving, id)->next;
	}
}

static void share_out(struct carving *carving, enum carving_grain grain)
{
	const struct history *history = profile_history(carving->profile);
	struct carver carver = { carving, .grain = grain };
	VEC(struct claim) unmet = { 0 };

	list_cells(carving);
	vec_for_each(moment, &history->moments) {
		struct claim claim = { moment,
				       carving->kind_of[moment - history->moments.items],
				       { moment->count, moment->weight } };

		if (grain == CARVE_BY_SPAN && !moment->span)
			continue;
		claim_in_time(&carver, &claim);
		if (!is_empty(claim.left))
			vec_push(&unmet, claim);
	}
	vec_for_each(claim, &unmet)
		claim_elsewhere(&carver, claim);
	vec_free(&unmet);
	table_clear(&carver.of_span, NULL);
}

struct carving carving_start(const struct profile *profile, enum carving_grain grain)
{
	const struct history *history = profile_history(profile);
	size_t count = history ? history->moments.count : 0;
	struct carving carving = { profile, .kind_of = xcalloc(count + 1, sizeof(uint32_t)) };

	for (size_t i = 0; i < count; i++) {
		const struct profile_entry entry = moment_entry(&history->moments.items[i]);

		carving.kind_of[i] = record_set_intern(&carving.kinds, KIND_SHAPE, &entry);
	}
	if (grain == CARVE_BY_SPAN ? history_has_spans(history) : count)
		share_out(&carving, grain);
	return carving;
}

void carving_finish(struct carving *carving)
{
	record_set_clear(&carving->kinds);
	record_set_clear(&carving->cells);
	free(carving->kind_of);
	vec_free(&carving->shares);
}

uint32_t carving_kind(const struct carving *carving, const struct profile_entry *entry)
{
	return record_set_find(&carving->kinds, KIND_SHAPE, entry);
}

bool carving_next(struct carving *carving, struct profile_entry *entry, struct carved_part *out)
{
	struct profile_sums taken = { entry->count, entry->weight };

	if (!taken.count && !taken.weight)
		return false;

	uint32_t id = carving->shares.count
			      ? find_cell(carving, carving_kind(carving, entry), entry->bucket)
			      : 0;
	struct cell *cell = id ? cell_at(carving, id) : NULL;

	*out = (struct carved_part){ *entry, NULL };
	while (cell && cell->first_share && !out->moment) {
		struct carved_share *share = &carving->shares.items[cell->first_share - 1];

		if (is_empty(least_of(share->sums, taken))) {
			cell->first_share = share->next;
			continue;
		}
		taken = least_of(share->sums, taken);
		subtract(&share->sums, taken);
		out->moment = share->moment;
	}
	entry->count -= out->entry.count = taken.count;
	entry->weight -= out->entry.weight = taken.weight;
	return true;
}
