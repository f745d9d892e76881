#include "capture/decoder.h"

#include "arch/host.h"
#include "base/vec.h"

/* The chunks that wait for the next sample of one CPU. */
struct waiting_chunks {
	uint64_t time;
	size_t count;
	struct segment chunks[RECORD_MAX_CHUNKS];
	VEC(uint8_t) bytes;
};

/* The parts of a stack that wait for the next sample of one CPU, joined. */
struct waiting_rest {
	uint64_t time, address;
	VEC(uint8_t) bytes, holes;
};

struct waiting {
	struct waiting_chunks chunks;
	struct waiting_rest rest;
};

struct decoder {
	struct sample sample;
	struct waiting_rest rest; /* of @sample */
	int cpu_count;
	struct waiting waiting[];
};

struct decoder *decoder_new(int cpu_count)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder) + cpu_count * sizeof(struct waiting));

	decoder->cpu_count = cpu_count;
	return decoder;
}

static void rest_clear(struct waiting_rest *rest)
{
	vec_free(&rest->bytes);
	vec_free(&rest->holes);
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	for (int i = 0; i < decoder->cpu_count; i++) {
		vec_free(&decoder->waiting[i].chunks.bytes);
		rest_clear(&decoder->waiting[i].rest);
	}
	rest_clear(&decoder->rest);
	free(decoder);
}

static struct waiting *waiting_for(struct decoder *decoder, const struct record_header *header)
{
	return &decoder->waiting[header->cpu % decoder->cpu_count];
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
	struct waiting_chunks *waiting = &waiting_for(decoder, &record->header)->chunks;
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

/* Each part but the last ends with a block. */
void decoder_keep_stack_part(struct decoder *decoder, const struct record_chunk *record)
{
	struct waiting_rest *rest = &waiting_for(decoder, &record->header)->rest;
	struct segment part = segment_of(&record->memory);
	size_t blocks = howmany(part.address % RECORD_BLOCK_SIZE + part.length, RECORD_BLOCK_SIZE);

	if (rest->time != record->header.time) {
		rest->time = record->header.time;
		rest->address = part.address;
		rest->bytes.count = rest->holes.count = 0;
	}
	vec_append(&rest->bytes, part.bytes, part.length);
	for (size_t i = 0; i < blocks; i++)
		vec_push(&rest->holes, part.holes && part.holes[i]);
}

/* The sample takes the buffer over, so that no CPU keeps one of several megabytes. */
static void join_rest(struct decoder *decoder, struct waiting_rest *waiting, size_t expected)
{
	struct waiting_rest *rest = &decoder->rest;

	/* A thread that is preempted in a uprobe's program lets another's parts come between. */
	if (waiting->time != decoder->sample.time || waiting->bytes.count != expected) {
		decoder->sample.flags |= RECORD_STACK_CUT;
		return;
	}
	rest_clear(rest);
	*rest = *waiting;
	*waiting = (struct waiting_rest){ 0 };
	decoder->sample.rest = (struct segment){ .address = rest->address,
						 .bytes = rest->bytes.items,
						 .length = expected,
						 .holes = rest->holes.items };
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
		.thread_pointer = record->thread_pointer,
		.jvm = record->jvm,
		.detail = record->detail,
		.name = record->name,
		.virtual_thread = record->virtual_thread,
		.kernel_stack = (const uint64_t *)record->kernel_stack,
		.kernel_depth = MAX(record->kernel_size, 0) / sizeof(uint64_t),
		.stack = segment_of(&record->stack),
	};
	sample->request.state = record->request.state;
	if (record->request.state == REQUEST_FOUND)
		sample->request = record->request;
	memcpy(sample->comm, record->comm, sizeof(sample->comm));
	if (!(record->flags & RECORD_NO_USER_MODE))
		arch_set_registers(host_arch(), record->registers, &sample->registers);
	if (record->event == SOURCE_CLOCK && !record->kernel_size)
		sample->flags |= RECORD_SKIDDED;
	if (record->rest_length)
		join_rest(decoder, &waiting_for(decoder, &record->header)->rest,
			  record->rest_length);
	if (record->chunk_count >= 0)
		join_chunks(sample, &waiting_for(decoder, &record->header)->chunks,
			    record->chunk_count);
	return sample;
}
