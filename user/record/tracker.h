/* The processes of a recording, followed through fork, exec and exit. */
#pragma once

#include "capture/capture.h"
#include "record/label_hook.h"
#include "record/tracked_process.h"

struct tracker;

struct tracker_options {
	struct image_options image;
	recorder_describe *describe; /* optional */
	void *describe_context;
	bool follows_forks; /* the children of a process in scope join it */
	const char *cgroup; /* NULL unless that is the target */
};

struct tracker *tracker_new(const struct tracker_options *options);
void tracker_free(struct tracker *tracker); /* accepts NULL */
/* Borrows @capture. Until this is called, processes can only be added. */
void tracker_use_capture(struct tracker *tracker, struct capture *capture);

/* Takes @process. The result is borrowed until the next event. */
struct tracked_process *tracker_add(struct tracker *tracker, struct process *process);
struct tracked_process *tracker_find(const struct tracker *tracker, uint32_t pid);
/* The process that has @pid now, opened if it is new. NULL if there is none. */
struct tracked_process *tracker_open(struct tracker *tracker, uint32_t pid);
/* The process that @sample is from, opened now if it is new. */
struct tracked_process *tracker_for_sample(struct tracker *tracker, const struct sample *sample);

/* The process after @last (NULL: the first), or NULL. */
struct tracked_process *tracker_next(const struct tracker *tracker,
				     const struct tracked_process *last);
/* The loop must not add or remove a process. */
#define tracker_for_each(tracked, tracker)                                           \
	for (struct tracked_process *tracked = tracker_next(tracker, NULL); tracked; \
	     tracked = tracker_next(tracker, tracked))

void tracker_fork(struct tracker *tracker, uint32_t parent, uint32_t child, uint64_t time);
void tracker_exec_ended(struct tracker *tracker, uint32_t pid);
void tracker_exit(struct tracker *tracker, uint32_t pid);
void tracker_image_event(struct tracker *tracker, const struct image_event *event);
/* Whether perf has lost events, and the mappings have not been read again since. */
bool tracker_is_behind(const struct tracker *tracker);

/* Tells BPF how to sample @tracked. After a failure, tracker_upkeep() tries again. */
int tracker_configure(struct tracker *tracker, struct tracked_process *tracked);
/* Gives @tracked its labels if it has none yet. False if it is left out, until it execs. */
bool tracker_describe(struct tracker *tracker, struct tracked_process *tracked);
/* False once it has left the cgroup. BPF tests that itself; a reader from outside must ask. */
bool tracker_is_in_scope(const struct tracker *tracker, struct tracked_process *tracked);
/* Makes @tracked wanted, moves it on as image_advance() does, and tells BPF what is new. */
int tracker_advance(struct tracker *tracker, struct tracked_process *tracked, struct error *err);
/* As image_find_requests(), and tells BPF. */
void tracker_find_requests(struct tracker *tracker, struct tracked_process *tracked,
			   bool is_urgent);
/* All of those, for a process that has been sampled. Logs failures. False if it is left out. */
bool tracker_prepare(struct tracker *tracker, struct tracked_process *tracked);
/* The same for all whose images are starting. Tells whether a JVM has only just begun to. */
bool tracker_advance_all(struct tracker *tracker);

/* Stands for a sum over processes that cannot be told apart. Borrowed. */
struct observed_process tracker_other_processes(struct tracker *tracker);
bool tracker_has_left_out(const struct tracker *tracker);
uint64_t tracker_jvm_count(const struct tracker *tracker);
const char *tracker_first_jvm(const struct tracker *tracker); /* its release, or "" */

/*
 * Call it once a second. Forgets processes that are long gone and threads that have had no sample
 * since @idle_since, trims caches, and reads mappings again if that is due.
 */
void tracker_upkeep(struct tracker *tracker, uint64_t idle_since);
/* For want of memory: drops files, and the caches of the images that are larger than the mean. */
void tracker_evict(struct tracker *tracker);
/* Calls tracked_compact_frames() for each process, and returns for how many that was worth it. */
size_t tracker_compact_frames(struct tracker *tracker);
