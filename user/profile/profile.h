/* Maps (stack, label set, event, time bucket) to a count and a weight. Not thread-safe. */
#pragma once

#include "base/error.h"
#include "profile/stack_tree.h"

typedef uint32_t labels_id; /* 0: no labels */
typedef uint32_t event_id; /* an index, from 0 */

/* Readers refuse a deeper stack. */
#define PROFILE_MAX_DEPTH (128 * KIB)

/* Labels that the recorder sets and the outputs know. Values are text; ids are decimal. */
#define LABEL_PID "pid"
#define LABEL_PROCESS "process"
#define LABEL_TID "tid"
#define LABEL_VTID "vtid" /* in place of LABEL_TID: the Java id of a virtual thread */
#define LABEL_THREAD "thread"
#define LABEL_STATE "state" /* of a waiting thread: "running", "runnable", "sleeping"... */
#define LABEL_HOLDER "holder" /* of `lock`: the name of the thread that held it, if known */
#define LABEL_PINNED "pinned" /* why a waiting virtual thread keeps its carrier */
#define LABEL_SAFEPOINT "safepoint" /* "awaited": the JVM was waiting for the thread to stop */
#define LABEL_ENDPOINT "endpoint" /* of a request: "GET /orders/{id}", or its root span's name */
/* These two are in a profile's history, and become labels only on the way out. */
#define LABEL_TRACE_ID "trace_id"
#define LABEL_SPAN_ID "span_id"

/* Begins the LABEL_THREAD, with no id, of virtual threads that are too many to be told apart. */
#define OTHER_VIRTUAL_THREADS "other virtual threads"

/* The root of the stacks that stand for what a counter shows and no sample explains. */
#define UNATTRIBUTED_FRAME "[unattributed]"

struct label {
	string_id key;
	string_id value;
};

struct label text_label(struct frames *frames, const char *key, const char *value);
struct label number_label(struct frames *frames, const char *key, uint64_t value);
/* Whether the label can differ between two samples of one process. */
bool label_is_of_thread(const char *key);

struct profile_event {
	const char *name; /* as given to -e */
	const char *unit; /* of the weight: "nanoseconds", "bytes" or "count" */
	uint64_t period; /* the weight between two samples; 0 if it varies */
	bool shows_weight; /* outputs show weights (offcpu, lock, alloc), not counts */
};

struct profile_entry {
	stack_id stack;
	labels_id labels;
	event_id event;
	uint32_t bucket; /* covers bucket * bucket_ns after the start, for bucket_ns */
	int64_t count;
	int64_t weight;
};

/* @total times @part over @whole, rounded. */
static inline int64_t portion_of(int64_t total, uint64_t part, uint64_t whole)
{
	return (int64_t)(((__int128_t)total * part + whole / 2) / whole);
}

struct profile_sums {
	int64_t count, weight;
};

/* What a reader needs in order to judge the profile. */
struct profile_info {
	uint64_t start_unix_ns;
	uint64_t duration_ns;
	string_id target; /* "JavacLoop (pid 42)" */
	string_id jvm; /* "OpenJDK 64-Bit Server VM 21.0.10+7" */
	string_id executable; /* the path of the one process's program, if that is known */
	bool several_processes; /* stacks get a process frame at output */
	uint64_t samples;
	uint64_t complete;
	uint64_t lost;
	uint64_t approximate; /* samples whose innermost inlined frames may be the wrong ones */
	uint64_t compiled; /* samples that stopped in a compiled Java method; 0 in older files */
	uint64_t exact; /* those of them whose method was compiled with DebugNonSafepoints */
	/* The periods of the target's CPU quota, and those in which it ran out; 0 if it never did.
	 */
	uint64_t quota_periods, throttled_periods;
};

struct machine_code;
struct profile;

struct profile *profile_new(void);
void profile_free(struct profile *profile); /* accepts NULL */
DEFINE_CLEANUP(struct profile *, profile_free)

/* Both are owned by the profile. */
struct frames *profile_frames(const struct profile *profile);
struct profile_info *profile_info(const struct profile *profile);

/* NULL unless it was recorded with --asm. Merging keeps it; selecting and viewing do not. */
struct machine_code *profile_code(const struct profile *profile);
/* Takes @code, in place of any that it had. */
void profile_set_code(struct profile *profile, struct machine_code *code);

/* Copies @event, or finds the one of the same name and unit. */
event_id profile_add_event(struct profile *profile, const struct profile_event *event);
/* The stack made of @parent and then its callee @frame. */
stack_id profile_extend_stack(struct profile *profile, stack_id parent, frame_id frame);
/*
 * Takes @nodes as the stacks of a profile that has none, and that is only read from then on. This
 * saves indexing them.
 */
