/* One profiling run: capture and unwind, into a profile. Serves the command line and the daemon. */
#pragma once

#include "profile/profile.h"
#include "record/options.h"
#include "record/stats.h"

struct recorder;

/* Checks the kernel, the privileges and the targets. Changes nothing. */
int recorder_check(const struct recorder_options *options, struct error *err);

/*
 * After recorder_check(): loads BPF, calls privileges_drop(), and reads the targets. Takes no
 * sample yet. Every failure of either has a message that is fit for the user.
 */
int recorder_new(const struct recorder_options *options, struct recorder **out, struct error *err);
void recorder_free(struct recorder *recorder); /* accepts NULL */
DEFINE_CLEANUP(struct recorder *, recorder_free)

void recorder_start(struct recorder *recorder);

/*
 * Drains and walks samples until the monotonic time @deadline, until @wake_fd (-1: none) is
 * readable, or until every target has exited. Returns false in the last case.
 */
bool recorder_run(struct recorder *recorder, uint64_t deadline, int wake_fd);

/* Stops sampling and walks what is left. */
void recorder_stop(struct recorder *recorder);

/* After recorder_stop(): fails if an event was never probed because its function was not found. */
int recorder_check_probed(const struct recorder *recorder, struct error *err);

/* With follows_jmh: whether the last iteration has been announced, and if in a way that failed. */
bool recorder_jmh_has_ended(struct recorder *recorder);
int recorder_check_jmh(const struct recorder *recorder, struct error *err);

/* Totals since the start. */
struct recorder_stats recorder_stats(struct recorder *recorder);

/* After recorder_stop(): the profile, with its info filled in. The recorder owns it. */
struct profile *recorder_final_profile(struct recorder *recorder);

/*
 * Hands over the samples since the last call as a profile that shares nothing with the recorder,
 * and begins the next window with no gap. Its info counts this window alone.
 */
struct profile *recorder_take_window(struct recorder *recorder);

/* From now on takes samples at a rate that is halved so many times. Each weighs that much more. */
void recorder_slow_down(struct recorder *recorder, unsigned int halvings);
size_t recorder_memory_to_end_window(const struct recorder *recorder);
/* Has the next recorder_take_window() also drop unused files and the largest caches. */
void recorder_evict_with_window(struct recorder *recorder);
