/* Mirrors HotSpot's services/runtimeService.cpp and gc/shared/collectorCounters.cpp. */
#include "hotspot/gauges.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "hotspot/heap_use.h"
#include "hotspot/perf_data.h"
#include "hotspot/safepoints.h"

/* A JVM makes the counters that we read first, and they end within 20 KiB. */
#define MAX_COPY (64 * KIB)
#define MAX_LISTINGS 16

enum counter {
	FREQUENCY,
	SAMPLER_TICKS, /* up to JDK 24, a sampler refreshes this and the spaces' use every 50 ms */
	SAFEPOINTS,
	SAFEPOINT_TIME,
	SYNC_TIME,
	COMPILATIONS,
	COMPILATION_TIME,
	CAUSE,
	FIRST_CAPACITY,
	FIRST_USED = FIRST_CAPACITY + 2,
	FIRST_COLLECTOR = FIRST_USED + 4,
	/* Each collector has its name, and then the fields of a record_collector. */
	COUNTER_COUNT = FIRST_COLLECTOR + RECORD_COLLECTORS * (1 + RECORD_COLLECTOR_FIELDS),
};

#define COLLECTOR_NAMES(number)                                                                    \
	"sun.gc.collector." #number ".name", "sun.gc.collector." #number ".invocations",           \
		"sun.gc.collector." #number ".time", "sun.gc.collector." #number ".lastEntryTime", \
		"sun.gc.collector." #number ".lastExitTime"

static const char *const counter_names[COUNTER_COUNT] = {
	"sun.os.hrt.frequency",
	"sun.os.hrt.ticks",
	"sun.rt.safepoints",
	"sun.rt.safepointTime",
	"sun.rt.safepointSyncTime",
	"sun.ci.totalCompiles",
	"java.ci.totalTime",
	"sun.gc.cause",
	"sun.gc.generation.0.capacity",
	"sun.gc.generation.1.capacity",
	"sun.gc.generation.0.space.0.used",
	"sun.gc.generation.0.space.1.used",
	"sun.gc.generation.0.space.2.used",
	"sun.gc.generation.1.space.0.used",
	COLLECTOR_NAMES(0),
	COLLECTOR_NAMES(1),
	COLLECTOR_NAMES(2),
};

struct gauges {
	const struct jvm *jvm;
	enum collector_family family;
	struct collector_facts facts;
	struct heap_fields heap;

	uint64_t start; /* of the counters' block; 0 if there is none */
	uint32_t offsets[COUNTER_COUNT]; /* of their values in it; 0: absent */
	size_t size; /* of the part that holds those */
	uint32_t listed_count; /* the block had so many counters when they were last listed */
	unsigned int listings;
};

static enum counter name_of_collector(size_t collector)
{
	return FIRST_COLLECTOR + collector * (1 + RECORD_COLLECTOR_FIELDS);
}

static bool note_counter(void *context, const char *name, uint64_t address)
{
	struct gauges *gauges = context;
	uint64_t offset = address - gauges->start;

	if (offset > MAX_COPY - RECORD_CAUSE_SIZE)
		return false;
	for (enum counter each = 0; each < COUNTER_COUNT; each++) {
		if (strcmp(name, counter_names[each]) != 0)
			continue;
		gauges->offsets[each] = offset;
		gauges->size = MAX(gauges->size, offset + RECORD_CAUSE_SIZE);
	}
	return true;
}

/* A JVM goes on making counters while it starts. */
static void list_counters(struct gauges *gauges)
{
	struct jvm_reader *reader = JVM_READER(gauges->jvm);

	gauges->listings++;
	gauges->listed_count =
		jvm_field(reader, gauges->start, PERF_DATA_COUNT_OFFSET, sizeof(uint32_t));
	reader->max_bytes = 16 * MAX_COPY;
	perf_data_for_each(reader, note_counter, gauges);
}

static uint64_t address_of(const struct gauges *gauges, enum counter counter)
{
	return gauges->offsets[counter] ? gauges->start + gauges->offsets[counter] : 0;
}

