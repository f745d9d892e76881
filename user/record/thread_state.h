/* What is remembered of a thread from one sample to the next. */
#pragma once

#include "base/vec.h"
#include "hotspot/scheduler.h"
#include "hotspot/thread_name.h"
#include "profile/observation.h"
#include "record/events/awaited_wait.h"
#include "record/request_names.h"
#include "sample/sample.h"
#include "unwind/walk.h"

/* The virtual thread that a carrier runs. */
struct mounted_thread {
	int64_t id; /* 0: none */
	char *name;
};

/* A stack cannot move during a wait, so one walk serves for all of it. */
struct last_wait {
	uint64_t since; /* 0: none */
	VEC(frame_id) frames; /* the kernel's, then the user's; none if no event wants this wait */
	struct observed_stack stack; /* points into @frames; has the lock's class, or 0 */
	struct mounted_thread mounted;
	struct observed_request request;
	struct awaited_wait awaited;
	enum walk_end end;
	bool is_idle; /* the scheduler of virtual threads waits, and none of the application's */
	unsigned int readings; /* how often it has been walked */
	bool is_provisional; /* another walk may get further */
};

struct thread_state {
	uint32_t tid;
	uint64_t thread_pointer;
	uint64_t last_sampled;

	struct last_wait last_wait;
	uint64_t counted_until; /* its waits are in the profile up to this time */

	char comm[RECORD_COMM_SIZE];
	char *name;
	bool is_named_by_java;
	uint64_t name_string, name_checked; /* the String last read from outside, and when */
	uint64_t java_thread; /* as the last sample that had one gave it */
	struct mounted_thread mounted; /* at the last sample */
	enum thread_role role;
	bool was_in_request, was_outside_requests;
};

void mounted_thread_set(struct mounted_thread *mounted, const struct sample *sample);
/* Makes @thread, a carrier, stand for @mounted if there is one. It borrows the name. */
void mounted_thread_observe(const struct mounted_thread *mounted, struct observed_thread *thread);

struct last_wait last_wait_copy(const struct last_wait *wait);
void last_wait_clear(struct last_wait *wait);
void thread_state_free(void *pointer);

/* BPF sends no stack for a wait that we have seen, so its frames must outlive their table. */
void thread_state_move_wait(struct thread_state *state, struct frames *into,
			    const struct frames *from);

/* The request of @sample, which borrows from @names. */
struct observed_request thread_state_request(struct thread_state *state,
					     struct request_names *names,
					     const struct sample *sample);

/* Keeps @state->name and @state->mounted up to date. @jvm may be NULL. */
void thread_state_follow_name(struct thread_state *state, const struct jvm *jvm,
			      const struct sample *sample);

/*
 * A thread that sleeps on sends no sample, but another may rename it. Returns whether its
 * JavaThread now has a name other than @state->name.
 */
bool thread_state_read_new_name(struct thread_state *state, const struct jvm *jvm,
				char out[THREAD_NAME_SIZE]);
void thread_state_rename(struct thread_state *state, const char *java_name);
