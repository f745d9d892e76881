/* What the files that make up the stepper for generated code share. */
#pragma once

#include "unwind/jvm_sites.h"
#include "unwind/jvm_step.h"
#include "unwind/launcher.h"

struct jvm_stepper {
	/* These four are borrowed. @jvm and @methods are NULL for another runtime. */
	const struct jvm *jvm;
	struct methods *methods;
	struct codemap *map;
	struct frames *frames;

	struct walk_reads *reads; /* NULL for another runtime */
	struct jvm_sites *sites;
	struct launcher_frames launcher;
	frame_id entry_frame; /* of Continuation.enterSpecial, once it is needed */
};

static inline void walk_move(struct walk *walk, uint64_t pc, uint64_t sp, uint64_t fp)
{
	walk->registers.value[REGISTER_PC] = arch_strip_signature(walk->arch, pc);
	walk->registers.value[REGISTER_SP] = sp;
	walk->registers.value[REGISTER_FP] = fp;
	walk->registers.known =
		REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP);
	walk->at_return = true;
}

/* Marks that frames are missing here, although the walk goes on. */
static inline void walk_mark_gap(struct walk *walk, struct frames *frames, enum walk_end reason)
{
	walk->gap = reason;
	vec_push(&walk->frames, walk_end_frame(frames, reason));
}

/* Stops because a lookup in the JVM failed with @error. */
enum step jvm_stop(const struct jvm_cursor *cursor, struct walk *walk, int error);
/* Moves to the caller of a whole frame of @size at the walk's SP. */
enum step jvm_step_by_size(struct walk *walk, uint32_t size);
/* Loads come from the sample's stack. False if a register or a word is missing. */
must_check bool walk_evaluate(const struct walk *walk, struct symbolic_value value, uint64_t *out);
/* Moves to the caller by the first rule that gives a real return address. */
bool jvm_step_by_rules(struct jvm_cursor *cursor, struct walk *walk, const struct jvm_rules *rules);

enum step interpreter_step(struct jvm_cursor *cursor, struct walk *walk,
			   const struct jvm_site *site);
/* Adds an interpreted frame that is in a call, from its slots. Fails as methods_find() does. */
int interpreter_add_caller(struct jvm_cursor *cursor, struct walk *walk, uint64_t method,
			   uint64_t bytecode);
/* In the runtime's call that fills in the frames of a deoptimized method: steps past them all. */
enum step interpreter_skip_unfilled(struct jvm_cursor *cursor, struct walk *walk);
int interpreter_bytecode_slot(const struct jvm *jvm);
/* The SP that a walk gives the caller of the frame at @fp, which has saved @sender_sp. */
uint64_t interpreter_caller_sp(const struct arch *arch, uint64_t fp, uint64_t sender_sp);

/* At a virtual thread's return barrier: adds the frames in the heap, and moves to the carrier's. */
enum step frozen_step(struct jvm_cursor *cursor, struct walk *walk);
/* Adds the frame that entered the thread's continuation, and moves to its caller. */
enum step continuation_entry_step(struct jvm_cursor *cursor, struct walk *walk);
