#include "unwind/held_monitors.h"

#include "base/table.h"
#include "hotspot/debug_info.h"
#include "unwind/jvm_step.h"

#define MAX_PER_FRAME 64
#define MAX_SCOPES 256
#define MAX_CALLS 65536

/* What compiled code holds during one call. */
struct call {
	uint64_t oops;
	int32_t original_pc_offset;
	bool deoptimized; /* the real return address is in the frame */
	size_t scope_count, count;
	struct monitor_place places[];
};

struct held_monitors {
	const struct jvm *jvm;
	const struct frames *frames;
	struct table calls; /* by return address */
};

struct held_monitors *held_monitors_new(const struct jvm *jvm, const struct frames *frames)
{
	return xmemdup(&(struct held_monitors){ .jvm = jvm, .frames = frames },
		       sizeof(struct held_monitors));
}

void held_monitors_free(struct held_monitors *monitors)
{
	if (monitors)
		table_clear(&monitors->calls, free);
	free(monitors);
}

static struct call *read_call(const struct jvm *jvm, uint64_t pc)
{
	struct monitor_place places[MAX_PER_FRAME];
	struct scope_step scopes[MAX_SCOPES];
	struct call call = { 0 };
	struct debug_info *info = NULL;
	struct blob blob;

	if (blob_find(jvm, pc, &blob) && blob.is_nmethod) {
		call.oops = blob.oops;
		call.original_pc_offset = blob.original_pc_offset;
		call.deoptimized = pc == blob.deopt_handler || pc == blob.deopt_mh_handler;
		info = debug_info_read(jvm, &blob);
	}
	size_t record = info ? debug_info_search(info, pc) : 0;
	if (info && record < debug_info_count(info) && debug_info_address(info, record) == pc) {
		call.scope_count = debug_info_scopes(jvm, info, record, scopes, ARRAY_SIZE(scopes));
		call.count = debug_info_monitors(jvm, info, record, places, ARRAY_SIZE(places));
	}
	debug_info_free(info);

	struct call *copy = xmalloc(sizeof(call) + call.count * sizeof(*places));
	*copy = call;
	memcpy(copy->places, places, call.count * sizeof(*places));
	return copy;
}

static const struct call *find_call(struct held_monitors *monitors, uint64_t pc)
{
	if (monitors->calls.count >= MAX_CALLS)
		table_clear(&monitors->calls, free);
	struct table_slot *slot = table_insert(&monitors->calls, pc << 1 | 1);

	return slot->pointer ?: (slot->pointer = read_call(monitors->jvm, pc));
}

static uint64_t object_at(const struct jvm *jvm, const struct sample *sample,
			  const struct physical_frame *frame, const struct call *call,
			  const struct monitor_place *place)
{
	uint64_t value = 0;

	if (place->kind == PLACE_CONSTANT)
		return jvm_pointer(jvm, call->oops + place->where * sizeof(uint64_t), 0);
	if (place->kind == PLACE_REGISTER)
		value = place->where == MACHINE_NUMBER_OF_FP ? frame->fp : 0;
	else if (!sample_read(sample, frame->sp + place->where, &value))
		return 0;
	if (place->is_narrow && (uint32_t)value)
		return jvm->objects.oop_base +
		       ((uint64_t)(uint32_t)value << jvm->objects.oop_shift);
	return place->is_narrow ? 0 : value;
}

static void add_compiled(struct held_monitors *monitors, const struct sample *sample,
			 const struct physical_frame *frame, held_monitor_list *out)
{
	const struct call *call = find_call(monitors, frame->pc);
	uint64_t original;

	if (call->deoptimized &&
	    sample_read(sample, frame->sp + call->original_pc_offset, &original))
		call = find_call(monitors, original);
	if (call->scope_count != frame[1].first - frame->first)
		return;
	for (const struct monitor_place *place = call->places; place < call->places + call->count;
	     place++) {
		uint64_t object = object_at(monitors->jvm, sample, frame, call, place);

		if (object && place->scope < call->scope_count)
			vec_push(out, { frame->first + place->scope, object });
	}
}

static void add_interpreted(const struct jvm *jvm, const struct sample *sample,
			    const struct physical_frame *frame, held_monitor_list *out)
{
	uint64_t end = frame->fp + interpreter_bytecode_slot(jvm) - MONITORS_UNDER_BYTECODE;
	uint64_t at, sender_sp, object;

	/* In a frame that is half built, the frame pointer may still be the caller's. */
	if (end < frame->sp || !sample_read(sample, frame->fp + SLOT_SENDER_SP, &sender_sp) ||
	    sender_sp != frame[1].sp || !sample_read(sample, end, &at))
		return;
	/* From JDK 22 it is a distance in words. */
	if ((int64_t)at < 0)
		at = frame->fp + at * sizeof(uint64_t);
	if (at < frame->sp || (end - at) % MONITOR_SIZE ||
	    (end - at) / MONITOR_SIZE > MAX_PER_FRAME)
		return;
	for (; at < end; at += MONITOR_SIZE) {
		if (sample_read(sample, at + MONITOR_OBJECT, &object) && object)
			vec_push(out, { frame->first, object });
	}
}

void held_monitors_find(struct held_monitors *monitors, const struct walk *walk,
			held_monitor_list *out)
{
	for (size_t i = 0; i + 1 < walk->physical->count; i++) {
		const struct physical_frame *frame = &walk->physical->items[i];

		if (frame->first >= frame[1].first || frame[1].first > walk->frames.count)
			continue;
		enum frame_kind kind =
			frames_get(monitors->frames, walk->frames.items[frame[1].first - 1]).kind;

		if (kind == FRAME_INTERPRETED && frame[1].first - frame->first == 1)
			add_interpreted(monitors->jvm, walk->sample, frame, out);
		else if ((kind == FRAME_C1 || kind == FRAME_C2) && frame->at_return)
			add_compiled(monitors, walk->sample, frame, out);
	}
}
