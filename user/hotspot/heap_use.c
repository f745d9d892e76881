/* Mirrors HotSpot's gc/serial, gc/parallel, gc/z/zPageAllocator.hpp and gc/z/zValue.hpp. */
#include "hotspot/heap_use.h"

#include <stdio.h>

#include "base/table.h"
#include "hotspot/flags.h"

/* A larger value in VMStructs is the address of a static field. */
#define MAX_FIELD_OFFSET (64 * KIB)
/* ZGC keeps the values of its NUMA nodes a block apart. */
#define ZGC_NODE_STRIDE (4 * KIB)
#define MAX_HEAP_BYTES (1ULL << 48)

static const struct {
	const char *flag, *name;
} families[COLLECTOR_FAMILY_COUNT] = {
	[COLLECTOR_OTHER] = { "", "" },
	[COLLECTOR_SERIAL] = { "UseSerialGC", "Serial" },
	[COLLECTOR_PARALLEL] = { "UseParallelGC", "Parallel" },
	[COLLECTOR_CMS] = { "UseConcMarkSweepGC", "CMS" },
	[COLLECTOR_G1] = { "UseG1GC", "G1" },
	[COLLECTOR_Z] = { "UseZGC", "ZGC" },
	[COLLECTOR_SHENANDOAH] = { "UseShenandoahGC", "Shenandoah" },
	[COLLECTOR_EPSILON] = { "UseEpsilonGC", "Epsilon" },
};

enum collector_family collector_family_of(struct jvm_reader *reader)
{
	const char *names[COLLECTOR_FAMILY_COUNT];
	uint64_t flags[COLLECTOR_FAMILY_COUNT];

	for (size_t i = 0; i < COLLECTOR_FAMILY_COUNT; i++)
		names[i] = families[i].flag;
	flags_find(&reader->memory, &reader->jvm->layout, names, COLLECTOR_FAMILY_COUNT, flags);
	for (enum collector_family each = COLLECTOR_SERIAL; each < COLLECTOR_FAMILY_COUNT; each++) {
		if (flag_is_on(&reader->memory, flags[each]))
			return each;
	}
	/* JDK 8 sets no flag where it chooses Serial itself. */
	return flags[COLLECTOR_SERIAL] ? COLLECTOR_SERIAL : COLLECTOR_OTHER;
}

const char *collector_family_name(enum collector_family family)
{
	return families[family].name;
}

struct search {
	struct jvm_reader *reader;
	struct table tables; /* all of VMStructs: these names are of no use to a walk */
};

static void remember(void *tables, const char *name, int64_t value)
{
	table_insert(tables, vmstructs_key(name))->value = value;
}

static const struct table_slot *find_field(const struct search *search, const char *type,
					   const char *field)
{
	char name[128];

	snprintf(name, sizeof(name), "%s::%s", type, field);
	return table_find(&search->tables, vmstructs_key(name));
}

/* The address of a field of @object; 0 if either is absent. */
static uint64_t place_of(const struct search *search, uint64_t object, const char *type,
			 const char *field)
{
	const struct table_slot *slot = object ? find_field(search, type, field) : NULL;

	return !slot ? 0 : slot->value + (slot->value < MAX_FIELD_OFFSET ? object : 0);
}

static uint64_t follow(const struct search *search, uint64_t object, const char *type,
		       const char *field)
{
	uint64_t place = place_of(search, object, type, field);

	return place ? jvm_word(search->reader, place, 0) : 0;
}

struct generation_types {
	const char *heap, *young, *old, *old_space, *space;
};

static void find_spaces(const struct search *search, uint64_t heap,
			const struct generation_types *types, struct heap_sum *used)
{
	uint64_t young = follow(search, heap, types->heap, "_young_gen");
	/* The two survivor spaces change roles, and the one that is copied to is empty. */
	const uint64_t spaces[] = {
		follow(search, young, types->young, "_eden_space"),
		follow(search, young, types->young, "_from_space"),
		follow(search, young, types->young, "_to_space"),
		follow(search, follow(search, heap, types->heap, "_old_gen"), types->old,
		       types->old_space),
	};

	for (size_t i = 0; i < ARRAY_SIZE(spaces); i++) {
		used->terms[i].plus = place_of(search, spaces[i], types->space, "_top");
		used->terms[i].minus = place_of(search, spaces[i], types->space, "_bottom");
		if (!used->terms[i].plus || !used->terms[i].minus)
			return;
	}
	used->count = ARRAY_SIZE(spaces);
}

