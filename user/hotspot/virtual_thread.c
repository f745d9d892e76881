/* Mirrors the JDK's VirtualThread.java, and HotSpot's oops/stackChunkOop.inline.hpp. */
#include "hotspot/virtual_thread.h"

#include "hotspot/containers.h"
#include "hotspot/objects.h"
#include "hotspot/requests.h"
#include "profile/intern.h"

#define MAX_CLASS_DEPTH 64
#define MAX_CHUNK_LINKS 4096
/* Not in the tables. These hold from JDK 21 to 27. */
#define CHUNK_IN_GC_MODE 8
#define CHUNK_HAS_BITMAP 16
#define WAITER_MONITOR 32

static uint64_t mixed(uint64_t digest, uint64_t word)
{
	digest = (digest ^ word) * 0x9e3779b97f4a7c15ULL;
	return digest ^ digest >> 29;
}

static int64_t id_of(struct jvm_reader *reader, const struct thread_classes *classes,
		     uint64_t thread)
{
	return (int64_t)objects_number(reader, thread, classes->field.id, sizeof(int64_t));
}

static bool is_thread(struct jvm_reader *reader, const struct thread_classes *classes,
		      uint64_t object)
{
	uint64_t klass = objects_class(reader, object);

	for (int i = 0; klass && klass != classes->klass.thread && i < MAX_CLASS_DEPTH; i++)
		klass = jvm_optional_word(reader, klass, reader->jvm->layout.class_super);
	return klass == classes->klass.thread;
}

/* A reference that a collector has left behind may lead to another thread's continuation. */
static bool belongs_to(struct jvm_reader *reader, const struct thread_classes *classes,
		       uint64_t continuation, int64_t id)
{
	uint64_t task = objects_field(reader, continuation, classes->field.task);

	/* Before JDK 21 the task is a lambda, and nothing but the second reading can tell. */
	if (!classes->klass.task)
		return task;
	return objects_is(reader, task, classes->klass.task) &&
	       id_of(reader, classes, objects_field(reader, task, classes->field.task_thread)) ==
		       id;
}

/* A collector rewrites the references in a chunk that it has met. */
static void note_references(struct jvm_reader *reader, const struct thread_classes *classes,
			    uint64_t chunk, struct segment *segment)
{
	const struct jvm *jvm = reader->jvm;
	uint64_t flags = objects_number(reader, chunk, classes->field.chunk_flags, 1);
	uint64_t words = objects_number(reader, chunk, classes->field.chunk_size, sizeof(int32_t));

	segment->is_narrow = flags & CHUNK_HAS_BITMAP && jvm->objects.oop_size == sizeof(uint32_t);
	/* Until then, generational ZGC keeps one colour for them all, after the frames. */
	if (jvm->objects.shifted_by_color && !(flags & CHUNK_IN_GC_MODE))
		segment->color = jvm_field(reader, chunk + words * sizeof(uint64_t),
					   jvm->offsets.chunks.chunk_stack, sizeof(uint16_t));
}

static void read_lock_stack(struct thread_reading *reading, struct jvm_reader *reader,
			    const struct thread_classes *classes, uint64_t chunk)
{
	size_t count = objects_number(reader, chunk, classes->field.chunk_locks, 1);
	uint64_t start = chunk + reader->jvm->offsets.chunks.chunk_stack;

	reading->thread.lock_stack = reading->lock_stack;
	reading->thread.lock_stack_count = MIN(count, MAX_FROZEN_LOCKS);
	for (size_t i = 0; i < reading->thread.lock_stack_count; i++)
		reading->lock_stack[i] =
			chunks_object(reader, reading->chunks.segments.items,
				      jvm_word(reader, start + i * sizeof(uint64_t), 0));
}

/* While a full collection slides an object to its new place, that has the mark of a moved one. */
static bool is_finished_chunk(struct jvm_reader *reader, const struct thread_classes *classes,
			      uint64_t chunk)
{
	return objects_is(reader, chunk, classes->klass.chunk) &&
	       (jvm_word(reader, chunk, 0) & MARK_MOVED) != MARK_MOVED;
}

static bool read_chunks(struct thread_reading *reading, struct jvm_reader *reader,
			const struct thread_classes *classes, uint64_t continuation)
{
	const struct jvm_chunk_offsets *offsets = &reader->jvm->offsets.chunks;
	uint64_t chunk = objects_field(reader, continuation, offsets->continuation_tail);
	struct chunks *chunks = &reading->chunks;

	chunks_restart(chunks);
	for (size_t i = 0; chunk && i < MAX_CHUNK_LINKS; i++) {
		uint64_t owner = objects_field(reader, chunk, classes->field.chunk_continuation);
		size_t before = chunks->segments.count;

		if (!is_finished_chunk(reader, classes, chunk) ||
		    (classes->field.chunk_continuation && owner != continuation &&
		     !belongs_to(reader, classes, owner, reading->thread.id)) ||
		    !chunks_add(chunks, reader, chunk))
			return false;
		if (chunks->segments.count > before)
			note_references(reader, classes, chunk, &chunks->segments.items[before]);
		if (chunks->segments.count && !before)
			read_lock_stack(reading, reader, classes, chunk);
		chunk = objects_field(reader, chunk, offsets->chunk_parent);
	}
	return !chunk && chunks->segments.count;
}

