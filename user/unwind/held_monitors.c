#include "unwind/held_monitors.h"

#include "base/cache.h"
#include "hotspot/chunks.h"
#include "hotspot/debug_info.h"
#include "hotspot/objects.h"
#include "profile/view.h"
#include "unwind/jvm_step_parts.h"

#define MAX_PER_FRAME 64
#define MAX_SCOPES 256
#define MAX_CALL_BYTES (4 * MIB)
#define ACCESS_SYNCHRONIZED 0x20
/* The slot under the bytecode pointer's points to the last BasicObjectLock. They lie under it. */
#define MONITORS_UNDER_BYTECODE 8
#define MONITOR_SIZE 16
#define MONITOR_OBJECT 8

/* What compiled code holds during one call. */
struct call {
	uint64_t oops;
	int32_t original_pc_offset;
	bool deoptimized; /* the real return address is in the frame */
	enum lock_doubt doubt;
	size_t scope_count, count;
	struct monitor_place places[];
};

struct held_monitors {
	const struct jvm *jvm;
	const struct frames *frames;
	struct cache calls; /* by return address */
};

const char *lock_doubt_name(enum lock_doubt doubt)
{
	static const char *const names[] = {
		[DOUBT_REMOVED] = "the compiler removed one",
		[DOUBT_NATIVE_METHOD] = "a native method holds one",
		[DOUBT_FROZEN] = "frozen frames may hold some",
		[DOUBT_RUNNING] = "the thread was running",
		[DOUBT_UNREADABLE] = "one could not be read",
		[DOUBT_MOVED] = "a collection may have moved them",
	};

	return names[doubt];
}

struct held_monitors *held_monitors_new(const struct jvm *jvm, const struct frames *frames)
{
	return xmemdup(&(struct held_monitors){ .jvm = jvm,
						.frames = frames,
						.calls.limit = MAX_CALL_BYTES },
		       sizeof(struct held_monitors));
}

void held_monitors_free(struct held_monitors *monitors)
{
	if (monitors)
		cache_clear(&monitors->calls);
	free(monitors);
}

/* Every synchronized block shows in some scope, if only at the call that its slow path makes. */
static bool ever_locks(const struct jvm *jvm, const struct debug_info *info)
{
	struct monitor_place place;

	for (size_t record = 0; record < debug_info_count(info); record++) {
		if (debug_info_monitors(jvm, info, record, &place, 1))
			return true;
	}
	return false;
}

static bool is_synchronized(struct jvm_reader *reader, uint64_t method)
{
	return jvm_field(reader, method, reader->jvm->layout.method_access, 2) &
	       ACCESS_SYNCHRONIZED;
}

static struct call *read_call(struct jvm_reader *reader, uint64_t pc, bool at_return)
{
	const struct jvm *jvm = reader->jvm;
	struct monitor_place places[MAX_PER_FRAME];
	struct scope_step scopes[MAX_SCOPES];
	struct call call = { .doubt = DOUBT_UNREADABLE };
	struct debug_info *info = NULL;
	struct blob blob;
	bool is_nmethod = blob_find(reader, pc, &blob) && blob.is_nmethod;

	if (is_nmethod && !blob.level) {
		call.doubt =
			is_synchronized(reader, blob.method) ? DOUBT_NATIVE_METHOD : DOUBT_NONE;
	} else if (is_nmethod) {
		call.oops = blob.oops;
		call.original_pc_offset = blob.original_pc_offset;
		call.deoptimized = pc == blob.deopt_handler || pc == blob.deopt_mh_handler;
		info = debug_info_read(reader, &blob);
	}
	size_t record = info ? debug_info_search(info, pc) : 0;
	if (info && at_return && record < debug_info_count(info) &&
	    debug_info_address(info, record) == pc) {
		call.scope_count = debug_info_scopes(jvm, info, record, scopes, ARRAY_SIZE(scopes));
		call.count = debug_info_monitors(jvm, info, record, places, ARRAY_SIZE(places));
		call.doubt = call.count == ARRAY_SIZE(places) ? DOUBT_UNREADABLE : DOUBT_NONE;
	} else if (info) {
		call.doubt = ever_locks(jvm, info) ? DOUBT_RUNNING : DOUBT_NONE;
	}
	debug_info_free(info);

	struct call *copy = xmalloc(sizeof(call) + call.count * sizeof(*places));
	*copy = call;
	memcpy(copy->places, places, call.count * sizeof(*places));
	return copy;
}

static const struct call *find_call(struct held_monitors *monitors, uint64_t pc, bool at_return)
{
	static const struct call unreadable = { .doubt = DOUBT_UNREADABLE };
	const struct call *known = cache_get(&monitors->calls, pc << 1 | at_return);

	if (known)
		return known;
	struct jvm_reader *reader = JVM_READER(monitors->jvm);
	cleanup(freep) struct call *call = read_call(reader, pc, at_return);
	size_t size = sizeof(*call) + call->count * sizeof(*call->places);

	if (reader->failed)
		return &unreadable;
	cache_evict(&monitors->calls);
	return memcpy(cache_add(&monitors->calls, pc << 1 | at_return, size), call, size);
}

/* The chunk that holds @frame; NULL if that is on a stack. */
static const struct segment *chunk_of(const struct sample *sample,
				      const struct physical_frame *frame)
{
	for (size_t i = 0; i < sample->chunk_count; i++) {
		if (frame->sp - sample->chunks[i].address <= sample->chunks[i].length)
			return &sample->chunks[i];
	}
	return NULL;
}

