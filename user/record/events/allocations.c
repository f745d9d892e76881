/* The alloc event: a book of samples for each JVM, held against that JVM's own count. */
#include <math.h>

#include "base/clock.h"
#include "image/class_frames.h"
#include "record/events/allocation_book.h"
#include "record/events/probes.h"
#include "record/events/sources.h"
#include "target/cgroup.h"
#include "target/status.h"

#define MAX_BOOKED_SAMPLES 32768
/* A JVM that ends cannot be read again, so its count is read often, for a small part of our time.
 */
#define COUNT_INTERVAL_NS (100 * NS_PER_MS)
#define COUNT_ONE_IN 2000
/* Bounds on the share of the count that TLABs in progress may excuse. */
#define LEAST_SLACK 0.01
#define MOST_SLACK 0.05
#define DEVIATIONS 3
/* A larger share of the count is shown even if chance explains it. */
#define MOST_UNMARKED 0.09
#define EARLY_CAUSE "[before the uprobes were in]"

struct allocations {
	struct event_source source;
	struct event_total total;
	struct table books; /* by their struct tracked_process */
	struct census_budget budget;
	uint64_t start_ticks; /* of sampling, in the unit of a process's start; 0 before that */
	uint64_t lost_before_window;
};

static struct allocations *allocations_of(struct event_source *source)
{
	return container_of(source, struct allocations, source);
}

static void clear(struct event_source *source)
{
	struct allocations *allocations = allocations_of(source);

	table_for_each(slot, &allocations->books)
		allocation_book_free(slot->pointer);
	table_clear(&allocations->books, NULL);
}

/* A search of the whole subtree is costly, so it is made only when the JVM has moved. */
static void follow_cgroup(const char *cgroup, struct allocation_book *book)
{
	pid_t pid = (pid_t)book->tracked->pid;
	char paths[CGROUP_TEXT_SIZE];

	if (!cgroup || !cgroup_read_paths(pid, paths, sizeof(paths)) ||
	    (book->cgroups && strcmp(book->cgroups, paths) == 0))
		return;
	free(book->cgroups);
	book->cgroups = xstrdup(paths);
	book->is_outside = !cgroup_holds(cgroup, pid);
}

static void read_count(const struct allocations *allocations, struct allocation_book *book)
{
	if (!book->is_counting || book->tracked->exited)
		return;
	bool was_outside = book->is_outside;
	uint64_t bytes = book->count.bytes;

	follow_cgroup(allocations->source.recording->options.cgroup, book);
	uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	allocation_count_read(&book->count, book->reader.jvm);
	/* What a JVM allocates outside the target is not missing from the profile. */
	if (was_outside || book->is_outside)
		book->count.bytes = bytes;
	book->next_count =
		monotonic_ns() +
		MAX(COUNT_INTERVAL_NS, COUNT_ONE_IN * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - before));
}

/* Whether all that the JVM of @tracked has ever allocated falls within the run. */
static bool is_new(const struct allocations *allocations, const struct tracked_process *tracked)
{
	struct process_stat stat;

	if (!allocations->start_ticks)
		return false;
	return allocations->source.recording->options.launched ||
	       (process_read_stat((pid_t)tracked->pid, &stat) == 0 &&
		stat.fields[STAT_START] >= allocations->start_ticks);
}

static struct allocation_book *book_of(struct allocations *allocations,
				       struct tracked_process *tracked)
{
	struct table_slot *slot = table_insert(&allocations->books, (uintptr_t)tracked);
	struct allocation_book *book = slot->pointer;

	if (!book) {
		book = slot->pointer = xnew(struct allocation_book);
		book->recording = allocations->source.recording;
		book->tracked = tracked;
		tracked_hold(tracked);
	}
	if (book->is_counting || !tlab_is_readable(image_jvm(tracked->image)))
		return book;
	book->is_counting = true;
	tlab_reader_init(&book->reader, image_jvm(tracked->image));
	if (!is_new(allocations, tracked)) {
		/* Twice, since a thread that one reading missed would count from its birth. */
		read_count(allocations, book);
		read_count(allocations, book);
		allocation_count_restart(&book->count);
	}
	return book;
}

static void count(struct event_source *source, const struct queued_sample *queued,
		  struct thread_state *thread)
{
	struct allocations *allocations = allocations_of(source);
	struct allocation_book *book = book_of(allocations, queued->tracked);
	struct tally *tally = &source->recording->tally;
	struct image *image = queued->tracked->image;
	struct observation observation = observation_of(queued, thread);

	stack_cut_to_java(&observation.stack, image_frames(image));
	observation.stack.class_frame = image_class_frame(image, &queued->sample)
						?: class_frame_unknown(image_frames(image));
	allocation_book_add(book, &allocations->budget, &queued->sample, &observation);
	tally_samples(tally, queued->sample.pid, queued->stack.end, 1);
	tally_request(tally, &observation.request, 1);
	tally->stats.approximate += observation.stack.is_approximate;
	if (book->samples.count >= MAX_BOOKED_SAMPLES)
		allocation_book_weigh(book, queued->sample.time);
}

