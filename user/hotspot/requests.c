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

WALK_INLINE __u64 heap_uncolor(struct request_walk *walk, __u64 reference)
{
	return reader_of(walk)->jvm->arch->zgc_address(reference);
}

WALK_INLINE __u64 heap_follow_color(const struct jvm_offsets *jvm, struct request_walk *walk,
				    __u64 reference)
{
	struct jvm_reader *reader = reader_of(walk);
	uint64_t object = jvm->zgc.above_offsets ? zgc_follow(reader, reference) : 0;

	return reader->failed ? 0 : object;
}

static void begin(struct outside_walk *outside, struct record_request *out)
{
	walk_begin(&outside->walk, out);
	heap_begin(&outside->reader.jvm->offsets, &outside->walk);
}

static void walk_thread(const struct jvm *jvm, struct request_walk *walk, uint64_t thread,
			uint64_t how, struct record_request *out)
{
	uint64_t map = sdk_thread_locals(jvm->requests, walk, thread, how);

	sdk_walk(jvm->requests, walk, map, out);
	request_tidy(out);
}

static void read_once(const struct jvm *jvm, uint64_t thread, struct record_request *out)
{
	struct outside_walk outside = { .reader = *JVM_READER(jvm) };
	struct request_walk *walk = &outside.walk;

	begin(&outside, out);
	if (!heap_mind_collections(jvm->requests, walk)) {
		*out = (struct record_request){ .state = REQUEST_HIDDEN };
		return;
	}
	/* The next reading must not depend on this one. */
	walk->stamp = 0;
	walk_thread(jvm, walk, heap_current_thread(&jvm->offsets, walk, thread), AS_ROOT, out);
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

/* Whether no collection has begun since the heap had @stamp. */
static bool begin_unmoved(struct outside_walk *outside, uint64_t stamp, struct record_request *out)
{
	begin(outside, out);
	return heap_mind_collections(outside->reader.jvm->requests, &outside->walk) &&
	       outside->walk.stamp == stamp;
}

enum endpoint_news requests_follow_endpoint(const struct jvm *jvm, struct record_request *request)
{
	struct outside_walk outside = { .reader = *JVM_READER(jvm) };
	const struct record_context context = request->context;
	struct record_request now, unused;

	if (!context.stamp || !begin_unmoved(&outside, context.stamp, &now))
		return ENDPOINT_UNREADABLE;
	outside.walk.copy = context.copy;
	sdk_walk_context(jvm->requests, &outside.walk, context.reference, &now);
	request_tidy(&now);
	request_tidy(request);
	if (!begin_unmoved(&outside, context.stamp, &unused) || !now.serves_http ||
	    memcmp(&now.trace, &request->trace, sizeof(now.trace)) != 0 ||
	    memcmp(&now.span, &request->span, sizeof(now.span)) != 0)
		return ENDPOINT_UNREADABLE;
	if (memcmp(&now, request, sizeof(now)) == 0)
		return ENDPOINT_THE_SAME;
	*request = now;
	return ENDPOINT_CHANGED;
}

void requests_read_virtual(const struct jvm *jvm, struct memory *memory, uint64_t object,
			   struct record_request *out)
{
	struct outside_walk outside = { .reader = *JVM_READER_THROUGH(jvm, memory) };
	struct request_walk *walk = &outside.walk;

	begin(&outside, out);
	if (!walk->has_aliases)
		walk->has_aliases = walk->in_pause =
			walk_number_at(walk, jvm->offsets.names.collecting, 1);
	walk_thread(jvm, walk, object, AS_ADDRESS, out);
}

void requests_note_collections(const struct jvm *jvm)
{
	struct outside_walk outside = { .reader = *JVM_READER(jvm) };

	heap_mind_collections(jvm->requests, &outside.walk);
}
