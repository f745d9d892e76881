#include "store/indexer.h"

#include <malloc.h>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "base/thread.h"
#include "store/rollup_plan.h"
#include "store/scan.h"

#define MAX_WRITER_BYTES (24 * MIB)
#define SHARE_OF_MEMORY 32 /* the writer takes at most one part in this many */
#define PEAK_OVER_WRITER 3 /* with what it reads from, and what it encodes */
#define SHARE_OF_CPU 0.25
#define CHECK_EVERY_WINDOWS 8

struct indexer {
	struct store *store;
	size_t memory_bound, writer_bytes;
	size_t source_bytes; /* the largest file that it reads */
	struct rollup_plan plan;
	rollup_files unchecked;
	bool has_checked_all;
	uint64_t last_at_check;

	/* A roll-up that waits for the store to make room. */
	struct rollup_file made;
	byte_list bytes;

	pthread_t thread;
	uint64_t interval_ns;
	double cores; /* its own share; 0 if it has no thread */
	uint64_t paid_cpu_ns;
	pthread_mutex_t lock;
	pthread_cond_t stopped;
	_Atomic bool is_stopping;
};

struct indexer *indexer_new(struct store *store, size_t memory_bound)
{
	struct indexer *indexer = xnew(struct indexer);

	indexer->store = indexer->plan.store = store;
	indexer->memory_bound = memory_bound;
	indexer->writer_bytes = MIN(memory_bound / SHARE_OF_MEMORY, MAX_WRITER_BYTES);
	indexer->source_bytes = indexer->writer_bytes / 2;
	shelf_list(store_shelf(store), &indexer->unchecked);
	pthread_mutex_init(&indexer->lock, NULL);
	pthread_cond_init(&indexer->stopped, NULL);
	return indexer;
}

void indexer_free(struct indexer *indexer)
{
	if (!indexer)
		return;
	if (indexer->cores) {
		pthread_mutex_lock(&indexer->lock);
		indexer->is_stopping = true;
		pthread_cond_signal(&indexer->stopped);
		pthread_mutex_unlock(&indexer->lock);
		pthread_join(indexer->thread, NULL);
	}
	rollup_plan_finish(&indexer->plan);
	vec_free(&indexer->unchecked);
	vec_free(&indexer->bytes);
	free(indexer);
}

static void rest(struct indexer *indexer, uint64_t duration_ns)
{
	uint64_t deadline = monotonic_ns() + duration_ns;

	pthread_mutex_lock(&indexer->lock);
	while (!indexer->is_stopping &&
	       thread_wait_until(&indexer->stopped, &indexer->lock, deadline))
		continue;
	pthread_mutex_unlock(&indexer->lock);
}

/* Rests for long enough to keep its share of CPU. Returns false if it is to stop. */
static bool keep_pace(struct indexer *indexer)
{
	uint64_t unpaid_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - indexer->paid_cpu_ns;

	if (indexer->cores && unpaid_ns > 5 * NS_PER_MS) {
		indexer->paid_cpu_ns += unpaid_ns;
		rest(indexer, (uint64_t)((double)unpaid_ns * (1 / indexer->cores - 1)));
	}
	return !indexer->is_stopping;
}

/* Makes @file, or as much of its start as fits in memory. */
static void make(struct indexer *indexer, struct rollup_file file)
{
	cleanup(rollup_writer_freep) struct rollup_writer *writer = rollup_writer_new();
	cleanup(scan_finish) struct scan scan = { .folder = store_folder(indexer->store),
						  .needs_stacks = true,
						  .needs_filters = true,
						  .max_rollup_bytes = indexer->source_bytes,
						  .max_window_bytes = indexer->source_bytes };
	struct window_file next;

	shelf_list(store_shelf(indexer->store), &scan.rollups);
	for (uint64_t number = file.first;
	     store_find(indexer->store, number, &next) && next.number <= file.last;
	     number = next.number + 1) {
		struct window_contents window;
		struct error ignored;

		/* A window that cannot be read is left out, so each query tries it and names it. */
		if (scan_window(&scan, next, &window, &ignored) == 0)
			rollup_writer_add(writer, &window);
		if (rollup_writer_memory(writer) > indexer->writer_bytes)
			file.last = next.number;
		if (!keep_pace(indexer))
			return;
	}
	scan_finish(&scan);
	indexer->made = file;
	indexer->bytes = rollup_writer_encode(writer);
}