static void take_record(struct event_source *source, const struct record_header *record)
{
	if (record->type != RECORD_THREAD_END)
		return;
	const struct record_thread_end *end = (const struct record_thread_end *)record;

	/* The thread's samples come first: another thread may soon have its address. */
	walk_queue_run(source->recording->queue);
	const struct tracked_process *tracked =
		tracker_find(source->recording->tracker, record->pid);
	struct allocation_book *book =
		tracked ? table_get(&allocations_of(source)->books, (uintptr_t)tracked) : NULL;

	if (book && book->is_counting)
		allocation_count_end_thread(&book->count, end->thread, end->allocated,
					    record->time);
}

static const char *cause_of_gap(const struct allocations *allocations,
				const struct allocation_book *book)
{
	if (book->unprobed_until > allocations->source.recording->window_start)
		return "[uprobes were out]";
	if (!book->has_had_probes)
		return EARLY_CAUSE;
	if (book->reader.has_silent_paths)
		return "[taken from the heap by generated code]";
	if (recording_lost(allocations->source.recording) > allocations->lost_before_window)
		return "[lost samples]";
	return "[in TLABs that never filled]";
}

static void add_gap(struct allocations *allocations, struct allocation_book *book, uint64_t counted,
		    uint64_t end)
{
	uint64_t gap = counted - MIN(counted, book->sampled_bytes + book->unattributed_bytes);
	struct unattributed missing = { .cause = EARLY_CAUSE, .until = end };
	double slack = MIN(MAX(book->open_bytes, LEAST_SLACK * (double)counted),
			   MOST_SLACK * (double)counted);

	double by_chance = DEVIATIONS * sqrt(book->variance);

	if ((double)gap <= MIN(slack + by_chance, MOST_UNMARKED * (double)counted))
		return;
	if (!book->reader.has_silent_paths)
		missing.weight = MIN(gap, (uint64_t)book->early_bytes);
	allocation_book_add_unattributed(book, missing);
	missing.cause = (double)gap <= slack + by_chance ? "[too few samples]"
							 : cause_of_gap(allocations, book);
	missing.weight = gap - missing.weight;
	allocation_book_add_unattributed(book, missing);
}

static void close_book(struct allocations *allocations, struct allocation_book *book, uint64_t end)
{
	struct event_total *total = &allocations->total;
	uint64_t counted = allocation_count_restart(&book->count);

	allocation_book_weigh(book, end);
	add_gap(allocations, book, counted, end);
	total->has_counter |= book->is_counting;
	total->counted += counted;
	total->sampled += book->sampled_bytes;
	total->unattributed += book->unattributed_bytes;
	book->sampled_bytes = book->unattributed_bytes = 0;
	book->variance = book->open_bytes = book->early_bytes = 0;
}

/* With @all false, only the books of processes that the tracker has let go. Those are freed. */
static void close_books(struct allocations *allocations, bool all, uint64_t end)
{
	VEC(struct allocation_book *) done = { 0 };

	table_for_each(slot, &allocations->books) {
		struct allocation_book *book = slot->pointer;
		bool is_gone = book->tracked->references == 1;

		if (all || is_gone)
			close_book(allocations, book, MIN(end, book->tracked->exited ?: end));
		if (is_gone)
			vec_push(&done, book);
	}
	vec_for_each(book, &done) {
		table_remove(&allocations->books, (uintptr_t)(*book)->tracked);
		allocation_book_free(*book);
	}
	vec_free(&done);
}

static uint64_t update(struct event_source *source)
{
	struct allocations *allocations = allocations_of(source);
	const struct recording *recording = source->recording;
	size_t event = events_index(&recording->options.events, EVENT_ALLOC);
	uint64_t now = monotonic_ns();

	tracker_for_each(tracked, recording->tracker) {
		if (!tlab_is_readable(image_jvm(tracked->image)) || tracked->left_out)
			continue;
		struct allocation_book *book = book_of(allocations, tracked);

		book->unprobed_until = MAX(book->unprobed_until,
					   probes_out_until(recording->probes, tracked->pid));
		book->has_had_probes |= probes_have_reached(recording->probes, tracked->pid, event);
		if (now >= book->next_count)
			read_count(allocations, book);
	}
	close_books(allocations, false, now);
	return UINT64_MAX;
}

static void before_sampling(struct event_source *source)
{
	struct allocations *allocations = allocations_of(source);

	allocations->budget.random = table_seed;
	update(source);
	allocations->start_ticks =
		clock_ns(CLOCK_BOOTTIME) / (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

static void read_counts(struct event_source *source)
{
	table_for_each(slot, &allocations_of(source)->books)
		read_count(allocations_of(source), slot->pointer);
}

static void complete_window(struct event_source *source, uint64_t end)
{
	close_books(allocations_of(source), true, end);
	allocations_of(source)->lost_before_window = recording_lost(source->recording);
}

static void add_stats(struct event_source *source, struct recorder_stats *stats)
{
	int event = events_index(&source->recording->options.events, EVENT_ALLOC);

	stats->totals[event] = allocations_of(source)->total;
}

const struct event_source_type allocations_source = {
	.kinds = EVENT_BIT(EVENT_ALLOC),
	.size = sizeof(struct allocations),
	.clear = clear,
	.count = count,
	.take_record = take_record,
	.before_sampling = before_sampling,
	.update = update,
	.after_window_ends = read_counts,
	.complete_window = complete_window,
	.add_stats = add_stats,
};
