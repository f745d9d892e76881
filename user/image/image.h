/*
 * One process between two execs, with all that it takes to walk its stacks: its frames, its caches
 * and its reading of the JVM. Images share nothing that is mutable but the native files, which are
 * locked, so different threads may use different images at once.
 */
#pragma once

#include "codemap/source.h"
#include "hotspot/relocks.h"
#include "hotspot/virtual_threads.h"
#include "native/space.h"
#include "unwind/walk.h"

struct image;
struct request_offsets;

struct image_options {
	struct native_files *files; /* borrowed */
	struct frames
		*frames; /* a borrowed table to use, for frames that outlive it; NULL: its own */
	const char *code_map; /* the value of --code-map; NULL: "auto" */
	bool exact_inlining;
	bool infers_hot_only; /* see inference_keep_to_hot_code() */
	bool reads_requests;
	bool guard_reads; /* there are other processes, which this one must not hold up */
};

/* Of a live process or a core. Takes @process. */
struct image *image_new(struct process *process, const struct image_options *options);

/* A target that only its caller can read: a replay case, or the process under a debugger. */
struct image_substitute {
	struct native_substitute *native;
	struct jvm *jvm; /* NULL for a process that is no JVM */
	struct frames *frames; /* as in struct image_options */
	struct code_source *first_source; /* taken; NULL, or one to ask before the JVM itself */
};

/* Borrows what @substitute points to. Such an image has no process: it can only be walked. */
struct image *image_new_substitute(const struct image_substitute *substitute);

void image_free(struct image *image); /* accepts NULL */
DEFINE_CLEANUP(struct image *, image_free)

/* All are borrowed. */
struct process *image_process(const struct image *image);
struct frames *image_frames(const struct image *image);
struct native_space *image_native_space(const struct image *image);
const struct jvm *image_jvm(const struct image *image); /* NULL unless it is in JVM_READY */

/* Following the process. */

void image_add_mapping(struct image *image, const struct mapping *mapping);
/* Reads all mappings again, when some may have been missed. */
void image_refresh_mappings(struct image *image);
/* Before sampling: starts to load its files, and lets the next image_advance() wait to attach. */
void image_load_files(struct image *image);

enum jvm_state {
	JVM_NONE,
	JVM_LOADING, /* we are loading its libjvm.so */
	JVM_STARTING,
	JVM_READY,
	JVM_UNSUPPORTED,
};

enum jvm_state image_jvm_state(const struct image *image);
/* The monotonic time at which it was seen to have libjvm.so, and an address in that; or 0. */
uint64_t image_libjvm_time(const struct image *image);
uint64_t image_libjvm_address(const struct image *image);

/*
 * Follows a JVM through its start, as far as it has come, and opens the code map. Never waits.
 * Each failure is returned once; the image can still be walked, with less to go on.
 */
int image_advance(struct image *image, struct error *err);
/* Whether image_advance() has work left. */
bool image_is_starting(const struct image *image);
/* Whether its JVM is yet to start. Until then a tool may copy libjvm.so's code to huge pages. */
bool image_may_move_code(const struct image *image);

/* Walking. */

/* Call before samples that are all older than now. What is read for one then serves them all. */
void image_begin_drain(struct image *image);
/* As walker_walk(). @space is NULL, or one to use in place of the image's own. */
bool image_walk(struct image *image, struct native_space *space, const struct sample *sample,
		struct walk *walk);
/* Moves whenever a walk has had to read the JVM. */
uint64_t image_cache_misses(const struct image *image);

/* The frame of the class that @sample names; 0 if that cannot be told for sure. */
frame_id image_class_frame(struct image *image, const struct sample *sample);
/* As relocks_find(). Does nothing until the JVM's threads can be read. */
void image_find_relocks(struct image *image, contender_found *found, void *context);
/* As relock_search_new(), for an image that has a JVM. */
struct relock_search *image_search_relocks(struct image *image);
/* Borrowed. NULL unless its JVM has made a virtual thread, which takes one read to tell. */
struct virtual_threads *image_virtual_threads(struct image *image);
/* As pin_find(), for what image_walk() has just made. */
struct observed_pin image_find_pin(struct image *image, const struct walk *walk);

/* Requests. */

/*
 * Looks for where its threads keep them, unless it has lately: within a second, or if @is_urgent or
 * the process is changing, within a moment. Returns the offsets if they have changed; else NULL.
 */
const struct request_offsets *image_find_requests(struct image *image, bool is_urgent);
/* Fills in @sample->request as BPF would, for a thread that is off the CPU. */
void image_read_request(struct image *image, struct sample *sample);
/* If BPF read @sample->request before that was routed, looks for the route that it has by now. */
void image_follow_endpoint(struct image *image, struct sample *sample);

/* Memory. */

/* Evicts some of what has long been unused. Call it about once a second. */
void image_trim(struct image *image);
/* For want of memory. Both give up what can be read again: its files, and its caches. */
void image_drop_files(struct image *image);
void image_evict(struct image *image);
size_t image_memory(const struct image *image); /* of its frames and caches */

/*
 * A table of frames only grows. Once that is worth it, this copies those that the caches still have
 * to a new table, and returns the old one: import the ids that you hold, and free it. Else NULL.
 */
struct frames *image_compact_frames(struct image *image);
