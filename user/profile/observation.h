/* What a walk ends in, and the sinks that consume it. */
#pragma once

#include "profile/profile.h"
#include "profile/span_ids.h"

/* What a thread was doing. The last three are in the order in which a wait goes through them. */
enum activity {
	ACTIVITY_NONE, /* of an event that does not tell them apart */
	ACTIVITY_RUNNING,
	ACTIVITY_SLEEPING,
	ACTIVITY_THROTTLED,
	ACTIVITY_RUNNABLE,
	ACTIVITY_COUNT,
};

/* Whether a sample stopped in a compiled method, and what the JVM has recorded of that one. */
enum leaf_code {
	LEAF_NOT_COMPILED,
	LEAF_COARSE, /* the scopes of its calls and safepoints */
	LEAF_EXACT, /* those of every instruction, as with DebugNonSafepoints */
};

/* Not counting those of the thread. */
#define OBSERVATION_MAX_LABELS 27

struct observed_process {
	struct frames
		*frames; /* its own table, in which its labels and its frames have their ids */
	const struct label *labels;
	size_t label_count;
};

struct observed_thread {
	uint32_t tid; /* 0: the process as a whole, or a virtual thread that has no carrier */
	int64_t virtual_id; /* 0: a platform thread */
	const char *name; /* of the virtual thread, if there is one */
};

/* The id of an observation that stands for many virtual threads. */
#define MANY_VIRTUAL_THREADS (-1)

/* What keeps a waiting virtual thread on its carrier. */
struct observed_pin {
	const char *reason; /* NULL if nothing does */
	size_t depth; /* of the frame that pins, where the outermost has 1; 0 if it is not known */
};

/* The request that a thread was working for. All zeroes is none. */
struct observed_request {
	struct span_ids ids;
	const char *endpoint; /* NULL if this sample does not tell it; another of the request may */
	bool is_provisional; /* the endpoint lacks a route, which a later sample may have */
	bool is_unknown; /* it may have had one, which could not be read for sure */
	bool is_unlikely; /* it is unknown, and its thread has only been seen outside requests */
};

/* When a thread was really seen in a state. Times are monotonic. */
struct observed_time {
	uint64_t time, duration;
};

struct observed_stack {
	const struct frames *kernel_table;
	struct frame_span kernel; /* called by @user; has its ids in @kernel_table */
	struct frame_span user;
	frame_id class_frame; /* of the object or the lock, above both; 0 if the event has none */
	struct observed_pin pin;
	bool is_complete;
	bool is_approximate; /* its innermost inlined frames may be the wrong ones */
	enum leaf_code leaf_code;
	uint64_t leaf_pc; /* of the innermost frame of @user; 0 if that was not where it stood */
	uint32_t leaf_piece; /* what holds @leaf_pc, as code_keeper_find() numbers it; else 0 */
};

/* One event of one thread. It borrows all that it points to, for the length of a call. */
struct observation {
	event_id event;
	uint64_t time; /* monotonic */
	uint64_t duration; /* from @time on; 0 for an instant */
	uint64_t count; /* the samples that it stands for; a short wait may stand for none */
	uint64_t weight; /* in the unit of the event */
	enum activity activity;
	const char *holder; /* of the lock that it waited for; NULL if unknown */
	/* Set only where @time and @duration are stretched, to stand for what was not sampled. */
	struct observed_time seen;
	bool is_unattributed; /* no sample explains it, so it has no time of its own */
	bool delays_safepoint; /* the JVM was waiting for this thread to stop */
	struct observed_request request;
	struct observed_process process;
	struct observed_thread thread;
	struct observed_stack stack;
};

/* Is called by one thread only. A thread's observations come in time order as a rule, not always.
 */
struct sink {
	void (*add)(struct sink *sink, const struct observation *observation);
};
