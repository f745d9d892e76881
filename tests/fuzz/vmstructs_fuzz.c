/*
 * What is read of a JVM outside a walk, after edits to its memory. An input is a JVM's number, a
 * stage and edits.
 */
#include "arch/host.h"
#include "codemap/snapshot.h"
#include "fuzz.h"
#include "hostile_memory.h"
#include "hotspot/thread_name.h"
#include "hotspot/threads.h"
#include "record/events/pause_book.h"
#include "specimen.h"

#define MAX_THREADS 16
#define EDITS_PER_SEED 4

enum stage {
	STAGE_TABLES,
	STAGE_LEARNING, /* flags, counters, threads, fields of classes */
	STAGE_NAMES,
	STAGE_CODE_CACHE,
	STAGE_FIGURES, /* performance counters, and the heap */
	STAGE_COUNT,
};

/* Any other value edits memory. */
enum part {
	PART_LAYOUT,
	PART_FILL,
	PART_COUNT = 12,
};

struct subject {
	const struct specimen *specimen;
	struct hostile_memory *memories[STAGE_COUNT];
};

static VEC(struct subject) subjects;

static size_t read_names(const struct jvm *jvm)
{
	uint64_t threads[MAX_THREADS];
	size_t count = threads_list(JVM_READER(jvm), threads, MAX_THREADS), named = 0;
	struct record_name raw;
	char name[THREAD_NAME_SIZE];

	require(count <= MAX_THREADS);
	for (size_t i = 0; i < count; i++) {
		thread_name_read(jvm, threads[i], &raw);
		if (thread_name_text(&raw, "main", NULL, name))
			named += strlen(name) > 0;
	}
	return named;
}

static void check_pause(void *context __attribute__((unused)), const struct found_pause *pause)
{
	require(pause->count && pause->duration <= pause->within);
	require(strlen(pause->collector) < COLLECTOR_NAME_SIZE);
}

static bool read_figures(const struct jvm *jvm)
{
	struct gauges *gauges = gauges_new(jvm);
	const struct collector_facts *facts = gauges_collector(gauges);
	struct pause_book book = { facts, facts->tick_origin, .found = check_pause };
	struct gauge_values values;
	bool is_read = gauges_read(gauges, &values);

	for (enum jvm_figure each = 0; each < JVM_FIGURE_COUNT; each++)
		require(values.figures[each] >= FIGURE_UNKNOWN);
	pause_book_take_reading(&book,
				&(struct collector_reading){ 1, MAX_FIGURE, values.collectors });
	gauges_free(gauges);
	return is_read && values.figures[FIGURE_SAFEPOINTS] >= 0;
}

/* Returns whether it found what it looks for. */
static bool run_stage(struct jvm jvm, enum stage stage, struct memory *memory)
{
	cleanup(jvm_freep) struct jvm *opened = NULL;
	struct error err;
	size_t lines;

	jvm.memory = memory;
	switch (stage) {
	case STAGE_TABLES:
		return layout_read(memory, &jvm.symbols, &jvm.layout, &err) == 0;
	case STAGE_LEARNING:
		return jvm_open_layout(host_arch(), memory, &jvm.symbols, &jvm.layout, &opened,
				       &err) == 0 &&
		       read_names(opened);
	case STAGE_NAMES:
		return read_names(&jvm);
	case STAGE_FIGURES:
		return read_figures(&jvm);
	default:
		free(snapshot_perf_map(&jvm, &lines));
		return lines;
	}
}

static void prepare(struct specimen *specimen, size_t number __attribute__((unused)))
{
	struct subject subject = { .specimen = specimen };

	for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
		struct hostile_memory *hostile = hostile_memory_new(specimen->snapshot->memory);

		require(run_stage(*specimen->jvm, stage, hostile_memory_reader(hostile)));
		hostile_memory_undo(hostile);
		subject.memories[stage] = hostile;
	}
	vec_push(&subjects, subject);
}

void fuzz_set_up(void)
{
	specimens_load(prepare);
}

void fuzz_run(const uint8_t *data, size_t size)
{
	require(subjects.count > 0);
	struct reader input = reader_at(data, size, 0);
	const struct subject *subject =
		&subjects.items[reader_unsigned(&input, 1) % subjects.count];
	enum stage stage = reader_unsigned(&input, 1) % STAGE_COUNT;
	struct hostile_memory *hostile = subject->memories[stage];
	struct jvm jvm = *subject->specimen->jvm;
	struct edit edit;

	while (edit_read(&input, &edit)) {
		if (edit.part % PART_COUNT == PART_LAYOUT)
			hostile_memory_edit_bytes(hostile, &edit, &jvm.layout, sizeof(jvm.layout));
		else if (edit.part % PART_COUNT == PART_FILL)
			hostile_memory_fill(hostile, &edit);
		else
			hostile_memory_edit(hostile, &edit);
	}
	if (layout_is_sane(&jvm.layout))
		run_stage(jvm, stage, hostile_memory_reader(hostile));
	hostile_memory_undo(hostile);
}

static void add_seeds(struct specimen *specimen, size_t number)
{
	unsigned int seed = number + 1;

	for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
		uint8_t input[2 + EDITS_PER_SEED * sizeof(struct edit)] = { number, stage };

		require(run_stage(*specimen->jvm, stage, specimen->snapshot->memory));
		for (size_t i = 2; i < sizeof(input); i++)
			input[i] = rand_r(&seed);
		fuzz_add_seed(input, sizeof(input));
	}
}

void fuzz_make_seeds(void)
{
	specimens_save(add_seeds);
}
