/* Keeps observations of one process compactly, until their weights are known. */
#pragma once

#include "profile/intern.h"
#include "profile/observation.h"

/* All zeroes is empty. */
struct held_observations {
	struct stack_tree stacks;
	struct blob_set thread_names;
	const struct frames *kernel_table;
	VEC(frame_id) frames; /* of the last one that was got */
};

struct held_thread {
	uint32_t tid; /* 0: none */
	uint32_t name;
	int64_t virtual_id;
};

struct held_observation {
	uint64_t time, leaf_pc;
	struct held_thread thread;
	struct observed_request request;
	stack_id stack;
	frame_id class_frame;
	uint8_t kernel_depth;
	bool is_complete, is_approximate;
};

void held_observations_clear(struct held_observations *held);

/*
 * Keeps the time, thread, request and stack of an instant. The frames must keep their ids, and the
 * endpoint its address.
 */
struct held_observation held_observations_add(struct held_observations *held,
					      const struct observation *observation);
/* Gives those back. The frames are valid until the next call. */
struct observation held_observations_get(struct held_observations *held,
					 const struct held_observation *observation);
struct observed_thread held_observations_thread(const struct held_observations *held,
						struct held_thread thread);
