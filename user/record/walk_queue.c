#include "record/walk_queue.h"

#include <sched.h>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "native/kernel_symbols.h"
#include "record/batch.h"
#include "record/code_keeper.h"
#include "record/events/source.h"
#include "target/service.h"

#define MAX_WAIT_NS (10 * NS_PER_SECOND)
#define MAX_PAST_MAPPINGS 64
#define MAX_SPARE 256
/* One thread counts every sample, and more than these could only wait for it. */
#define MAX_WALKING_THREADS 8
#define MAX_COPIED_IN_BATCH MIB
#define WAITING_LIMIT (8 * MIB)
/* DWARF takes many times longer to read than symbols do. */
#define WAITING_LIMIT_WITH_LINES (64 * MIB)

typedef VEC(struct queued_sample *) sample_list;

struct walk_queue {
	struct recording *recording;
	struct batch *batch;
	sample_list batched, waiting;
	sample_list spare; /* freed ones, since malloc is slow for a batch of this size */
	size_t copied_in_batch, waiting_size, waiting_limit, past_mappings;
	uint64_t loads_seen;
	struct walk_history history;
	struct frames *kernel_table;
	frame_id kernel_frames[RECORD_KERNEL_DEPTH]; /* of the sample that is being counted */
};

static void release(struct walk_queue *queue, struct queued_sample *queued)
{
	if (queued->source->type->forget)
		queued->source->type->forget(queued->source, queued);
	queue->past_mappings -= past_mappings_release(queued->past);
	tracked_release(queued->tracked);
	free(queued->copy);
	if (queue->spare.count < MAX_SPARE)
		vec_push(&queue->spare, queued);
	else
		free(queued);
}

static void copy_out_of_ring(struct queued_sample *queued)
{
	if (queued->copy)
		return;
	queued->copy = sample_copy(&queued->sample, &queued->copy_size);
	queued->sample = *queued->copy;
}

static void hold_for_file(struct walk_queue *queue, struct queued_sample *queued)
{
	/* Earlier samples of its batch may have filled the queue. Then it leaves with this drain.
	 */
	queued->is_last_try |= queue->waiting_size > queue->waiting_limit;
	copy_out_of_ring(queued);
	queue->waiting_size += queued->copy_size;
	queued->tracked->waiting_samples++;
	vec_push(&queue->waiting, queued);
}

static bool is_out_of_memory(const struct walk_queue *queue)
{
	return memory_budget_is_spent(recording_memory_to_end_window(queue->recording));
}

static size_t stack_nodes(const struct recording *recording)
{
	return profile_stack_count(aggregate_profile(recording->aggregate)) +
	       recording->held_stack_nodes;
}

static void name_kernel_frames(struct walk_queue *queue, struct queued_sample *queued)
{
	const struct sample *sample = &queued->sample;
	size_t depth = MIN(sample->kernel_depth, RECORD_KERNEL_DEPTH);

	for (size_t i = 0; i < depth; i++)
		queue->kernel_frames[i] =
			kernel_symbols_frame(queue->recording->kernel_symbols, queue->kernel_table,
					     sample->kernel_stack[i], i > 0);
	queued->stack.observed.kernel_table = queue->kernel_table;
	queued->stack.observed.kernel = (struct frame_span){ queue->kernel_frames, depth };
}

static void note_walk(struct walk_queue *queue, const struct queued_sample *queued)
{
	struct tracked_process *tracked = queued->tracked;
	uint64_t misses = image_cache_misses(tracked->image), time = queued->sample.time;

	queue->recording->tally.stats.walks++;
	if (queued->stack.end == WALK_CODE_UNLOADED)
		queue->history.last_unproved = MAX(queue->history.last_unproved, time);
	if (misses != tracked->cache_misses)
		queue->history.last_miss = MAX(queue->history.last_miss, time);
	tracked->cache_misses = misses;
	sample_saver_offer(&queue->recording->options.saver, tracked->image, &queued->sample,
			   queued->stack.end);
}

