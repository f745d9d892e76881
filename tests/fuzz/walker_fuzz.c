/* Walks a replay case after edits to what its process controls. Input: its number, and edits. */
#include "cases.h"
#include "fuzz.h"
#include "hostile_memory.h"

#define MAX_WALKS 3
#define EDITS_PER_SEED 6
#define TOP_OF_STACK 512

/* Any other value edits memory: the code cache, scopes, methods, line tables and names. */
enum part {
	PART_REGISTERS,
	PART_ANCHOR,
	PART_FLAGS,
	PART_STACK,
	PART_TOP_OF_STACK,
	PART_CHUNK,
	PART_LAYOUT,
	PART_CODE_HEAP,
	PART_NATIVE_RULE,
	PART_FILL,
	PART_ADDRESS,
	PART_WALK, /* so that later edits meet warm caches */
	PART_COUNT = 24,
};

static struct hostile_memory **memories;

void fuzz_set_up(void)
{
	memories = xcalloc(cases_count(), sizeof(struct hostile_memory *));
}

static struct hostile_memory *memory_of(size_t index)
{
	struct replay_case *replay = cases_get(index);

	if (memories[index])
		return memories[index];
	memories[index] = hostile_memory_new(replay->memory);
	cleanup(replayer_freep) struct replayer *replayer =
		replayer_new(replay, hostile_memory_reader(memories[index]), NULL);
	cases_walk(replay, replayer);
	hostile_memory_undo(memories[index]);
	require(hostile_memory_places(memories[index]) > 0);
	return memories[index];
}

static struct site *nth_site(const struct replay_case *replay, size_t number)
{
	number %= replay->sites.count;
	table_for_each(slot, &replay->sites) {
		if (number-- == 0)
			return slot->pointer;
	}
	abort();
}

static void apply(struct replay_case *replay, struct hostile_memory *hostile,
		  const struct edit *edit)
{
	struct sample *sample = replay->sample;
	const struct segment *chunk = sample->chunk_count
					      ? &sample->chunks[edit->place % sample->chunk_count]
					      : &sample->stack;
	const struct {
		const void *bytes;
		size_t size;
	} parts[PART_COUNT] = {
		[PART_REGISTERS] = { sample->registers.value,
				     replay->arch.register_count * sizeof(uint64_t) },
		[PART_ANCHOR] = { &sample->jvm, sizeof(sample->jvm) },
		[PART_FLAGS] = { &sample->flags, sizeof(sample->flags) },
		[PART_STACK] = { sample->stack.bytes, sample->stack.length },
		[PART_TOP_OF_STACK] = { sample->stack.bytes,
					MIN(sample->stack.length, TOP_OF_STACK) },
		[PART_CHUNK] = { chunk->bytes, chunk->length },
		[PART_ADDRESS] = { &chunk->address, sizeof(chunk->address) },
		[PART_LAYOUT] = { &replay->jvm->layout, sizeof(replay->jvm->layout) },
		[PART_CODE_HEAP] = { replay->jvm->heaps,
				     replay->jvm->heap_count * sizeof(struct code_heap) },
		[PART_NATIVE_RULE] = { nth_site(replay, edit->place),
				       offsetof(struct site, frame_count) },
	};
	enum part part = edit->part % PART_COUNT;

	if (parts[part].bytes)
		hostile_memory_edit_bytes(hostile, edit, (void *)parts[part].bytes,
					  parts[part].size);
	else if (part == PART_FILL)
		hostile_memory_fill(hostile, edit);
	else
		hostile_memory_edit(hostile, edit);
}

void fuzz_run(const uint8_t *data, size_t size)
{
	struct reader input = reader_at(data, size, 0);
	size_t index = reader_unsigned(&input, 1) % cases_count();
	struct replay_case *replay = cases_get(index);
	struct hostile_memory *hostile = memory_of(index);
	struct replayer *replayer = NULL;
	struct edit edit;

	for (int walks = 0; walks < MAX_WALKS && reader_left(&input); walks++) {
		while (edit_read(&input, &edit) && edit.part % PART_COUNT != PART_WALK)
			apply(replay, hostile, &edit);
		/* Both a live JVM and a case from a file must pass this. */
		if (!replay_case_is_sane(replay))
			break;
		replayer = replayer ?: replayer_new(replay, hostile_memory_reader(hostile), NULL);
		cases_walk(replay, replayer);
		if (input.failed)
			break;
	}
	replayer_free(replayer);
	hostile_memory_undo(hostile);
	cases_trim(index);
}

void fuzz_make_seeds(void)
{
	cases_add_seeds(EDITS_PER_SEED);
}
