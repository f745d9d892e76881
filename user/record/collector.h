/* Walks samples and adds them to a profile. One that needs a file which is loading waits for it. */
#pragma once

#include "native/kernel_symbols.h"
#include "record/recorder.h"
#include "record/tracker.h"

struct waiting_sample {
	struct tracked *tracked; /* holds a reference */
	struct sample *sample;
	size_t size;
};

struct collector {
	struct tracker *tracker; /* borrowed */
	struct kernel_symbols *kernel;
	struct sample_saver saver;
	struct profile *profile;
	uint64_t window; /* counts the times that the profile has been cleared */
	uint64_t window_start;
	struct recorder_stats stats; /* but for what the kernel counts */
	uint64_t left_out; /* samples taken of a process before it was left out */
	uint32_t first_pid;
	bool several_processes;

	struct walk walk;
	VEC(struct waiting_sample) waiting;
	size_t waiting_size;
	uint64_t loads_seen;

	/* The times of the last samples that met new code, and code that could not be proved. */
	uint64_t last_miss, last_unproved;
};

void collector_clear(struct collector *collector);

void collector_add(struct collector *collector, const struct sample *sample);
/* Walks the waiting samples that can go on. With @finally, takes the others as far as they got. */
void collector_retry(struct collector *collector, bool finally);
/* Forgets the threads that have not been sampled since @time. */
void collector_forget_threads(struct collector *collector, uint64_t time);
