/* The state of one walk, and the contract between the walk's loop and its steppers. */
#pragma once

#include "arch/arch.h"
#include "base/vec.h"
#include "profile/observation.h"
#include "sample/sample.h"

/* Leaves room for the frames that are added later: the kernel's, a reason, a class, a process, a
 * thread. */
#define WALK_MAX_FRAMES (PROFILE_MAX_DEPTH - RECORD_KERNEL_DEPTH - 16)

/* Why a walk ended. Every value but the first is a reason for an incomplete stack. */
enum walk_end {
	WALK_COMPLETE,
	WALK_STACK_CUT,
	WALK_STACK_UNREADABLE,
	WALK_UNMAPPED_CODE,
	WALK_NO_UNWIND_INFO,
	WALK_UNREADABLE_FILE,
	WALK_FILE_NOT_LOADED,
	WALK_BAD_FRAME,
	WALK_CODE_UNLOADED,
	WALK_JVM_UNREADABLE,
	WALK_UNKNOWN_STUB,
	WALK_DEOPTIMIZING,
	WALK_FROZEN_FRAMES,
	WALK_IN_EXEC,
	WALK_TOO_LONG,
	WALK_AHEAD_OF_TIME,
	WALK_JVM_MISREAD,
	WALK_NO_ROOM_FOR_FILE,
	WALK_THREADS_NOT_FOUND,
	WALK_END_COUNT,
};

/* The REASON of "[incomplete: REASON]". */
const char *walk_end_name(enum walk_end end);
/* The frame that stands for those which are missing. */
frame_id walk_end_frame(struct frames *frames, enum walk_end end);

/* One frame on the machine's stack, which may stand for several methods or for none. */
struct physical_frame {
	uint64_t pc, sp, fp; /* @fp is 0 if it is not known */
	size_t first; /* the index in walk->frames of what it added */
	bool at_return;
};

typedef VEC(struct physical_frame) physical_frame_list;

struct walk {
	/* The caller may set these three. */
	physical_frame_list *physical; /* gets each frame that the walk reaches */
	bool starts_at_return; /* the sample's registers are those of a frame that is in a call */
	bool like_jstack; /* keeps jstack's line, one too far, for a wait in monitorenter */

	const struct arch *arch;
	const struct sample *sample;
	uint64_t leaf_pc; /* the instruction that is blamed; 0 if the sample has no user mode */
	struct registers registers; /* of the frame to step next; PC and SP are always known */
	bool at_return; /* its PC is a return address, not an interrupted instruction */
	struct {
		uint64_t sp;
		register_set known;
	} leaf; /* the last native frame that made no call; @registers keeps its scratch values */
	VEC(frame_id) frames; /* found so far, leaf first */
	enum walk_end end; /* set with STEP_STOP */
	enum walk_end gap; /* why frames are missing in the middle; WALK_COMPLETE if none are */
	bool approximate; /* the innermost inlined frames may be the wrong ones */
	enum leaf_code leaf_code;
};

enum step {
	STEP_CALLER, /* added this frame's entries, and moved the registers to its caller */
	STEP_ROOT, /* added them, and this is the thread's first frame */
	STEP_COROUTINE, /* added nothing: the frame before was a coroutine's first */
	STEP_STOP, /* added what is sure; walk->end says why there is no caller */
	STEP_WAIT, /* changed nothing: a file is still loading, so walk the sample again later */
	STEP_DECLINED, /* changed nothing: the frame is another stepper's */
};

static inline uint64_t walk_pc(const struct walk *walk)
{
	return walk->registers.value[REGISTER_PC];
}

static inline uint64_t walk_sp(const struct walk *walk)
{
	return walk->registers.value[REGISTER_SP];
}

static inline uint64_t walk_fp(const struct walk *walk)
{
	return register_is_known(&walk->registers, REGISTER_FP) ? walk->registers.value[REGISTER_FP]
								: 0;
}

static inline enum step walk_stop(struct walk *walk, enum walk_end end)
{
	walk->end = end;
	return STEP_STOP;
}

/* Stops because sample_read() failed at @address. */
static inline enum step walk_stop_unreadable(struct walk *walk, uint64_t address)
{
	const struct sample *sample = walk->sample;
	bool is_foreign = sample->flags & RECORD_FOREIGN_STACK;
	bool in_rest = sample->rest.length &&
		       (is_foreign ? walk_sp(walk) - sample->rest.address <= sample->rest.length
				   : address >= sample->rest.address);
	const struct segment *stack = in_rest ? &sample->rest : &sample->stack;
	bool past_the_end = address >= stack->address + stack->length - sizeof(uint64_t);

	if (past_the_end && ((sample->flags & RECORD_STACK_CUT) || (is_foreign && !in_rest)))
		return walk_stop(walk, WALK_STACK_CUT);
	return walk_stop(walk, past_the_end || address < stack->address ? WALK_BAD_FRAME
									: WALK_STACK_UNREADABLE);
}