static void learn_collectors(struct gauges *gauges, struct jvm_reader *reader)
{
	struct collector_facts *facts = &gauges->facts;
	bool has_any = false;

	facts->places.cause = address_of(gauges, CAUSE);
	/* Shenandoah adds its concurrent phases to the counters of its pauses. */
	for (size_t i = 0; i < RECORD_COLLECTORS && gauges->family != COLLECTOR_SHENANDOAH; i++) {
		uint64_t name = address_of(gauges, name_of_collector(i));

		if (!name || !memory_read_string(&reader->memory, name, facts->names[i],
						 COLLECTOR_NAME_SIZE))
			continue;
		for (size_t field = 0; field < RECORD_COLLECTOR_FIELDS; field++)
			facts->places.collectors[i][field] =
				address_of(gauges, name_of_collector(i) + 1 + field);
		has_any = true;
	}
	/* Before JDK 11, G1 has no counter for its remark and cleanup pauses. */
	facts->counts_every_pause = gauges->family == COLLECTOR_G1
					    ? facts->names[RECORD_COLLECTORS - 1][0]
					    : has_any || gauges->family == COLLECTOR_EPSILON;
}

struct gauges *gauges_new(const struct jvm *jvm)
{
	struct gauges *gauges = xnew(struct gauges);
	struct jvm_reader *reader = JVM_READER(jvm);
	uint64_t heap = jvm_word(reader, 0, jvm->layout.universe_heap);

	reader->max_bytes = MAX_LEARNING_BYTES;
	gauges->jvm = jvm;
	gauges->family = collector_family_of(reader);
	gauges->start = perf_data_start(reader);
	gauges->size = PERF_DATA_PROLOGUE_SIZE;
	if (gauges->start)
		list_counters(gauges);
	heap_fields_find(reader, gauges->family, &gauges->heap);
	gauges->facts.family = collector_family_name(gauges->family);
	gauges->facts.tick_origin = tick_origin_of(reader);
	if (heap && layout_has(jvm->layout.heap_is_collecting))
		gauges->facts.places.collecting = heap + jvm->layout.heap_is_collecting;
	learn_collectors(gauges, reader);
	return gauges;
}

void gauges_free(struct gauges *gauges)
{
	free(gauges);
}

const struct collector_facts *gauges_collector(const struct gauges *gauges)
{
	return &gauges->facts;
}

/* One copy of the counters' block. */
struct counters {
	const struct gauges *gauges;
	size_t size;
	uint8_t bytes[MAX_COPY];
};

static int64_t value_of(const struct counters *counters, enum counter counter)
{
	uint32_t offset = counters->gauges->offsets[counter];
	struct reader reader = reader_at(counters->bytes, counters->size, offset);
	uint64_t value = reader_unsigned(&reader, sizeof(value));

	return offset && !reader.failed && value <= MAX_FIGURE ? (int64_t)value : FIGURE_UNKNOWN;
}

/* Of those from @first to before @end that this collector has. */
static int64_t sum_of(const struct counters *counters, enum counter first, enum counter end)
{
	int64_t sum = FIGURE_UNKNOWN;

	for (enum counter each = first; each < end; each++) {
		if (!counters->gauges->offsets[each])
			continue;
		if (value_of(counters, each) < 0)
			return FIGURE_UNKNOWN;
		sum = MAX(sum, 0) + value_of(counters, each);
	}
	return sum;
}

static void read_collectors(const struct counters *counters, struct gauge_values *out)
{
	const struct gauges *gauges = counters->gauges;
	int64_t pauses = 0, time = 0;

	for (size_t i = 0; i < RECORD_COLLECTORS; i++) {
		enum counter name = name_of_collector(i);
		struct record_collector *own = &out->collectors.each[i];

		if (!gauges->facts.names[i][0])
			continue;
		*own = (struct record_collector){ MAX(value_of(counters, name + 1), 0),
						  MAX(value_of(counters, name + 2), 0),
						  MAX(value_of(counters, name + 3), 0),
						  MAX(value_of(counters, name + 4), 0) };
		pauses += (int64_t)collector_ended_pauses(own);
		time += (int64_t)own->time;
	}
	if (gauges->facts.counts_every_pause) {
		out->figures[FIGURE_PAUSES] = pauses;
		out->figures[FIGURE_PAUSE_NS] = time;
	}
}

