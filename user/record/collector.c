#include "record/collector.h"

#include "base/clock.h"
#include "base/log.h"
#include "record/thread_state.h"
#include "target/service.h"

#define MAX_WAITING_SIZE (8 * MIB)
#define MAX_WAIT_NS (10 * NS_PER_SECOND)
#define OWN_LABELS 4

void collector_clear(struct collector *collector)
{
	vec_for_each(waiting, &collector->waiting) {
		tracked_release(waiting->tracked);
		free(waiting->sample);
	}
	vec_free(&collector->waiting);
	vec_free(&collector->walk.frames);
	kernel_symbols_free(collector->kernel);
	profile_free(collector->profile);
}

static struct thread_state *thread_of(struct collector *collector, struct tracked *tracked,
				      const struct sample *sample)
{
	struct table_slot *slot = table_insert(&tracked->threads, sample->tid | 1ULL << 32);
	struct thread_state *thread =
		slot->pointer ? slot->pointer : (slot->pointer = xnew(struct thread_state));
	bool renamed = thread_state_follow_name(thread, tracked->subject->jvm, sample);

	thread->last_sampled = sample->time;
	if (thread->window != collector->window)
		thread->path.count = 0;
	if (renamed || thread->window != collector->window) {
		struct frames *frames = profile_frames(collector->profile);
		struct label labels[RECORDER_MAX_PROCESS_LABELS + OWN_LABELS];
		size_t count = tracked->labels.count;

		memcpy(labels, tracked->labels.items, count * sizeof(*labels));
		labels[count++] = number_label(frames, LABEL_TID, sample->tid);
		labels[count++] = text_label(frames, LABEL_THREAD, thread->name);
		thread->labels = profile_intern_labels(collector->profile, labels, count);
		thread->window = collector->window;
	}
	return thread;
}

static void add_kernel_frames(struct collector *collector, const struct sample *sample)
{
	struct frames *frames = profile_frames(collector->profile);

	for (size_t i = 0; i < sample->kernel_depth; i++)
		vec_push(&collector->walk.frames,
			 kernel_symbols_frame(collector->kernel, frames, sample->kernel_stack[i],
					      i > 0));
}

/* Until we have read the JVM, its code would pass for unknown native code. */
static bool must_wait(struct collector *collector, const struct tracked *tracked,
		      const struct sample *sample)
{
	return tracked->subject->state == JVM_LOADING ||
	       (sample->kernel_depth && !kernel_symbols_ready(collector->kernel, 0));
}

static void count(struct collector *collector, struct tracked *tracked, const struct sample *sample)
{
	const struct walk *walk = &collector->walk;
	uint64_t misses = walker_misses(tracked->subject->walker);

	if (!collector->stats.samples++)
		collector->first_pid = sample->pid;
	collector->several_processes |= sample->pid != collector->first_pid;
	collector->stats.ends[walk->end]++;
	collector->stats.approximate += walk->approximate;
	if (walk->end == WALK_CODE_UNLOADED)
		collector->last_unproved = sample->time;
	if (misses != tracked->misses)
		collector->last_miss = sample->time;
	tracked->misses = misses;
}

/* Returns false if the sample should wait. */
static bool try_sample(struct collector *collector, struct tracked *tracked,
		       const struct sample *sample, bool finally)
{
	struct walk *walk = &collector->walk;
	struct error err;

	/* Labels are for life, and half an exec would give the wrong ones. */
	if (!finally && sample->flags & RECORD_IN_EXEC && !tracked->labels.count &&
	    service_is_pending(tracked->subject->process))
		return false;
	if (!tracker_describe(collector->tracker, tracked)) {
		collector->left_out++;
		return true;
	}
	if ((!tracked->wanted || !subject_is_settled(tracked->subject)) &&
	    tracker_advance(collector->tracker, tracked, &err) < 0)
		log_warning("%s", err.message);
	if (!finally && must_wait(collector, tracked, sample))
		return false;
	walk->frames.count = 0;
	add_kernel_frames(collector, sample);
	if (!walker_walk(tracked->subject->walker, sample, walk) && !finally)
		return false;
	if (!walk->frames.count)
		vec_push(&walk->frames, walk_end_frame(profile_frames(collector->profile),
						       walk->end = WALK_NO_UNWIND_INFO));

	struct thread_state *thread = thread_of(collector, tracked, sample);
	stack_id stack = thread_state_intern_stack(thread, collector->profile, walk->frames.items,
						   walk->frames.count);
	uint64_t offset = sample->time - MIN(sample->time, collector->window_start);
	profile_add(collector->profile, stack, thread->labels, sample->event, offset, 1,
		    (int64_t)sample->weight);
	count(collector, tracked, sample);
	sample_saver_offer(&collector->saver, tracked->subject, sample, walk->end);
	return true;
}

void collector_add(struct collector *collector, const struct sample *sample)
{
	struct tracked *tracked = tracker_for_sample(collector->tracker, sample);
	struct waiting_sample waiting = { .tracked = tracked };

	if (try_sample(collector, tracked, sample, collector->waiting_size > MAX_WAITING_SIZE))
		return;
	waiting.sample = sample_copy(sample, &waiting.size);
	tracked_hold(tracked);
	collector->waiting_size += waiting.size;
	vec_push(&collector->waiting, waiting);
}

void collector_retry(struct collector *collector, bool finally)
{
	if (!collector->waiting.count)
		return;
	uint64_t loads = native_files_loaded(collector->tracker->options.files) +
			 kernel_symbols_ready(collector->kernel, 0);
	uint64_t now = monotonic_ns();
	bool news = loads != collector->loads_seen;
	size_t kept = 0;

	collector->loads_seen = loads;
	vec_for_each(waiting, &collector->waiting) {
		bool last_try = finally || now - waiting->sample->time > MAX_WAIT_NS;

		if (!(news || last_try) ||
		    !try_sample(collector, waiting->tracked, waiting->sample, last_try)) {
			collector->waiting.items[kept++] = *waiting;
			continue;
		}
		collector->waiting_size -= waiting->size;
		tracked_release(waiting->tracked);
		free(waiting->sample);
	}
	collector->waiting.count = kept;
}

void collector_forget_threads(struct collector *collector, uint64_t time)
{
	table_for_each(process, &collector->tracker->processes) {
		struct tracked *tracked = process->pointer;
		struct table active = { 0 };

		table_for_each(slot, &tracked->threads) {
			if (((struct thread_state *)slot->pointer)->last_sampled >= time)
				table_insert(&active, slot->key)->pointer = slot->pointer;
			else
				thread_state_free(slot->pointer);
		}
		table_clear(&tracked->threads, NULL);
		tracked->threads = active;
	}
}
