/* The parts of one recording, and the steps that start it and end each of its windows. */
#pragma once

#include "profile/aggregate.h"
#include "record/options.h"
#include "record/tally.h"
#include "record/tracker.h"
#include "record/virtual_balance.h"

/* Its parts read it. They change only the last three fields, and sources.c adds the sources. */
struct recording {
	struct recorder_options options;
	uint64_t period; /* of the clock, and of waits */
	struct native_files *files;
	struct kernel_symbols *kernel_symbols;
	struct capture *capture;
	struct tracker *tracker;
	struct walk_queue *queue;
	VEC(struct event_source *) sources;
	struct event_source *source_of[SOURCE_COUNT]; /* by a sample's event */
	struct probes *probes; /* one of the sources; NULL if no event needs uprobes */
	struct aggregate *aggregate;
	struct code_keeper *code_keeper; /* NULL without --asm */
	struct jmh_gate *jmh_gate; /* NULL without --jmh */
	struct sink *sink;

	uint64_t started, window_start, stopped; /* monotonic; 0 until then */
	unsigned int halvings; /* of the rate: now, and the most in this window */
	unsigned int most_halvings;

	struct tally tally; /* the queue and the sources add to it */
	size_t held_stack_nodes; /* that sources keep from the sink for now */
	struct table virtual_balances;
};

/* Calls the function @name of each source that has one. */
#define tell_sources(recording, name, ...)                             \
	vec_for_each(source, &(recording)->sources) {                  \
		if ((*source)->type->name)                             \
			(*source)->type->name(*source, ##__VA_ARGS__); \
	}

/* As recorder_new(). */
int recording_new(const struct recorder_options *options, struct recording **out,
		  struct error *err);
void recording_free(struct recording *recording); /* accepts NULL */
DEFINE_CLEANUP(struct recording *, recording_free)

void recording_start(struct recording *recording);
/* Brings all that happened before now into the sink. Returns the time at which the window ended. */
uint64_t recording_end_window(struct recording *recording);
void recording_begin_window(struct recording *recording, uint64_t start);
/* Ends the last window, and sampling with it. */
void recording_stop(struct recording *recording);

/* Records that were lost so far, in BPF and after it. */
uint64_t recording_lost(const struct recording *recording);

/* A window is encoded while the next one fills, which takes about this much more. */
size_t recording_memory_to_end_window(const struct recording *recording);
