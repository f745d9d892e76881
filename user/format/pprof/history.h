/* A profile's history, as a private field of its pprof file. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "profile/carving.h"

/*
 * Encodes the history of @carving's profile; nothing if that is empty. @kind_samples has, by kind,
 * the position from 1 of a sample in the file. Text goes into @strings. The caller frees the data.
 */
ProtobufCBinaryData pprof_encode_history(const struct carving *carving,
					 const uint32_t *kind_samples, struct frames *strings);

struct sample_place {
	stack_id stack;
	labels_id labels;
};

/* What a stored history refers to. */
struct history_source {
	const struct sample_place *samples;
	size_t sample_count;
	string_id (*string)(void *context, int64_t index);
	void *context;
};

/* Gives @profile the history in the untrusted @bytes. Returns false if they are damaged. */
bool pprof_decode_history(ProtobufCBinaryData bytes, ProtobufCAllocator *allocator,
			  const struct history_source *source, struct profile *profile);