void profile_adopt_stacks(struct profile *profile, struct stack_node *nodes, size_t count);
/* For a loop over millions of nodes, which saves a call for each. */
struct stack_tree *profile_stack_tree(const struct profile *profile);
/* The order of @labels does not matter. */
labels_id profile_intern_labels(struct profile *profile, const struct label *labels, size_t count);
/* The set of @labels and the @count in @more. */
labels_id profile_extend_labels(struct profile *profile, labels_id labels, const struct label *more,
				size_t count);

/*
 * Adds to an entry. @offset_ns counts from the profile's start. Buckets widen as time passes, so
 * that duration alone adds only a bounded amount of memory.
 */
void profile_add(struct profile *profile, stack_id stack, labels_id labels, event_id event,
		 uint64_t offset_ns, int64_t count, int64_t weight);

/* What the first @elapsed_ns of @duration_ns get of @entry. An event with a period gets whole ones.
 */
struct profile_sums profile_portion(const struct profile *profile,
				    const struct profile_entry *entry, uint64_t elapsed_ns,
				    uint64_t duration_ns);
/* Adds @entry, shared out in that way over the buckets of @duration_ns from @offset_ns on. */
void profile_add_over(struct profile *profile, const struct profile_entry *entry, int64_t offset_ns,
		      uint64_t duration_ns);

/*
 * Says that what is added from now on probably lies at @offset_ns or later. Earlier entries then
 * leave the index, which keeps it small enough for the CPU's cache. A wrong hint only costs time.
 */
void profile_close_before(struct profile *profile, uint64_t offset_ns);

/* Adds @entry as a new one, even if it has an equal, for a profile that gets all in this way. */
void profile_append(struct profile *profile, const struct profile_entry *entry);

/*
 * Does what profile_add() does, a few entries at a time, so that their cache misses overlap. That
 * is several times as fast in a large profile. The caller sets @profile, and flushes at the end.
 */
struct profile_batch {
	struct profile *profile;
	size_t count;
	struct profile_entry entries[64];
	uint64_t offsets_ns[64];
};

void profile_batch_flush(struct profile_batch *batch);

/* The bucket of @entry is ignored. */
static inline void profile_batch_add(struct profile_batch *batch, struct profile_entry entry,
				     uint64_t offset_ns)
{
	batch->entries[batch->count] = entry;
	batch->offsets_ns[batch->count] = offset_ns;
	if (++batch->count == ARRAY_SIZE(batch->entries))
		profile_batch_flush(batch);
}

/*
 * Adds all of @from, copying only the frames that it uses. Timelines are aligned by start time.
 * Samples that were taken at another rate are counted as if at that of @into. Fails, changing
 * nothing, if an event's units differ, or past PROFILE_MAX_TOTAL or PROFILE_MAX_MEMORY.
 */
int profile_merge(struct profile *into, const struct profile *from, struct error *err);

/* The timeline has at most this many buckets. */
#define PROFILE_MAX_BUCKETS 512

uint64_t profile_bucket_ns(const struct profile *profile);
/*
 * A bucket moves to another timeline by its middle. By its start, one that is a millisecond early
 * would leave a gap and double its neighbour.
 */
uint64_t profile_half_bucket_ns(const struct profile *profile);
/* Widens buckets to at least @bucket_ns. */
void profile_widen_buckets(struct profile *profile, uint64_t bucket_ns);
/* Moves the start back by @earlier_ns; samples keep their time. */
void profile_start_earlier(struct profile *profile, uint64_t earlier_ns);

/* Reading. Whatever is borrowed stays valid until the profile next changes. */

const struct profile_entry *profile_entries(const struct profile *profile, size_t *count);
size_t profile_stack_count(const struct profile *profile); /* the greatest stack id */
struct stack_node profile_stack(const struct profile *profile, stack_id stack); /* not of 0 */

size_t profile_labels_count(const struct profile *profile); /* the greatest labels id */
const struct label *profile_labels(const struct profile *profile, labels_id labels, size_t *count);
/* The value of @key, or NULL. */
const char *profile_label(const struct profile *profile, labels_id labels, const char *key);

size_t profile_event_count(const struct profile *profile);
const struct profile_event *profile_event(const struct profile *profile, event_id event);
/* The event called @name, or -1. */
int profile_find_event(const struct profile *profile, const char *name);

struct profile_sums profile_sums(const struct profile *profile, event_id event);

/* What outputs show of an entry: its count or its weight, as its event says. */
int64_t profile_value(const struct profile *profile, const struct profile_entry *entry);
int64_t profile_total(const struct profile *profile, event_id event);
/* The unit of those values: "samples", or that of the weight. */
const char *profile_value_unit(const struct profile_event *event);

/* Readers refuse a file that goes past these. */
#define PROFILE_MAX_MEMORY (2048 * MIB)
#define PROFILE_MAX_TOTAL (INT64_MAX / 2) /* of an event's counts, or of its weights */

size_t profile_memory(const struct profile *profile); /* bytes held, frames included */