/* Returns false while the roll-up that was made must wait. */
static bool put_away(struct indexer *indexer)
{
	int rc = store_add_rollup(indexer->store, indexer->made, indexer->bytes.items,
				  indexer->bytes.count);

	if (rc == -EAGAIN)
		return false;
	if (rc < 0)
		vec_push(&indexer->plan.refused, indexer->made);
	vec_free(&indexer->bytes);
	/* Without this, the largest roll-up would set the daemon's size for good. */
	malloc_trim(0);
	return true;
}

/* Whether a window that was missing or unreadable when @rollup was made can be read now. */
static bool lacks_window(struct indexer *indexer, struct rollup *rollup, struct rollup_file file)
{
	struct window_file next;

	for (uint64_t number = file.first;
	     store_find(indexer->store, number, &next) && next.number <= file.last;
	     number = next.number + 1) {
		cleanup(profile_freep) struct profile *window = NULL;
		struct window_contents held;
		struct error ignored;

		if (!rollup_find(rollup, next, &held) && keep_pace(indexer) &&
		    window_load(store_folder(indexer->store), next, indexer->source_bytes,
				&held.stamp, &window, &ignored) == 0)
			return true;
	}
	return false;
}

static void check(struct indexer *indexer, struct rollup_file file)
{
	struct shelf *shelf = store_shelf(indexer->store);
	int folder = store_folder(indexer->store);
	cleanup(rollup_freep) struct rollup *rollup = NULL;
	enum window_state state = WINDOW_CHANGED;

	/* A number past the last window will be given to a new one. */
	if (file.last <= indexer->plan.last && rollup_open(folder, file, &rollup) == 0)
		state = rollup_check(rollup, folder);

	/* It still spares decoding the windows that it has, when it is made again. */
	bool is_outdated =
		state == WINDOW_COPIED || (state == WINDOW_UNTOUCHED && !indexer->has_checked_all &&
					   lacks_window(indexer, rollup, file));

	rollup_free(take(rollup));
	if (is_outdated)
		make(indexer, file);
	if (indexer->is_stopping || (state == WINDOW_UNTOUCHED && !is_outdated))
		return;
	/* What happened to this one has often happened to all. */
	if (shelf_drop(shelf, file) && indexer->has_checked_all) {
		indexer->has_checked_all = false;
		shelf_list(shelf, &indexer->unchecked);
	}
}

/* All roll-ups are checked at the start, and then one for every few windows, in turn. */
static bool is_check_due(struct indexer *indexer)
{
	indexer->has_checked_all |= !indexer->unchecked.count;
	if (indexer->has_checked_all &&
	    indexer->plan.last < indexer->last_at_check + CHECK_EVERY_WINDOWS)
		return false;
	indexer->last_at_check = indexer->plan.last;
	if (!indexer->unchecked.count)
		shelf_list(store_shelf(indexer->store), &indexer->unchecked);
	return indexer->unchecked.count;
}

/* Sampling comes first: past three quarters of the bound, the daemon would load no more files. */
static bool has_memory(const struct indexer *indexer)
{
	return memory_budget_used() + PEAK_OVER_WRITER * indexer->writer_bytes <=
	       indexer->memory_bound / 4 * 3;
}

/* Returns false if there is nothing to do now. */
static bool work(struct indexer *indexer)
{
	struct rollup_plan *plan = &indexer->plan;
	struct rollup_file missing;

	if (indexer->bytes.count)
		return put_away(indexer);
	rollup_plan_update(plan);
	vec_for_each(file, &plan->present) {
		if (rollup_plan_is_replaced(plan, *file)) {
			shelf_drop(store_shelf(indexer->store), *file);
			return true;
		}
	}
	if (!has_memory(indexer))
		return false;
	if (is_check_due(indexer)) {
		check(indexer, indexer->unchecked.items[--indexer->unchecked.count]);
		return true;
	}
	/* With no room for even an empty one, making it would be wasted. */
	if (!rollup_plan_next(plan, &missing) ||
	    shelf_make_room(store_shelf(indexer->store), 0) < 0)
		return false;
	make(indexer, missing);
	return true;
}

void indexer_catch_up(struct indexer *indexer)
{
	while (keep_pace(indexer) && work(indexer))
		continue;
}

static void *run(void *context)
{
	struct indexer *indexer = context;

	while (!indexer->is_stopping) {
		indexer_catch_up(indexer);
		rest(indexer, indexer->interval_ns);
	}
	return NULL;
}

void indexer_start(struct indexer *indexer, uint64_t interval_ns, double cores)
{
	indexer->interval_ns = interval_ns;
	indexer->cores = SHARE_OF_CPU * MIN(cores ?: 1, 1);
	indexer->thread = xthread_start("jprof-index", run, indexer);
}
