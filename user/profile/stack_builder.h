/* Builds stacks in a row, and looks up only the frames in which each differs from the last. */
#pragma once

#include "base/vec.h"
#include "profile/profile.h"

struct built_frame {
	frame_id frame;
	stack_id stack;
};

/* All zeroes is empty. */
struct stack_builder {
	VEC(struct built_frame) last;
	size_t depth;
};

/* Adds a callee. */
static inline void stack_builder_push(struct stack_builder *builder, struct profile *profile,
				      frame_id frame)
{
	size_t depth = builder->depth++;

	if (depth < builder->last.count && builder->last.items[depth].frame == frame)
		return;

	stack_id parent = depth ? builder->last.items[depth - 1].stack : 0;

	builder->last.count = depth;
	vec_push(&builder->last, { frame, profile_extend_stack(profile, parent, frame) });
}

/* Returns the stack, and starts the next. */
static inline stack_id stack_builder_end(struct stack_builder *builder)
{
	size_t depth = builder->depth;

	builder->depth = 0;
	return depth ? builder->last.items[depth - 1].stack : 0;
}

static inline void stack_builder_free(struct stack_builder *builder)
{
	vec_free(&builder->last);
}