static void read_totals(const struct counters *counters, int64_t *figures)
{
	figures[FIGURE_SAFEPOINTS] = value_of(counters, SAFEPOINTS);
	figures[FIGURE_TO_SAFEPOINT_NS] = value_of(counters, SYNC_TIME);
	figures[FIGURE_SAFEPOINT_NS] = has_old_safepoints(counters->gauges->jvm)
					       ? value_of(counters, SAFEPOINT_TIME)
					       : sum_of(counters, SAFEPOINT_TIME, SYNC_TIME + 1);
	figures[FIGURE_COMPILATIONS] = value_of(counters, COMPILATIONS);
	figures[FIGURE_COMPILATION_NS] = value_of(counters, COMPILATION_TIME);
}

static bool counts_fresh_use(const struct gauges *gauges)
{
	switch (gauges->family) {
	case COLLECTOR_SERIAL:
	case COLLECTOR_PARALLEL:
	case COLLECTOR_CMS:
		return gauges->offsets[SAMPLER_TICKS];
	case COLLECTOR_G1:
	case COLLECTOR_SHENANDOAH:
	case COLLECTOR_EPSILON:
		return true;
	default:
		return false;
	}
}

static void read_heap(const struct counters *counters, int64_t *figures)
{
	const struct gauges *gauges = counters->gauges;
	/* ZGC's counters are those of its last pause, and Shenandoah's give its largest size. */
	bool counts_committed =
		gauges->family != COLLECTOR_Z && gauges->family != COLLECTOR_SHENANDOAH;
	int64_t used = counts_fresh_use(gauges) ? sum_of(counters, FIRST_USED, FIRST_COLLECTOR)
						: heap_sum_read(gauges->jvm, &gauges->heap.used);
	int64_t committed = counts_committed ? sum_of(counters, FIRST_CAPACITY, FIRST_USED)
					     : heap_sum_read(gauges->jvm, &gauges->heap.committed);

	figures[FIGURE_HEAP_USED] = committed < 0 || used <= committed ? used : FIGURE_UNKNOWN;
	figures[FIGURE_HEAP_COMMITTED] = committed;
}

bool gauges_read(struct gauges *gauges, struct gauge_values *out)
{
	struct jvm_reader *reader = JVM_READER(gauges->jvm);
	uint64_t collecting = gauges->facts.places.collecting;
	struct counters counters;

	*out = (struct gauge_values){ 0 };
	for (enum jvm_figure each = 0; each < JVM_FIGURE_COUNT; each++)
		out->figures[each] = FIGURE_UNKNOWN;
	counters.gauges = gauges;
	counters.size = gauges->start ? memory_read_some(&reader->memory, gauges->start,
							 counters.bytes, gauges->size)
				      : 0;
	if (gauges->start && counters.size < PERF_DATA_PROLOGUE_SIZE)
		return false;
	/* Ticks are nanoseconds on Linux. The JVM says so only late in its start. */
	if (gauges->offsets[FREQUENCY] && value_of(&counters, FREQUENCY) != NS_PER_SECOND)
		counters.size = 0;
	if (counters.size) {
		read_collectors(&counters, out);
		read_totals(&counters, out->figures);
	}
	read_heap(&counters, out->figures);
	out->collectors.is_collecting = collecting && jvm_field(reader, collecting, 0, 1);
	/* During a pause an object may be in two spaces, or the counters may be half changed. */
	if (out->collectors.is_collecting)
		out->figures[FIGURE_HEAP_USED] = FIGURE_UNKNOWN;
	if (counters.size && gauges->listings < MAX_LISTINGS &&
	    copied_field(counters.bytes, counters.size, PERF_DATA_COUNT_OFFSET, sizeof(uint32_t)) !=
		    gauges->listed_count)
		list_counters(gauges);
	return !reader->failed;
}
