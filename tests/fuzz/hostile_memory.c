#include "hostile_memory.h"

#include "target/snapshot.h"

#define FIRST_DELAYED 192 /* most edits are made at once */
#define FIRST_FAILING 240

enum how {
	HOW_SET,
	HOW_FLIP,
	HOW_ADD,
	HOW_EXTREME,
	HOW_POINT, /* at another place, which makes cycles and confuses types */
	HOW_COUNT,
};

struct run {
	uint64_t address;
	VEC(uint8_t) bytes;
};

struct place {
	uint64_t address;
	uint8_t *bytes;
	size_t size;
};

struct change {
	void *at;
	size_t size;
	uint64_t before;
};

struct delayed {
	size_t read;
	struct edit edit;
};

struct hostile_memory {
	struct memory memory;
	VEC(struct run) runs;
	VEC(struct place) places;
	bool places_known;

	size_t reads;
	VEC(struct change) changes;
	VEC(struct delayed) delayed;
	bool filled;
	uint64_t filling;
};

static void add_run(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
	struct hostile_memory *hostile = context;
	struct run *last =
		hostile->runs.count ? &hostile->runs.items[hostile->runs.count - 1] : NULL;

	if (!last || last->address + last->bytes.count != address) {
		vec_push(&hostile->runs, (struct run){ .address = address });
		last = &hostile->runs.items[hostile->runs.count - 1];
	}
	vec_append(&last->bytes, bytes, size);
}

static int compare_with_run(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	const struct run *run = element;

	return address < run->address ? -1 : address - run->address >= run->bytes.count;
}

static uint64_t edited(const struct hostile_memory *hostile, const struct edit *edit,
		       uint64_t value, size_t size)
{
	uint64_t sign = 1ULL << (8 * size - 1);
	const uint64_t extremes[] = { 0,	1,	   sign - 1,   sign,
				      sign - 8, sign >> 3, UINT64_MAX, UINT64_MAX - 7 };

	switch (edit->how % HOW_COUNT) {
	case HOW_SET:
		return edit->value;
	case HOW_FLIP:
		return value ^ 1ULL << edit->value % (8 * size);
	case HOW_ADD:
		return value + (int8_t)edit->value;
	case HOW_EXTREME:
		return extremes[edit->value % ARRAY_SIZE(extremes)];
	default:
		return hostile->places.items[(uint16_t)edit->value % hostile->places.count]
			       .address +
		       (int8_t)(edit->value >> 16);
	}
}

void hostile_memory_edit_bytes(struct hostile_memory *hostile, const struct edit *edit, void *bytes,
			       size_t size)
{
	size_t width = MIN(1U << edit->width % 4, size);

	if (!width)
		return;
	struct change change = { (uint8_t *)bytes + edit->offset % (size / width) * width, width,
				 0 };

	memcpy(&change.before, change.at, width);
	vec_push(&hostile->changes, change);
	memcpy(change.at, &(uint64_t){ edited(hostile, edit, change.before, width) }, width);
}

static void edit_now(struct hostile_memory *hostile, const struct edit *edit)
{
	const struct place *place = &hostile->places.items[edit->place % hostile->places.count];

	hostile_memory_edit_bytes(hostile, edit, place->bytes, place->size);
}

void hostile_memory_edit(struct hostile_memory *hostile, const struct edit *edit)
{
	size_t wait = edit->place % hostile->places.count + (edit->delay & 3);

	if (edit->delay < FIRST_DELAYED)
		edit_now(hostile, edit);
	else
		vec_push(&hostile->delayed, (struct delayed){ hostile->reads + wait, *edit });
}

void hostile_memory_fill(struct hostile_memory *hostile, const struct edit *edit)
{
	hostile->filled = true;
	hostile->filling = edited(hostile, edit, 0, sizeof(uint64_t));
}

/* Returns false if this read is to fail. */
static bool apply_delayed(struct hostile_memory *hostile)
{
	bool served = true;

	vec_for_each(delayed, &hostile->delayed) {
		if (delayed->read != hostile->reads)
			continue;
		if (delayed->edit.delay < FIRST_FAILING)
			edit_now(hostile, &delayed->edit);
		else
			served = false;
	}
	hostile->reads++;
	return served;
}

static void repeat(uint8_t *out, size_t size, uint64_t word)
{
	size_t done = MIN(size, sizeof(word));

	for (memcpy(out, &word, done); done < size; done *= 2)
		memcpy(out + done, out, MIN(done, size - done));
}

static size_t read_hostile(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct hostile_memory *hostile = container_of(memory, struct hostile_memory, memory);
	size_t length = 0;

	if (!size || !apply_delayed(hostile))
		return 0;
	const struct run *run = bsearch(&address, hostile->runs.items, hostile->runs.count,
					sizeof(*run), compare_with_run);
	if (run) {
		uint8_t *bytes = run->bytes.items + (address - run->address);

		length = MIN(size, run->bytes.count - (address - run->address));
		memcpy(out, bytes, length);
		if (!hostile->places_known)
			vec_push(&hostile->places, (struct place){ address, bytes, length });
	}
	if (!hostile->filled)
		return length;
	repeat((uint8_t *)out + length, size - length, hostile->filling);
	return size;
}

struct hostile_memory *hostile_memory_new(struct memory *snapshot)
{
	struct hostile_memory *hostile = xnew(struct hostile_memory);

	hostile->memory.read = read_hostile;
	snapshot_for_each(snapshot, add_run, hostile);
	return hostile;
}

struct memory *hostile_memory_reader(struct hostile_memory *hostile)
{
	return &hostile->memory;
}

size_t hostile_memory_places(const struct hostile_memory *hostile)
{
	return hostile->places.count;
}

void hostile_memory_undo(struct hostile_memory *hostile)
{
	while (hostile->changes.count) {
		const struct change *change = &hostile->changes.items[--hostile->changes.count];

		memcpy(change->at, &change->before, change->size);
	}
	hostile->reads = hostile->delayed.count = 0;
	hostile->filled = false;
	hostile->places_known = true;
}

void hostile_memory_apply(struct hostile_memory *hostile, struct reader *input)
{
	for (struct edit edit; edit_read(input, &edit);) {
		if (edit.part % 24 == 0)
			hostile_memory_fill(hostile, &edit);
		else
			hostile_memory_edit(hostile, &edit);
	}
}
