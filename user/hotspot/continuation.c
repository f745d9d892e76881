/* Mirrors HotSpot's runtime/continuationEntry.hpp and runtime/continuationJavaClasses.hpp. */
#include "hotspot/continuation.h"

#include "base/alloc.h"
#include "hotspot/blob.h"
#include "hotspot/objects.h"

#define MAX_STUBS_SIZE (64 * KIB)
/* The JVM makes these stubs as it starts, after a few hundred adapters. */
#define MAX_BLOCKS_BEFORE_STUBS 4096

struct barrier_search {
	struct jvm *jvm;
	struct jvm_reader *reader;
};

static bool find_return_barrier(void *context, const struct blob *blob)
{
	const struct barrier_search *search = context;
	struct jvm *jvm = search->jvm;
	struct jvm_reader *reader = search->reader;
	char name[64];

	if (blob->is_nmethod)
		return true;
	/* Before JDK 21, the groups of stubs have only numbers. */
	if (!blob_read_name(reader, blob, name, sizeof(name)) ||
	    (!strstr(name, "continuation") && strcmp(name, "StubRoutines (3)") != 0))
		return true;

	size_t size = MIN(blob->code.end - blob->code.begin, MAX_STUBS_SIZE);
	cleanup(freep) uint8_t *code = xmalloc(size);
	size = memory_read_some(&reader->memory, blob->code.begin, code, size);
	const uint8_t *barrier =
		jvm->arch->find_return_barrier(code, size, &jvm->offsets.continuation_entry);
	if (barrier)
		jvm->return_barrier = blob->code.begin + (barrier - code);
	return !barrier;
}

enum {
	CONTINUATION,
	CHUNK,
	VIRTUAL_THREAD,
	BYTES,
	CLASS_COUNT
};

static void fill_virtual_offsets(struct jvm *jvm, struct jvm_reader *reader,
				 const uint64_t classes[CLASS_COUNT])
{
	uint64_t thread = jvm_optional_word(reader, 0, jvm->layout.thread_class);

	jvm->offsets.virtual_threads = (struct jvm_virtual_offsets){
		.klass = classes[VIRTUAL_THREAD],
		.bytes_class = classes[BYTES],
		.current_object = jvm->layout.thread_virtual,
		.id = objects_field_offset(reader, thread, "tid"),
		.java_thread = objects_field_offset(reader, thread, "eetop"),
		.carrier = objects_field_offset(reader, classes[VIRTUAL_THREAD], "carrierThread"),
		.task = objects_field_offset(reader, classes[CONTINUATION], "target"),
		/* Its class is loaded later. An array's length follows the header too. */
		.task_thread = roundup(jvm->objects.array_length, jvm->objects.oop_size),
	};
}

void continuation_read_layout(struct jvm *jvm, struct jvm_reader *reader)
{
	if (!layout_has(jvm->layout.thread_virtual))
		return;
	if (layout_has(jvm->layout.return_barrier) && layout_has(jvm->layout.thread_continuation)) {
		jvm->return_barrier = jvm_optional_word(reader, 0, jvm->layout.return_barrier);
		jvm->offsets.continuation_entry = jvm->layout.thread_continuation;
	} else {
		blob_for_each(reader, MAX_BLOCKS_BEFORE_STUBS, find_return_barrier,
			      &(struct barrier_search){ jvm, reader });
	}

	static const char *const names[CLASS_COUNT] = {
		[CONTINUATION] = "jdk/internal/vm/Continuation",
		[CHUNK] = "jdk/internal/vm/StackChunk",
		[VIRTUAL_THREAD] = "java/lang/VirtualThread",
		[BYTES] = "[B",
	};
	uint64_t classes[CLASS_COUNT];

	objects_find_boot_classes(reader, names, CLASS_COUNT, classes);
	uint64_t continuation = classes[CONTINUATION], chunk = classes[CHUNK];
	struct jvm_chunk_offsets offsets = {
		.entry_continuation = CONTINUATION_ENTRY_CONTINUATION,
		.continuation_tail = objects_field_offset(reader, continuation, "tail"),
		.chunk_parent = objects_field_offset(reader, chunk, "parent"),
		.chunk_sp = objects_field_offset(reader, chunk, "sp"),
		.chunk_bottom = objects_field_offset(reader, chunk, "bottom"),
		/* The frames follow the fields. The lowest bit of an instance's size is a flag. */
		.chunk_stack = jvm_optional_field(reader, chunk, jvm->layout.class_layout_helper,
						  sizeof(int32_t)) &
			       ~7U,
	};
	if (!offsets.chunk_bottom) {
		offsets.chunk_arguments = objects_field_offset(reader, chunk, "argsize");
		offsets.chunk_bottom =
			offsets.chunk_arguments ? objects_field_offset(reader, chunk, "size") : 0;
	}
	if (offsets.continuation_tail && offsets.chunk_parent && offsets.chunk_sp &&
	    offsets.chunk_bottom)
		jvm->offsets.chunks = offsets;
	fill_virtual_offsets(jvm, reader, classes);
}