static size_t count(void *context, struct queued_sample *queued)
{
	struct walk_queue *queue = context;
	struct recording *recording = queue->recording;
	size_t nodes = stack_nodes(recording);

	if (queued->state == SAMPLE_WALKED && is_out_of_memory(queue))
		queued->state = SAMPLE_OVER_BUDGET;
	recording->tally.lost_records += queued->state == SAMPLE_OVER_BUDGET;
	if (queued->state != SAMPLE_WALKED)
		return 0;
	if (queued->wants_stack) {
		name_kernel_frames(queue, queued);
		note_walk(queue, queued);
		if (recording->code_keeper)
			queued->stack.observed.leaf_piece =
				code_keeper_find(recording->code_keeper, queued);
	}
	struct thread_state *thread = tracked_thread_of(queued->tracked, &queued->sample);

	thread_state_follow_name(thread, image_jvm(queued->tracked->image), &queued->sample);
	image_follow_endpoint(queued->tracked->image, &queued->sample);
	queued->source->type->count(queued->source, queued, thread);
	recording->tally.counted_records++;
	return MAX(stack_nodes(recording), nodes) - nodes;
}

static unsigned int choose_thread_count(const struct recorder_options *options)
{
	cpu_set_t allowed;

	if (options->pid_count == 1 && !options->launched)
		return 1;
	if (options->walking_threads)
		return options->walking_threads;
	/* This fails only where there are more CPUs than the set has room for. */
	return sched_getaffinity(0, sizeof(allowed), &allowed) == 0
		       ? MIN(CPU_COUNT(&allowed), MAX_WALKING_THREADS)
		       : MAX_WALKING_THREADS;
}

struct walk_queue *walk_queue_new(struct recording *recording)
{
	const struct recorder_options *options = &recording->options;
	struct walk_queue *queue = xnew(struct walk_queue);

	queue->recording = recording;
	queue->waiting_limit = options->native_lines ? WAITING_LIMIT_WITH_LINES : WAITING_LIMIT;
	queue->kernel_table = frames_new();
	queue->batch =
		batch_new(&(struct batch_options){ .threads = choose_thread_count(options),
						   .limits_processes = options->pid_count != 1,
						   .count = count,
						   .context = queue });
	return queue;
}

void walk_queue_free(struct walk_queue *queue)
{
	if (!queue)
		return;
	batch_free(queue->batch);
	vec_for_each(queued, &queue->waiting)
		release(queue, *queued);
	vec_for_each(queued, &queue->spare)
		free(*queued);
	vec_free(&queue->spare);
	vec_free(&queue->waiting);
	vec_free(&queue->batched);
	frames_free(queue->kernel_table);
	free(queue);
}

/* A process gets its labels once, and in the middle of an exec it would get the old program's. */
static bool awaits_labels(const struct queued_sample *queued)
{
	return queued->sample.flags & RECORD_IN_EXEC && !queued->tracked->labels.count &&
	       service_is_pending(image_process(queued->tracked->image));
}

/* Until we have read the JVM, its code would pass for unknown native code. */
static bool awaits_libjvm(const struct queued_sample *queued)
{
	return image_jvm_state(queued->tracked->image) == JVM_LOADING;
}

/* Takes @queued into the batch, or among the waiting samples, or frees it. */
static void submit(struct walk_queue *queue, struct queued_sample *queued)
{
	struct recording *recording = queue->recording;
	const struct event_source_type *type = queued->source->type;

	if (is_out_of_memory(queue)) {
		recording->tally.lost_records++;
		release(queue, queued);
		return;
	}
	bool must_wait = !queued->is_last_try && awaits_labels(queued);

	if (!must_wait && !tracker_prepare(recording->tracker, queued->tracked)) {
		recording->tally.counted_records++;
		release(queue, queued);
	} else if (must_wait || (!queued->is_last_try && awaits_libjvm(queued))) {
		hold_for_file(queue, queued);
	} else {
		queued->wants_stack =
			!type->wants_stack || type->wants_stack(queued->source, queued);
		queued->state = queued->wants_stack ? SAMPLE_TO_WALK : SAMPLE_WALKED;
		vec_push(&queue->batched, queued);
		batch_add(queue->batch, queued);
	}
}

