#include "hotspot/requests.h"

#include "hotspot/objects.h"
#include "hotspot/zgc.h"
#include "jprof_sdk_walk.h"
#include "sample/request.h"

#define READINGS 4

struct outside_walk {
	struct request_walk walk;
	struct jvm_reader reader;
};

static struct jvm_reader *reader_of(struct request_walk *walk)
{
	return &container_of(walk, struct outside_walk, walk)->reader;
}

WALK_INLINE int walk_read(struct request_walk *walk, void *out, __u64 size, __u64 address)
{
	return memory_read(&reader_of(walk)->memory, address, out, size);
}

WALK_INLINE __u64 walk_follow_color(const struct jvm_offsets *jvm, struct request_walk *walk,
				    __u64 reference)
{
	struct jvm_reader *reader = reader_of(walk);

	if (objects_is_null(reader->jvm, reference))
		return 0;
	if (!jvm->zgc.above_offsets && reference & jvm_word(reader, jvm->references.bad_colors, 0))
		return walk_fail(walk);
	uint64_t object = zgc_follow(reader, reference);

	return reader->failed ? walk_fail(walk) : object;
}

static void read_once(const struct jvm *jvm, uint64_t thread, struct record_request *out)
{
	struct outside_walk outside = { .reader = *JVM_READER(jvm) };
	struct request_offsets *offsets = jvm->requests;
	struct request_walk *walk = &outside.walk;

	walk_begin(walk, out);
	walk_mind_pauses(&jvm->offsets, offsets, walk, &offsets->full_collections_ended);
	walk_thread(&jvm->offsets, offsets, walk,
		    walk_current_thread(&jvm->offsets, offsets, walk, thread), out);
	request_tidy(out);
}

/* A collector can overtake one reading, but does not lead the next one astray in the same way. */
void requests_read(const struct jvm *jvm, uint64_t thread, struct record_request *out)
{
	struct record_request last = { .state = REQUEST_UNKNOWN };

	for (int i = 0; i < READINGS; i++) {
		read_once(jvm, thread, out);
		if (out->state != REQUEST_UNKNOWN && memcmp(out, &last, sizeof(last)) == 0)
			return;
		last = *out;
	}
	*out = (struct record_request){ .state = REQUEST_UNKNOWN };
}

void requests_read_virtual(const struct jvm *jvm, struct memory *memory, uint64_t object,
			   struct record_request *out)
{
	struct outside_walk outside = { .reader = *JVM_READER_THROUGH(jvm, memory) };
	struct request_walk *walk = &outside.walk;

	walk_begin(walk, out);
	if (!jvm->objects.bad_colors && !jvm->requests->heap.forwards_in_marks)
		walk->in_pause = walk_number(walk, jvm->offsets.names.collecting, 1);
	walk_thread(&jvm->offsets, jvm->requests, walk, object, out);
	request_tidy(out);
}

void requests_note_collections(const struct jvm *jvm)
{
	struct outside_walk outside = { .reader = *JVM_READER(jvm) };

	walk_mind_pauses(&jvm->offsets, jvm->requests, &outside.walk,
			 &jvm->requests->full_collections_ended);
}
