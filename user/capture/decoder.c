#include "capture/decoder.h"

#include "base/vec.h"

/* The chunks that wait for the next sample of one CPU. */
struct waiting_chunks {
	uint64_t time;
	size_t count;
	struct segment chunks[RECORD_MAX_CHUNKS];
	VEC(uint8_t) bytes;
};

struct decoder {
	struct sample sample;
	int cpu_count;
	struct waiting_chunks waiting[];
};

struct decoder *decoder_new(int cpu_count)
{
	struct decoder *decoder =
		xcalloc(1, sizeof(*decoder) + cpu_count * sizeof(struct waiting_chunks));

	decoder->cpu_count = cpu_count;
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	for (int i = 0; decoder && i < decoder->cpu_count; i++)
		vec_free(&decoder->waiting[i].bytes);
	free(decoder);
}

static struct segment segment_of(const struct record_memory *memory)
{
	return (struct segment){
		.address = memory->address,
		.bytes = (const uint8_t *)(memory + 1),
		.length = memory->length,
		.holes = memory->has_holes ? memory->holes : NULL,
	};
}

void decoder_keep_chunk(struct decoder *decoder, const struct record_chunk *record)
{
	struct waiting_chunks *waiting = &decoder->waiting[record->header.cpu % decoder->cpu_count];
	struct segment chunk = segment_of(&record->memory);

	if (waiting->time != record->header.time) {
		waiting->time = record->header.time;
		waiting->count = waiting->bytes.count = 0;
	}
	if (chunk.holes || waiting->count == RECORD_MAX_CHUNKS)
		return;
	vec_append(&waiting->bytes, chunk.bytes, chunk.length);
	waiting->chunks[waiting->count++] = chunk;
}

static void join_chunks(struct sample *sample, struct waiting_chunks *waiting, size_t expected)
{
	if (expected && (waiting->time != sample->time || waiting->count != expected))
		return;
	sample->flags |= RECORD_CHUNKS_WHOLE;
	const uint8_t *bytes = waiting->bytes.items;
	for (size_t i = 0; i < expected; bytes += waiting->chunks[i++].length)
		waiting->chunks[i].bytes = bytes;
	sample->chunks = waiting->chunks;
	sample->chunk_count = expected;
}

const struct sample *decoder_sample(struct decoder *decoder, const struct record_sample *record)
{
	struct sample *sample = &decoder->sample;

	*sample = (struct sample){
		.time = record->header.time,
		.process_start = record->process_start,
		.weight = record->weight,
		.event = record->event,
		.pid = record->header.pid,
		.tid = record->header.tid,
		.flags = record->flags,
		.registers.known = record->flags & RECORD_NO_USER_MODE ? 0 : ALL_REGISTERS,
		.thread_pointer = record->thread_pointer,
		.jvm = record->jvm,
		.detail = record->detail,
		.kernel_stack = (const uint64_t *)record->kernel_stack,
		.kernel_depth = MAX(record->kernel_size, 0) / sizeof(uint64_t),
		.stack = segment_of(&record->stack),
	};
	memcpy(sample->comm, record->comm, sizeof(sample->comm));
	memcpy(sample->registers.value, record->registers, sizeof(record->registers));
	if (record->chunk_count >= 0)
		join_chunks(sample, &decoder->waiting[record->header.cpu % decoder->cpu_count],
			    record->chunk_count);
	return sample;
}
