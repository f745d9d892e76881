/*
 * Virtual threads, which are objects in the heap. They are found through the containers that the
 * JDK keeps them in. Threads mount and collectors move objects meanwhile, so all that is told of a
 * thread has been read twice, with the same result, and its chunks point back to it.
 */
#pragma once

#include "hotspot/thread_name.h"
#include "sample/sample.h"

enum virtual_state {
	VIRTUAL_UNKNOWN,
	VIRTUAL_NEW, /* it has never run: it waits for its first carrier, and has no frames */
	VIRTUAL_MOUNTED, /* also while it mounts or unmounts: its frames are on a carrier */
	VIRTUAL_PINNED, /* mounted, and its carrier parks for it */
	VIRTUAL_RUNNABLE, /* unparked or unblocked, and waits for a carrier */
	VIRTUAL_YIELDED, /* waits for a carrier after Thread.yield() */
	VIRTUAL_PARKED,
	VIRTUAL_PARKED_TIMED, /* also in Thread.sleep() */
	VIRTUAL_BLOCKED, /* on a monitor, also to take it back after Object.wait() */
	VIRTUAL_WAITING, /* in Object.wait() */
	VIRTUAL_WAITING_TIMED,
	VIRTUAL_ENDED,
};

static inline bool virtual_state_is_mounted(enum virtual_state state)
{
	return state == VIRTUAL_MOUNTED || state == VIRTUAL_PINNED;
}

enum container_kind {
	CONTAINER_ROOT,
	CONTAINER_EXECUTOR, /* one that starts a thread for each task */
	CONTAINER_SHARED, /* a pool's */
	CONTAINER_SCOPE, /* a structured task scope's */
};

struct thread_container {
	enum container_kind kind;
	uint64_t key; /* tells it from the others, also after a collection; 0 for the root */
	uint64_t size; /* its threads, by its own count; an executor's or scope's may be platform
			  ones */
	int64_t owner; /* the id of the thread that opened a scope; else 0 */
	/* As the JDK's own dump spells it: "<root>",
	 * "java.util.concurrent.ThreadPerTaskExecutor@1f". */
	char name[THREAD_NAME_SIZE];
};

#define MAX_PLACE_SCOPES 6

/* What it takes to find a thread again, also after collections. It may be copied and kept. */
struct virtual_place {
	int64_t id;
	/* The rest is private. */
	uint64_t java_thread;
	uint32_t registry_hash, registry_twins;
	uint8_t first_kind, scope_count;
	uint8_t depths[MAX_PLACE_SCOPES];
	int64_t owners[MAX_PLACE_SCOPES];
};

struct virtual_thread {
	int64_t id;
	struct virtual_place place;
	uint64_t object; /* this and the other addresses hold only until the next collection */
	uint32_t collections; /* that had begun when it was read */
	uint64_t seen; /* a monotonic time between the two readings that agreed */
	double weight; /* the threads that it stands for; 1 unless it is one of a subset */
	enum virtual_state state;
	const struct thread_container *container;
	char name[THREAD_NAME_SIZE]; /* modified UTF-8; most have an empty one */

	uint64_t carrier; /* if it is mounted: the JavaThread; else 0 */
	int64_t carrier_id;

	uint64_t blocker; /* the object that it parks on, or whose monitor it waits for; or 0 */
	uint64_t monitor; /* that object's ObjectMonitor, unless it is parked */
	/* What it has locked without an ObjectMonitor, outermost first. */
	const uint64_t *lock_stack;
	size_t lock_stack_count;

	/*
	 * For image_walk(), unless it is mounted or new. It has RECORD_UNMOUNTED, the time, the
	 * epoch, the chunks, the request, and in @detail the kind and class of @blocker. It has no
	 * pid or tid. Without RECORD_CHUNKS_WHOLE the thread never kept still, and the walk says
	 * so.
	 */
	struct sample sample;
};

/* @thread, and all that it points to, is valid only during the call. */
typedef void virtual_thread_found(void *context, const struct virtual_thread *thread);

/* What a search has not found. In a search of a subset, these are weighted too. */
struct virtual_missing {
	double untracked; /* the JVM only counts them, as with -Djdk.trackAllThreads=false */
	double unreadable; /* they moved at each try, or their objects make no sense */
	double listed; /* all that the containers hold by their own counts, found or not */
	bool is_uncounted; /* there may be more: the containers themselves could not be read */
};

struct virtual_threads;

/* Borrows @jvm, and reads nothing yet. */
struct virtual_threads *virtual_threads_new(const struct jvm *jvm);
void virtual_threads_free(struct virtual_threads *threads); /* accepts NULL */

/* Whether @jvm has ever made one. It takes one read, and none before JDK 19. */
bool virtual_threads_exist(const struct jvm *jvm);

/* False during a full collection. A subset would then find nothing, so it is better put off. */
bool virtual_threads_are_readable(struct virtual_threads *threads);

/* Finds each thread once, a container at a time. It waits for a collector's pauses to end. */
struct virtual_missing virtual_threads_list(struct virtual_threads *threads,
					    virtual_thread_found *found, void *context);

/*
 * Finds about @count threads at random, or all if there are no more. The expected weight of each
 * live thread is 1. A small container gets more than its share. Time and memory do not grow
 * with the number of threads.
 */
struct virtual_missing virtual_threads_sample(struct virtual_threads *threads, size_t count,
					      virtual_thread_found *found, void *context);

/*
 * Finds again, each with a weight of 1, those of these threads that have not ended. One that is
 * more than MAX_PLACE_SCOPES scopes deep is unreadable.
 */
struct virtual_missing virtual_threads_find(struct virtual_threads *threads,
					    const struct virtual_place *places, size_t count,
					    virtual_thread_found *found, void *context);