static bool read_stack(struct thread_reading *reading, struct jvm_reader *reader,
		       const struct thread_classes *classes)
{
	struct virtual_thread *thread = &reading->thread;
	uint64_t continuation = objects_field(reader, thread->object, classes->field.continuation);

	if (!belongs_to(reader, classes, continuation, thread->id) ||
	    objects_number(reader, continuation, classes->field.is_mounted, 1) ||
	    !read_chunks(reading, reader, classes, continuation))
		return false;
	chunks_lend(&reading->chunks, &thread->sample);
	for (size_t at = 0; at < reading->chunks.bytes.count; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, reading->chunks.bytes.items + at, sizeof(word));
		reading->digest = mixed(reading->digest, word);
	}
	return true;
}

static void read_blocker(struct virtual_thread *thread, struct jvm_reader *reader,
			 const struct thread_classes *classes)
{
	const struct jvm *jvm = reader->jvm;
	struct record_detail *detail = &thread->sample.detail;
	uint64_t waiter =
		objects_number(reader, thread->object, classes->field.waiter, sizeof(uint64_t));

	if (waiter) {
		thread->monitor = jvm_word(reader, waiter, WAITER_MONITOR);
		thread->blocker = objects_follow_handle(
			reader, thread->monitor + jvm->layout.monitor_object, &(bool){ false });
		if (thread->state != VIRTUAL_WAITING && thread->state != VIRTUAL_WAITING_TIMED)
			detail->lock = LOCK_MONITOR;
	} else {
		thread->blocker =
			objects_field(reader, thread->object, jvm->objects.thread_park_blocker);
		detail->lock = thread->blocker ? LOCK_PARKED : LOCK_NONE;
	}
	detail->klass = objects_class(reader, thread->blocker);
}

static bool read_fields(struct thread_reading *reading, struct jvm_reader *reader,
			const struct thread_classes *classes)
{
	struct virtual_thread *thread = &reading->thread;
	uint64_t object = thread->object;
	/* The bits above the number tell of a debugger. */
	size_t state = objects_number(reader, object, classes->field.state, sizeof(int32_t)) %
		       VIRTUAL_STATE_NUMBERS;

	thread->state = classes->states[state];
	if (classes->is_preempted[state])
		thread->sample.flags |= RECORD_PREEMPTED;
	reading->scope_count = containers_scope_count(reader, classes, object);
	if (virtual_state_is_mounted(thread->state)) {
		uint64_t carrier = objects_field(reader, object, classes->field.carrier);

		thread->carrier_id = id_of(reader, classes, carrier);
		thread->carrier = objects_number(reader, carrier, classes->field.java_thread,
						 sizeof(uint64_t));
	}
	if (thread->state != VIRTUAL_MOUNTED && thread->state != VIRTUAL_ENDED)
		read_blocker(thread, reader, classes);
	if (!thread_name_of_string(reader,
				   objects_field(reader, object, reader->jvm->objects.thread_name),
				   thread->name))
		return false;

	const uint64_t told[] = { thread->id,		state,
				  thread->carrier,	thread->monitor,
				  reading->scope_count, thread->sample.detail.klass };

	for (size_t i = 0; i < ARRAY_SIZE(told); i++)
		reading->digest = mixed(reading->digest, told[i]);
	for (const char *letter = thread->name; *letter; letter++)
		reading->digest = mixed(reading->digest, (uint8_t)*letter);
	return true;
}

static void read_request(struct thread_reading *reading, struct jvm_reader *reader)
{
	struct record_request *request = &reading->thread.sample.request;

	if (!reader->jvm->requests)
		return;
	requests_read_virtual(reader->jvm, reader->source, reading->thread.object, request);
	reading->digest = mixed(reading->digest, XXH3_64bits(request, sizeof(*request)));
}

enum reading_result virtual_thread_read(struct thread_reading *reading, struct jvm_reader *reader,
					const struct thread_classes *classes,
					const struct set_entry *entry)
{
	struct virtual_thread *thread = &reading->thread;
	uint64_t object = objects_follow(reader, entry->reference);

	reading->digest = 0;
	if (!objects_is(reader, object, classes->klass.virtual_thread))
		return is_thread(reader, classes, object) ? READ_PLATFORM_THREAD : READ_NOTHING;
	*thread = (struct virtual_thread){ .id = id_of(reader, classes, object),
					   .object = object,
					   .sample.flags = RECORD_UNMOUNTED };
	/* A virtual thread's hashCode() is its id. */
	if (concurrent_set_hash(thread->id) != entry->hash ||
	    !read_fields(reading, reader, classes))
		return READ_NOTHING;
	if (virtual_state_is_mounted(thread->state) || thread->state == VIRTUAL_NEW ||
	    thread->state == VIRTUAL_ENDED)
		return READ_WHOLE;
	bool has_stack = read_stack(reading, reader, classes);

	read_request(reading, reader);
	return has_stack ? READ_WHOLE : READ_NO_STACK;
}
