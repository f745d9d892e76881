#include "record/events/held_observations.h"

void held_observations_clear(struct held_observations *held)
{
	stack_tree_clear(&held->stacks);
	blob_set_clear(&held->thread_names);
	vec_free(&held->frames);
}

static stack_id extend(struct stack_tree *tree, stack_id stack, struct frame_span callees)
{
	for (size_t i = callees.count; i--;)
		stack = stack_tree_extend(tree, stack, callees.items[i]);
	return stack;
}

struct held_observation held_observations_add(struct held_observations *held,
					      const struct observation *observation)
{
	const struct observed_stack *stack = &observation->stack;
	const struct observed_thread *thread = &observation->thread;

	held->kernel_table = stack->kernel_table;
	return (struct held_observation){
		.time = observation->time,
		.leaf_pc = stack->leaf_pc,
		.thread = { thread->tid,
			    blob_set_intern(&held->thread_names, thread->name,
					    strlen(thread->name)),
			    thread->virtual_id },
		.request = observation->request,
		.stack =
			extend(&held->stacks, extend(&held->stacks, 0, stack->user), stack->kernel),
		.class_frame = stack->class_frame,
		.kernel_depth = stack->kernel.count,
		.is_complete = stack->is_complete,
		.is_approximate = stack->is_approximate,
	};
}

struct observed_thread held_observations_thread(const struct held_observations *held,
						struct held_thread thread)
{
	return (struct observed_thread){ thread.tid, thread.virtual_id,
					 thread.tid ? blob_set_get(&held->thread_names, thread.name)
						    : NULL };
}

struct observation held_observations_get(struct held_observations *held,
					 const struct held_observation *observation)
{
	size_t kernel_depth = observation->kernel_depth;

	held->frames.count = 0;
	for (stack_id stack = observation->stack; stack;) {
		const struct stack_node node = stack_tree_node(&held->stacks, stack);

		vec_push(&held->frames, node.frame);
		stack = node.parent;
	}
	return (struct observation){
		.time = observation->time,
		.thread = held_observations_thread(held, observation->thread),
		.request = observation->request,
		.stack = { .kernel_table = held->kernel_table,
			   .kernel = { held->frames.items, kernel_depth },
			   .user = { held->frames.items + kernel_depth,
				     held->frames.count - kernel_depth },
			   .class_frame = observation->class_frame,
			   .is_complete = observation->is_complete,
			   .is_approximate = observation->is_approximate,
			   .leaf_pc = observation->leaf_pc },
	};
}
