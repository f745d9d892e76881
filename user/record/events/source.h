/* An event source turns samples of one kind into observations. sources.c lists them all. */
#pragma once

#include "record/walk_queue.h"

/* The first member of each source's own structure. */
struct event_source {
	const struct event_source_type *type;
	struct recording *recording; /* set before start() */
};

#define EVENT_BIT(kind) (1U << (kind))

/* All are called on the recording's own thread. Only the first two are required. */
struct event_source_type {
	unsigned int kinds; /* an EVENT_BIT() for each kind of event that needs this source */
	size_t size; /* of its structure, which starts as all zeroes */
	/* Once BPF is loaded and the targets are read. */
	int (*start)(struct event_source *source, struct error *err);
	void (*clear)(struct event_source *source);

	/* For each sample, in this order. A source without count() gets no samples. */

	/* In time order. Returns false if it has counted the sample, which then needs no walk. */
	bool (*arrive)(struct event_source *source, struct queued_sample *queued);
	/* Before each try at a walk. Without this function every sample is walked. */
	bool (*wants_stack)(struct event_source *source, struct queued_sample *queued);
	/* Gives the sink its observations, now or by the end of the window, and tallies them. */
	void (*count)(struct event_source *source, const struct queued_sample *queued,
		      struct thread_state *thread);
	/* The sample is about to be freed, counted or not. */
	void (*forget)(struct event_source *source, const struct queued_sample *queued);

	/* Every source is shown each record that is no sample, and each fork in scope. */
	void (*take_record)(struct event_source *source, const struct record_header *record);
	void (*forked)(struct event_source *source, uint32_t child);

	/* The steps of a recording, in this order. */

	void (*before_sampling)(struct event_source *source);
	void (*after_sampling_starts)(struct event_source *source);
	/* After each drain. Returns the monotonic time by which to be called again, or UINT64_MAX.
	 */
	uint64_t (*update)(struct event_source *source);
	/* Sampling stops between these two if the window @is_last. The window's last drain follows.
	 */
	void (*before_window_ends)(struct event_source *source, bool is_last);
	void (*after_window_ends)(struct event_source *source);
	/* Gives the sink all that it has held back, and what counters show and no sample explains.
	 */
	void (*complete_window)(struct event_source *source, uint64_t end);
	/* Only now does the profile have every sample of the window. */
	void (*check_profile)(struct event_source *source);

	void (*add_stats)(struct event_source *source, struct recorder_stats *stats);
};

/* The observation of a sample that is an instant, but for its event, count and weight. */
struct observation observation_of(const struct queued_sample *queued, struct thread_state *thread);
/* Gives @observation to the sink, and tallies its samples for @pid under @end. */
void observe(struct recording *recording, const struct observation *observation, uint32_t pid,
	     enum walk_end end);

/* Drops the kernel's and the JVM's frames above the innermost Java one, if there is such a frame.
 */
void stack_cut_to_java(struct observed_stack *stack, const struct frames *frames);

/* Weight that a counter shows and no sample explains. */
struct unattributed {
	event_id event;
	struct observed_process process;
	struct observed_thread thread; /* optional */
	const char *cause; /* a frame's name, in square brackets */
	frame_id class_frame; /* optional */
	uint64_t weight;
	uint64_t until; /* it is spread evenly from the start of the window to this time */
};

/* Observes the stack [unattributed];CAUSE. Returns the weight added: cpu and wall take whole
 * periods. */
uint64_t observe_unattributed(struct recording *recording, const struct unattributed *missing);
