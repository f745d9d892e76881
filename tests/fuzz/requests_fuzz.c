/* Finds the SDK and reads each thread's request, after edits. An input is a JVM's number, a stage
 * and edits. */
#include "fuzz.h"
#include "hostile_memory.h"
#include "hotspot/requests.h"
#include "hotspot/sdk_classes.h"
#include "hotspot/threads.h"
#include "record/request_names.h"
#include "sound_request.h"
#include "specimen.h"

#define MAX_THREADS 64
#define SLEEPERS 4
#define EDITS_PER_SEED 4
#define SEEDS_PER_STAGE 4

/* In the second, the classes are known, so that edits meet only objects. */
enum stage {
	STAGE_CLASSES,
	STAGE_THREADS,
	STAGE_COUNT,
};

struct subject {
	struct jvm jvm;
	struct request_offsets offsets;
	uint64_t threads[MAX_THREADS];
	size_t thread_count;
	struct hostile_memory *memories[STAGE_COUNT];
};

static VEC(struct subject *) subjects;

/* Returns the number of threads that have an endpoint. */
static size_t run_stage(struct subject *subject, enum stage stage, struct memory *memory)
{
	struct request_offsets offsets = subject->offsets;
	struct request_names names = { 0 };
	struct sdk_classes classes = { 0 };
	size_t found = 0;

	subject->jvm.memory = memory;
	subject->jvm.requests = &offsets;
	if (stage == STAGE_CLASSES)
		sdk_classes_update(&classes, &subject->jvm, &offsets);
	require(offsets.heap.copy_count <= MAX_SDK_COPIES);
	for (size_t i = 0; i < subject->thread_count; i++) {
		struct record_request read;

		requests_read(&subject->jvm, subject->threads[i], &read);
		found += require_sound_request(request_of(&names, &read));
	}
	subject->jvm.requests = NULL;
	sdk_classes_clear(&classes);
	request_names_clear(&names);
	return found;
}

static struct subject *open_subject(const struct specimen *specimen)
{
	struct subject *subject = xnew(struct subject);
	struct sdk_classes classes = { 0 };

	subject->jvm = *specimen->jvm;
	subject->thread_count =
		threads_list(JVM_READER(&subject->jvm), subject->threads, MAX_THREADS);
	sdk_classes_update(&classes, &subject->jvm, &subject->offsets);
	sdk_classes_clear(&classes);
	vec_push(&subjects, subject);
	return subject;
}

static void prepare(struct specimen *specimen, size_t number __attribute__((unused)))
{
	struct subject *subject = open_subject(specimen);

	for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
		struct hostile_memory *hostile = hostile_memory_new(specimen->snapshot->memory);

		require(run_stage(subject, stage, hostile_memory_reader(hostile)) == SLEEPERS);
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
	struct subject *subject = open_subject(specimen);
	unsigned int seed = number;

	run_stage(subject, STAGE_THREADS, specimen->snapshot->memory);
	for (int each = 0; each < STAGE_COUNT * SEEDS_PER_STAGE; each++) {
		uint8_t input[2 + EDITS_PER_SEED * sizeof(struct edit)] = { number, each };

		for (size_t i = 2; i < sizeof(input); i++)
			input[i] = rand_r(&seed);
		fuzz_add_seed(input, sizeof(input));
	}
}

void fuzz_make_seeds(void)
{
	specimens_save(add_seeds);
}