static uint64_t object_at(struct jvm_reader *reader, const struct sample *sample,
			  const struct physical_frame *frame, const struct call *call,
			  const struct monitor_place *place)
{
	const struct jvm *jvm = reader->jvm;
	uint64_t value = 0;

	if (place->kind == PLACE_REMOVED || place->kind == PLACE_UNKNOWN)
		return 0;
	if (place->kind == PLACE_CONSTANT)
		return jvm_word(reader, call->oops + place->where * sizeof(uint64_t), 0);
	/* Compiled code keeps no register across a call but the frame pointer. */
	if (place->kind == PLACE_REGISTER)
		value = place->where == jvm->arch->fp_in_debug_info ? frame->fp : 0;
	else if (!sample_read(sample, frame->sp + place->where, &value))
		return 0;
	const struct segment *chunk = chunk_of(sample, frame);

	if (chunk)
		return place->is_narrow ? objects_follow(reader, (uint32_t)value)
					: chunks_object(reader, chunk, value);
	if (place->is_narrow && (uint32_t)value)
		return jvm->objects.oop_base +
		       ((uint64_t)(uint32_t)value << jvm->objects.oop_shift);
	return place->is_narrow ? 0 : value;
}

static enum lock_doubt add_compiled(struct held_monitors *monitors, const struct sample *sample,
				    const struct physical_frame *frame, held_monitor_list *out)
{
	const struct call *call = find_call(monitors, frame->pc, frame->at_return);
	uint64_t original;

	if (call->deoptimized &&
	    sample_read(sample, frame->sp + call->original_pc_offset, &original))
		call = find_call(monitors, original, true);
	if (call->count && call->scope_count != frame[1].first - frame->first)
		return DOUBT_UNREADABLE;
	enum lock_doubt doubt = call->doubt;

	for (const struct monitor_place *place = call->places; place < call->places + call->count;
	     place++) {
		uint64_t object = object_at(JVM_READER(monitors->jvm), sample, frame, call, place);

		if (object && place->scope < call->scope_count)
			vec_push(out, { frame->first + place->scope, object });
		else
			doubt = MAX(doubt, place->kind == PLACE_REMOVED ? DOUBT_REMOVED
									: DOUBT_UNREADABLE);
	}
	return doubt;
}

static enum lock_doubt add_interpreted(const struct jvm *jvm, const struct sample *sample,
				       const struct physical_frame *frame, held_monitor_list *out)
{
	uint64_t end = frame->fp + interpreter_bytecode_slot(jvm) - MONITORS_UNDER_BYTECODE;
	const struct segment *chunk = chunk_of(sample, frame);
	uint64_t at, sender_sp, object;

	/* In a frame that is half built, the frame pointer may still be the caller's. */
	if (end < frame->sp ||
	    !sample_read(sample, frame->fp + jvm->arch->interpreter.sender_sp, &sender_sp) ||
	    (!chunk && interpreter_caller_sp(jvm->arch, frame->fp, sender_sp) != frame[1].sp) ||
	    !sample_read(sample, end, &at))
		return frame->at_return ? DOUBT_UNREADABLE : DOUBT_NONE;
	/* From JDK 22 that slot holds a distance in words. */
	if ((int64_t)at < 0)
		at = frame->fp + at * sizeof(uint64_t);
	if (at < frame->sp || (end - at) % MONITOR_SIZE ||
	    (end - at) / MONITOR_SIZE > MAX_PER_FRAME)
		return frame->at_return ? DOUBT_UNREADABLE : DOUBT_RUNNING;
	for (; at < end; at += MONITOR_SIZE) {
		if (!sample_read(sample, at + MONITOR_OBJECT, &object))
			return DOUBT_UNREADABLE;
		if (object && chunk)
			object = chunks_object(JVM_READER(jvm), chunk, object);
		if (object)
			vec_push(out, { frame->first, object });
	}
	return DOUBT_NONE;
}

static enum lock_doubt add_frame(struct held_monitors *monitors, const struct walk *walk,
				 const struct physical_frame *frame, held_monitor_list *out)
{
	const struct jvm *jvm = monitors->jvm;
	bool is_frozen = chunk_of(walk->sample, frame);

	/* Before JDK 24, a virtual thread that held a monitor could not be frozen. */
	if (!layout_has(jvm->layout.thread_owner_id) &&
	    (is_frozen || frame->pc == jvm->return_barrier))
		return DOUBT_NONE;
	/* Only of an unmounted thread's chunks is it known how they store references. */
	if (frame->pc == jvm->return_barrier ||
	    (is_frozen && !(walk->sample->flags & RECORD_UNMOUNTED)))
		return DOUBT_FROZEN;
	if (frame->first >= frame[1].first)
		return DOUBT_NONE;
	enum frame_kind kind =
		frames_get(monitors->frames, walk->frames.items[frame[1].first - 1]).kind;

	if (!frame_kind_is_java(kind))
		return DOUBT_NONE;
	if (kind != FRAME_INTERPRETED)
		return add_compiled(monitors, walk->sample, frame, out);
	return frame[1].first - frame->first == 1 ? add_interpreted(jvm, walk->sample, frame, out)
						  : DOUBT_UNREADABLE;
}

enum lock_doubt held_monitors_find(struct held_monitors *monitors, const struct walk *walk,
				   held_monitor_list *out)
{
	enum lock_doubt worst = DOUBT_NONE;

	for (size_t i = 0; i + 1 < walk->physical->count; i++) {
		const struct physical_frame *frame = &walk->physical->items[i];

		if (!frame->pc || frame[1].first > walk->frames.count)
			continue;
		enum lock_doubt doubt = add_frame(monitors, walk, frame, out);

		worst = MAX(worst, doubt);
	}
	return worst;
}
