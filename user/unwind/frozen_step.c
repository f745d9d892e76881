/* A virtual thread's frames in the heap, from the chunks that came with the sample. */
#include "hotspot/names.h"
#include "unwind/jvm_step.h"

/* A position in a chunk. The return address and frame pointer are under @sp, as on a stack. */
struct chunk_cursor {
	const struct segment *chunk;
	uint64_t sp;
	uint64_t own_sp; /* higher than @sp where an interpreted callee has extended this frame */
};

static uint64_t chunk_end(const struct segment *chunk)
{
	return chunk->address + chunk->length;
}

/* A chunk can move, so its pointers into itself are distances in words. */
static bool read_relative(const struct segment *chunk, uint64_t slot, uint64_t base, uint64_t *out)
{
	if (!segment_read(chunk, slot, out))
		return false;
	*out = base + *out * sizeof(uint64_t);
	return true;
}

static bool step_interpreted(struct jvm_stepper *stepper, struct walk *walk,
			     struct chunk_cursor *at)
{
	const struct segment *chunk = at->chunk;
	uint64_t fp, method, bytecode, locals;

	if (!read_relative(chunk, at->sp + LINK_FP, at->sp + LINK_FP, &fp) || fp < at->sp ||
	    !segment_read(chunk, fp + SLOT_METHOD, &method) ||
	    !segment_read(chunk, fp + SLOT_BYTECODE, &bytecode) ||
	    !read_relative(chunk, fp + SLOT_LOCALS, fp, &locals) ||
	    interpreter_add_caller(stepper, walk, method, bytecode) < 0)
		return false;
	at->sp = locals + sizeof(uint64_t) >= chunk_end(chunk) ? chunk_end(chunk) : fp - LINK_FP;
	return read_relative(chunk, fp + SLOT_SENDER_SP, fp, &at->own_sp);
}

static bool step_frozen_frame(struct jvm_stepper *stepper, struct walk *walk,
			      struct chunk_cursor *at)
{
	const struct jvm_site *site;
	uint64_t pc;

	if (!segment_read(at->chunk, at->sp + LINK_RETURN_ADDRESS, &pc) ||
	    jvm_sites_find(stepper->sites, pc, true, &site) < 0)
		return false;
	if (site->shape == SITE_INTERPRETED)
		return step_interpreted(stepper, walk, at);
	if (site->shape == SITE_DEOPTIMIZED &&
	    (!segment_read(at->chunk, at->own_sp + site->original_pc_offset, &pc) ||
	     jvm_sites_find(stepper->sites, pc, true, &site) < 0))
		return false;
	if (!site->frame_count || !site->frame_size || at->own_sp < at->sp ||
	    (site->kind == CODE_COMPILED && site->callee != CALLEE_ANY))
		return false;
	vec_append(&walk->frames, site->frames, site->frame_count);
	at->sp = at->own_sp = at->own_sp + site->frame_size;
	return true;
}

static bool add_chunk(struct jvm_stepper *stepper, struct walk *walk, const struct segment *chunk)
{
	uint64_t first = chunk->address - LINK_FP;
	struct chunk_cursor at = { chunk, first, first };

	while (at.sp < chunk_end(chunk) + LINK_FP) {
		uint64_t before = at.sp;

		if (!step_frozen_frame(stepper, walk, &at) || at.sp <= before ||
		    walk->frames.count > WALK_MAX_FRAMES)
			return false;
	}
	return true;
}

static bool frame_is(const struct frames *frames, frame_id id, const char *name)
{
	struct frame frame = frames_get(frames, id);

	return strcmp(frames_string(frames, frame.class_name), "jdk/internal/vm/Continuation") ==
		       0 &&
	       strcmp(frames_string(frames, frame.name), name) == 0;
}

/*
 * At the end of a freeze, the frames are both on the stack and in the first chunk. That chunk then
 * starts with the frame that asked for the freeze, which no partly thawed chunk does.
 */
static size_t frames_not_yet_frozen(const struct jvm_stepper *stepper, const struct walk *walk)
{
	const struct segment *chunk = &walk->sample->chunks[0];
	size_t first = stepper->innermost[0].frames_before;
	uint64_t pc = 0;

	if (!stepper->innermost_count || first >= walk->frames.count ||
	    !segment_read(chunk, chunk->address + sizeof(uint64_t), &pc))
		return walk->frames.count;
	size_t asker = stepper->innermost_count > 1 &&
		       frame_is(stepper->frames, walk->frames.items[first], "doYield");
	return pc && pc == stepper->innermost[asker].return_address
		       ? stepper->innermost[asker].frames_before
		       : walk->frames.count;
}

static bool add_frozen_frames(struct jvm_stepper *stepper, struct walk *walk)
{
	const struct sample *sample = walk->sample;
	size_t thawed = walk->frames.count;

	if (!(sample->flags & RECORD_CHUNKS_WHOLE) || !sample->chunk_count)
		return false;
	size_t kept = frames_not_yet_frozen(stepper, walk);
	bool whole = true;
	for (size_t i = 0; whole && i < sample->chunk_count; i++)
		whole = add_chunk(stepper, walk, &sample->chunks[i]);
	if (!whole || walk->frames.count == thawed ||
	    !frame_is(stepper->frames, walk->frames.items[walk->frames.count - 1], "enter")) {
		walk->frames.count = thawed;
		return false;
	}
	memmove(walk->frames.items + kept, walk->frames.items + thawed,
		(walk->frames.count - thawed) * sizeof(frame_id));
	walk->frames.count -= thawed - kept;
	return true;
}

/* The sample tells of the innermost continuation only. */
static bool knows_entry(const struct walk *walk)
{
	return walk->sample->jvm.continuation_entry >= walk_sp(walk);
}

enum step continuation_entry_step(struct jvm_stepper *stepper, struct walk *walk)
{
	if (!knows_entry(walk))
		return walk_stop(walk, WALK_FROZEN_FRAMES);
	if (!stepper->entry_frame) {
		struct frame frame = java_method_frame(
			stepper->frames, "jdk/internal/vm/Continuation", "enterSpecial",
			"(Ljdk/internal/vm/Continuation;ZZ)V", "Continuation.java", true);

		frame.kind = FRAME_C2;
		stepper->entry_frame = frames_intern(stepper->frames, &frame);
	}
	vec_push(&walk->frames, stepper->entry_frame);
	stepper->callee_is_java = true;
	walk->registers.value[REGISTER_SP] = walk->sample->jvm.continuation_entry;
	return jvm_step_by_size(walk, CONTINUATION_ENTRY_FRAME_SIZE);
}

enum step frozen_step(struct jvm_stepper *stepper, struct walk *walk)
{
	if (knows_entry(walk) && !add_frozen_frames(stepper, walk))
		walk_mark_gap(walk, stepper->frames, WALK_FROZEN_FRAMES);
	return continuation_entry_step(stepper, walk);
}
