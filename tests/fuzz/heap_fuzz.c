/* Finds and walks virtual threads after edits to the heap. An input is a JVM's number, a stage and
 * edits. */
#include <math.h>

#include "fuzz.h"
#include "hostile_memory.h"
#include "hotspot/mounted.h"
#include "hotspot/threads.h"
#include "specimen.h"

#define MAX_THREADS 32
#define SUBSET 8
#define EDITS_PER_SEED 6
#define CACHE_BLOCK_BYTES (4 * KIB)

/* After the first, the classes are known, so that edits meet only objects. */
enum stage {
	STAGE_CLASSES,
	STAGE_LIST,
	STAGE_SUBSET,
	STAGE_FIND,
	STAGE_COUNT,
};

struct subject {
	const struct specimen *specimen;
	struct jvm jvm;
	struct replayer *replayer; /* walks with the code as it was */
	struct virtual_threads *threads;
	VEC(struct virtual_place) places;
	struct hostile_memory *memories[STAGE_COUNT];
	struct walk walk;
	size_t complete;
};

static VEC(struct subject *) subjects;

static void check_thread(void *context, const struct virtual_thread *thread)
{
	struct subject *subject = context;
	struct image *image = replayer_image(subject->replayer);

	require(isfinite(thread->weight) && thread->weight >= 1 && thread->state < VIRTUAL_ENDED);
	require(memchr(thread->name, 0, sizeof(thread->name)));
	require(memchr(thread->container->name, 0, sizeof(thread->container->name)));
	if (virtual_state_is_mounted(thread->state) || thread->state == VIRTUAL_NEW) {
		subject->complete++;
		return;
	}
	subject->walk.frames.count = 0;
	image_walk(image, NULL, &thread->sample, &subject->walk);
	subject->complete += subject->walk.end == WALK_COMPLETE;
	vec_for_each(frame, &subject->walk.frames)
		require_printable(image_frames(image), *frame);
}

static void keep_place(void *context, const struct virtual_thread *thread)
{
	vec_push(&((struct subject *)context)->places, thread->place);
}

/* As if each platform thread were a carrier, with its own memory for a ContinuationEntry. */
static void read_mounted(const struct jvm *jvm)
{
	uint64_t threads[MAX_THREADS];
	size_t count = threads_list(JVM_READER(jvm), threads, MAX_THREADS);
	struct record_virtual_thread mounted = { 0 };
	char name[THREAD_NAME_SIZE];

	for (size_t i = 0; i < count; i++) {
		mounted_read(jvm,
			     &(struct record_jvm){ .thread = threads[i],
						   .continuation_entry = threads[i] },
			     &mounted);
		thread_name_of_virtual(&mounted, name);
	}
}

/* Returns the number of threads that lack nothing. */
static size_t run_stage(struct subject *subject, enum stage stage, struct memory *memory)
{
	struct virtual_threads *fresh = virtual_threads_new(&subject->jvm);
	struct virtual_missing missing;

	subject->jvm.memory = memory;
	subject->complete = 0;
	if (stage == STAGE_LIST)
		missing = virtual_threads_list(subject->threads, check_thread, subject);
	else if (stage == STAGE_FIND)
		missing = virtual_threads_find(subject->threads, subject->places.items,
					       subject->places.count, check_thread, subject);
	else
		missing = virtual_threads_sample(stage == STAGE_CLASSES ? fresh : subject->threads,
						 SUBSET, check_thread, subject);
	if (stage == STAGE_CLASSES)
		read_mounted(&subject->jvm);
	require(isfinite(missing.unreadable) && missing.unreadable >= 0 && missing.untracked >= 0);
	virtual_threads_free(fresh);
	return subject->complete;
}

/* Refuses whole blocks, so that each field is a read of its own, and so a place for edits. */
struct by_fields {
	struct memory memory;
	struct memory *source;
};

static size_t read_by_fields(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct by_fields *reader = container_of(memory, struct by_fields, memory);

	return size == CACHE_BLOCK_BYTES ? 0 : memory_read_some(reader->source, address, out, size);
}

static struct subject *open_subject(struct specimen *specimen, struct memory *memory)
{
	struct subject *subject = xnew(struct subject);

	subject->specimen = specimen;
	subject->jvm = *specimen->jvm;
	subject->jvm.halted = true;
	subject->jvm.memory = memory;
	subject->replayer = replayer_new(specimen->snapshot, specimen->snapshot->memory, NULL);
	subject->threads = virtual_threads_new(&subject->jvm);
	virtual_threads_list(subject->threads, keep_place, subject);
	require(subject->places.count > SUBSET);
	vec_push(&subjects, subject);
	return subject;
}

static void prepare(struct specimen *specimen, size_t number __attribute__((unused)))
{
	struct subject *subject = open_subject(specimen, specimen->snapshot->memory);

	for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
		struct hostile_memory *hostile = hostile_memory_new(specimen->snapshot->memory);
		size_t complete = run_stage(subject, stage, hostile_memory_reader(hostile));

		require(complete == subject->places.count ||
			(stage != STAGE_LIST && stage != STAGE_FIND));
		hostile_memory_undo(hostile);
		subject->memories[stage] = hostile;
	}
}

void fuzz_set_up(void)
{
	specimens_load(prepare);
}

void fuzz_run(const uint8_t *data, size_t size)
{
	require(subjects.count > 0);
	struct reader input = reader_at(data, size, 0);
	struct subject *subject = subjects.items[reader_unsigned(&input, 1) % subjects.count];
	enum stage stage = reader_unsigned(&input, 1) % STAGE_COUNT;
	struct hostile_memory *hostile = subject->memories[stage];

	hostile_memory_apply(hostile, &input);
	run_stage(subject, stage, hostile_memory_reader(hostile));
	hostile_memory_undo(hostile);
}

static void add_seeds(struct specimen *specimen, size_t number)
{
	struct by_fields reader = { .memory.read = read_by_fields,
				    .source = specimen->snapshot->memory };
	struct subject *subject = open_subject(specimen, &reader.memory);
	unsigned int seed = number;

	for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
		uint8_t input[2 + EDITS_PER_SEED * sizeof(struct edit)] = { number, stage };

		run_stage(subject, stage, &reader.memory);
		for (size_t i = 2; i < sizeof(input); i++)
			input[i] = rand_r(&seed);
		fuzz_add_seed(input, sizeof(input));
	}
}

void fuzz_make_seeds(void)
{
	specimens_save(add_seeds);
}
