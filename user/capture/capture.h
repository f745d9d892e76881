/* Loads the BPF programs, opens their events, and hands over what they record in time order. */
#pragma once

#include "capture/event.h"
#include "capture/image_events.h"
#include "capture/pause_watch.h"
#include "capture/thread_copy.h"
#include "capture/thread_list.h"
#include "capture/uprobe.h"

struct request_offsets;

struct capture_options {
	enum scope scope;
	const char *cgroup; /* for SCOPE_CGROUP */
	size_t listed_count; /* for SCOPE_LISTED: the most processes that will be configured */
	const struct events *events; /* borrowed for good; NULL: cpu */
	uint64_t period_ns; /* 0: no timer */
	bool list_threads; /* even if no event needs that */
	bool list_clocks; /* and tell of each thread's end */
	bool read_requests;
	bool watch_pauses;
	size_t stack_limit;
	size_t ring_size; /* RING_BYTES, or from ring_size_for() */
	bool wake_on_image_events;
};

const struct events *capture_events(const struct capture_options *options);

/*
 * What a call is given is valid only during that call. The bytes of a sample's stack and kernel
 * stack lie in a ring, and stay valid until before_release() has returned.
 */
struct capture_handler {
	void (*sample)(void *context, const struct sample *sample);
	void (*fork)(void *context, uint32_t parent, uint32_t child, uint64_t time);
	void (*exec)(void *context, uint32_t pid); /* has ended; IMAGE_EXEC is its beginning */
	void (*exit)(void *context, uint32_t pid);
	void (*image)(void *context, const struct image_event *event); /* of any process at all */
	/* The end of a wait or a thread, a thread's last clock, or either end of a pause. */
	void (*other)(void *context, const struct record_header *record);
	void (*before_release)(void *context); /* optional */
	void *context;
};

struct capture;

/* Nothing is pinned: all of it leaves the kernel with this process, however that ends. */
int capture_open(const struct capture_options *options, struct capture **out, struct error *err);
void capture_free(struct capture *capture); /* accepts NULL */

/* Adds a process to the scope, or says how to sample one that a wider scope takes in. */
int capture_configure(struct capture *capture, uint32_t pid, const struct process_config *config);
/* Says where its requests are. They are read once its configuration has is_traced. */
int capture_trace(struct capture *capture, uint32_t pid, const struct request_offsets *offsets);
/* Whether BPF has an entry for a process that was given @pid at @time. */
bool capture_has_heard_of(const struct capture *capture, uint32_t pid, uint64_t time);
void capture_forget(struct capture *capture, uint32_t pid);

/* The cgroups of a process that has ended; see last_cgroups_find(). */
char *capture_last_cgroups(const struct capture *capture, uint32_t pid, uint64_t start);

void capture_set_sampling(struct capture *capture, bool on);
/* Keeps the timers out of step with every program. Call before sleeping; returns when to, again. */
uint64_t capture_vary_timers(struct capture *capture);
/* Halves the rate of every event so many times. Weights rise to match. */
void capture_slow_down(struct capture *capture, unsigned int halvings);
/* Call every second or two, to follow CPUs that come and go. */
void capture_rescan_cpus(struct capture *capture);

/* Polls readable when draining should not wait for its timer. */
int capture_wake_fd(const struct capture *capture);
/* Hands over everything recorded before this call. */
void capture_drain(struct capture *capture, const struct capture_handler *handler);

/*
 * Lists the threads in scope. If the events watch waits, only those that have been off the CPU for
 * @least_wait_ns, or since before we began. With @skip_known_stacks, a wait that an earlier listing
 * saw comes without its kernel stack, which is most of the cost. Returns 0 or -errno.
 */
int capture_list_threads(struct capture *capture, uint64_t least_wait_ns, bool skip_known_stacks,
			 struct thread_list *list);
/* The threads in scope that are not left out. Needs options->list_clocks. The caller frees the
 * list. */
thread_clock_list capture_list_clocks(const struct capture *capture);
/* Whether the wait in which @thread was listed still goes on. */
bool capture_is_still_waiting(const struct capture *capture, const struct record_thread *thread);

/*
 * With `lock` or requests, the thread whose thread pointer is @key samples its wait when that ends.
 * After capture_catch_switches(), the one whose host tid is @key samples itself when it leaves the
 * CPU.
 */
void capture_ask_for_sample(struct capture *capture, uint64_t key);
/* Needs options->list_threads. If the kernel refuses, no sample comes. */
void capture_catch_switches(struct capture *capture);

struct uprobe_tools capture_uprobe_tools(const struct capture *capture);
struct pause_watch_tools capture_pause_watch_tools(const struct capture *capture);

/* The most that the period of @source has been multiplied by. */
uint64_t capture_thinning(const struct capture *capture, enum record_source source);

struct capture_counters capture_read_counters(const struct capture *capture);

/* What the kernel did not run BPF for, since the start. */
struct skipped_runs {
	uint64_t lifetimes; /* forks, execs and exits of the whole host; the tracker mends ours */
	uint64_t hits; /* of tracepoints, on the whole host, that no program saw */
	uint64_t hits_in_scope[MAX_EVENTS]; /* an estimate of our part of those, by event */
};

struct skipped_runs capture_skipped(const struct capture *capture);