static void add_term(struct heap_sum *sum, uint64_t place)
{
	if (place)
		sum->terms[sum->count++].plus = place;
}

static void find_zgc_partitions(const struct search *search, uint64_t allocator,
				struct heap_fields *out)
{
	uint64_t first =
		follow(search, place_of(search, allocator, "ZPageAllocator", "_partitions"),
		       "ZPerNUMAZPartition", "_addr");
	uint64_t count_place = place_of(search, first, "ZNUMA", "_count");
	uint64_t count =
		count_place ? jvm_field(search->reader, count_place, 0, sizeof(uint32_t)) : 0;

	for (uint64_t i = 0; count <= MAX_HEAP_TERMS && i < count; i++) {
		uint64_t partition = first + i * ZGC_NODE_STRIDE;

		add_term(&out->used, place_of(search, partition, "ZPartition", "_used"));
		add_term(&out->committed, place_of(search, partition, "ZPartition", "_capacity"));
	}
}

static void find_zgc(const struct search *search, uint64_t heap, struct heap_fields *out)
{
	/* A JDK with both kinds of ZGC names the older one's types with an X. */
	bool is_x = !search->reader->jvm->objects.shifted_by_color &&
		    find_field(search, "XHeap", "_page_allocator");
	const char *type = is_x ? "XPageAllocator" : "ZPageAllocator";
	uint64_t allocator = place_of(
		search, place_of(search, heap, is_x ? "XCollectedHeap" : "ZCollectedHeap", "_heap"),
		is_x ? "XHeap" : "ZHeap", "_page_allocator");

	if (!find_field(search, type, "_used")) {
		find_zgc_partitions(search, allocator, out);
		return;
	}
	add_term(&out->used, place_of(search, allocator, type, "_used"));
	add_term(&out->committed, place_of(search, allocator, type, "_capacity"));
}

void heap_fields_find(struct jvm_reader *reader, enum collector_family family,
		      struct heap_fields *out)
{
	static const struct generation_types serial = { "SerialHeap", "DefNewGeneration",
							"TenuredGeneration", "_the_space",
							"ContiguousSpace" };
	static const struct generation_types parallel = { "ParallelScavengeHeap", "PSYoungGen",
							  "PSOldGen", "_object_space",
							  "MutableSpace" };
	uint64_t heap = jvm_word(reader, 0, reader->jvm->layout.universe_heap);
	struct search search = { .reader = reader };
	struct error ignored;

	*out = (struct heap_fields){ 0 };
	if (family == COLLECTOR_G1 || family == COLLECTOR_CMS)
		return;
	vmstructs_read(&reader->memory, &reader->jvm->symbols, remember, &search.tables, &ignored);
	if (family == COLLECTOR_SERIAL || family == COLLECTOR_PARALLEL)
		find_spaces(&search, heap, family == COLLECTOR_SERIAL ? &serial : &parallel,
			    &out->used);
	else if (family == COLLECTOR_Z)
		find_zgc(&search, heap, out);
	else if (family == COLLECTOR_SHENANDOAH)
		add_term(&out->committed, place_of(&search, heap, "ShenandoahHeap", "_committed"));
	table_clear(&search.tables, NULL);
}

int64_t heap_sum_read(const struct jvm *jvm, const struct heap_sum *sum)
{
	struct jvm_reader *reader = JVM_READER(jvm);
	uint64_t bytes = 0;

	for (size_t i = 0; i < sum->count; i++) {
		uint64_t minus = sum->terms[i].minus;
		uint64_t term = jvm_word(reader, sum->terms[i].plus, 0) -
				(minus ? jvm_word(reader, minus, 0) : 0);

		if (term > MAX_HEAP_BYTES)
			return -1;
		bytes += term;
	}
	return sum->count && !reader->failed ? (int64_t)bytes : -1;
}
