/* What a frame means to someone who asks who waits, or who allocates. */
#pragma once

#include "profile/frames.h"

/* The first four are in the order in which they are preferred as the answer. */
enum frame_role {
	ROLE_APPLICATION, /* a Java method that is not the JDK's */
	ROLE_JDK,
	ROLE_NATIVE,
	ROLE_WAITING, /* a means of waiting, a kernel function, or a [mark] */
	ROLE_UNRESOLVED, /* an UNRESOLVED_FRAME, which goes with its caller */
	ROLE_STATE, /* the leaf of a wait, such as [sleeping] */
	ROLE_CLASS, /* the leaf of an allocation or a lock */
};

enum frame_role frame_role(const struct frames *frames, frame_id id);

static inline bool role_is_method(enum frame_role role)
{
	return role < ROLE_STATE;
}

/* The same for all frames of one method, whatever their lines and tiers. */
static inline uint64_t method_key(const struct frames *frames, frame_id id)
{
	const struct frame frame = frames_get(frames, id);

	return (uint64_t)frame.class_name << 32 | frame.name;
}
