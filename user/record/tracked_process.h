/* One image of a process in a recording, with its labels and its threads. */
#pragma once

#include "base/allowance.h"
#include "image/image.h"
#include "record/followed_threads.h"
#include "record/request_names.h"
#include "record/thread_state.h"

struct tracked_process {
	struct image *image;
	uint32_t pid;
	uint64_t serial; /* no other in this recording has it */
	uint64_t born_by; /* a process that starts later only has the same pid */
	uint64_t start; /* as samples give it; 0 before the first */
	uint64_t exited; /* when we heard; 0 while it runs */
	unsigned int references;
	VEC(struct label) labels; /* in the image's frames; empty until it is described */
	struct table threads; /* by tid */
	struct request_names request_names;

	/* What the tracker has told BPF of it, or has yet to. */
	bool wanted; /* it has been sampled, or will be: worth reading its JVM */
	bool left_out;
	uint64_t left_out_until; /* when an exec last brought its process back */
	bool before_command; /* it is jprof's child, and is not sampled until it execs */
	bool is_configured; /* BPF has, or should have, more than the default for it */
	bool is_traced; /* BPF knows where its requests are */
	bool configuring_failed; /* and is tried again */
	bool awaits_fork; /* perf has told of its fork, and BPF has not yet */
	bool in_exec; /* made by an exec that has not ended yet */
	struct jvm_offsets offsets; /* as BPF has it */

	/* Of its walks. */
	struct allowance walking;
	uint64_t cache_misses; /* as the image last counted them */
	size_t waiting_samples;

	/* Of the looks for its unmounted virtual threads. */
	uint64_t last_look; /* they are counted up to then */
	uint64_t rests_until; /* after a slow one */
	uint64_t cgroups_hash; /* of its cgroups' paths, when @is_outside was found */
	bool is_outside; /* it has left the cgroup that is profiled */
	bool has_virtual_threads;
	struct followed_threads followed;
};

void tracked_hold(struct tracked_process *tracked);
void tracked_release(struct tracked_process *tracked);

/* NULL unless the thread has been sampled lately. */
struct thread_state *tracked_find_thread(const struct tracked_process *tracked, uint32_t tid);
/* The thread of @sample, added if it is new. */
struct thread_state *tracked_thread_of(struct tracked_process *tracked,
				       const struct sample *sample);
/* Forgets the threads that have not been sampled since @time. */
void tracked_forget_threads(struct tracked_process *tracked, uint64_t time);

/* As image_compact_frames(), keeping its labels and its threads' waits. Returns whether it did. */
bool tracked_compact_frames(struct tracked_process *tracked);

/* An observation of @thread, or with NULL of the whole process, for the caller to complete. */
struct observation tracked_observation(const struct tracked_process *tracked,
				       const struct thread_state *thread);