void walk_queue_run(struct walk_queue *queue)
{
	batch_run(queue->batch);
	vec_for_each(queued, &queue->batched) {
		if ((*queued)->state == SAMPLE_NEEDS_FILE)
			hold_for_file(queue, *queued);
		else
			release(queue, *queued);
	}
	queue->batched.count = queue->copied_in_batch = 0;
	queue->recording->tally.stats.walking_threads = batch_most_threads(queue->batch);
}

void walk_queue_add(struct walk_queue *queue, const struct sample *sample,
		    enum sample_lifetime lifetime)
{
	struct recording *recording = queue->recording;
	struct queued_sample *queued = queue->spare.count ? queue->spare.items[--queue->spare.count]
							  : xmalloc(sizeof(*queued));

	*queued = (struct queued_sample){
		.sample = *sample,
		.tracked = tracker_for_sample(recording->tracker, sample),
		.source = recording->source_of[sample->event],
		.is_last_try = queue->waiting_size > queue->waiting_limit,
	};
	tracked_hold(queued->tracked);
	if (queued->source->type->arrive && !queued->source->type->arrive(queued->source, queued)) {
		recording->tally.counted_records++;
		release(queue, queued);
		return;
	}
	if (lifetime == SAMPLE_COPIED)
		copy_out_of_ring(queued);
	queue->copied_in_batch += queued->copy_size;
	submit(queue, queued);
	if (queue->copied_in_batch > MAX_COPIED_IN_BATCH)
		walk_queue_run(queue);
}

/* Walks again the waiting samples that are on their last try, and with @has_news the others too. */
static void retry(struct walk_queue *queue, bool has_news)
{
	sample_list before = queue->waiting;

	queue->waiting = (sample_list){ 0 };
	vec_for_each(each, &before) {
		struct queued_sample *queued = *each;

		if (!has_news && !queued->is_last_try) {
			vec_push(&queue->waiting, queued);
			continue;
		}
		queue->waiting_size -= queued->copy_size;
		queued->tracked->waiting_samples--;
		submit(queue, queued);
	}
	vec_free(&before);
	walk_queue_run(queue);
}

void walk_queue_retry(struct walk_queue *queue)
{
	if (!queue->waiting.count)
		return;
	uint64_t loads = native_files_loaded(queue->recording->files);
	uint64_t now = monotonic_ns();
	bool has_news = loads != queue->loads_seen;

	queue->loads_seen = loads;
	vec_for_each(queued, &queue->waiting)
		(*queued)->is_last_try |= now - (*queued)->sample.time > MAX_WAIT_NS;
	retry(queue, has_news);
}

void walk_queue_finish(struct walk_queue *queue, uint64_t timeout_ns)
{
	uint64_t deadline = monotonic_ns() + timeout_ns;

	/* A walk that gets further may need another file. */
	for (uint64_t now; queue->waiting.count && (now = monotonic_ns()) < deadline;) {
		native_files_wait(queue->recording->files, deadline - now);
		retry(queue, true);
	}
	vec_for_each(queued, &queue->waiting)
		(*queued)->is_last_try = true;
	retry(queue, true);
}

void walk_queue_expect_image_event(struct walk_queue *queue, const struct image_event *event)
{
	const struct tracked_process *tracked = tracker_find(queue->recording->tracker, event->pid);

	if (event->type != IMAGE_MAPPING || !tracked ||
	    !(tracked->waiting_samples || batch_has(queue->batch, tracked)) ||
	    !process_would_replace(image_process(tracked->image), &event->mapping))
		return;
	walk_queue_run(queue);

	struct past_mappings *past = NULL;

	vec_for_each(each, &queue->waiting) {
		struct queued_sample *queued = *each;

		if (queued->tracked != tracked || queued->past)
			continue;
		if (!past && queue->past_mappings < MAX_PAST_MAPPINGS) {
			past = past_mappings_new(tracked->image);
			queue->past_mappings++;
		}
		if (past)
			queued->past = past_mappings_hold(past);
		else
			queued->is_last_try = true;
	}
	retry(queue, false);
}

struct queued_sample *const *walk_queue_waiting(const struct walk_queue *queue, size_t *count)
{
	*count = queue->waiting.count;
	return queue->waiting.items;
}

struct walk_history walk_queue_history(const struct walk_queue *queue)
{
	return queue->history;
}
