#include "record/events/long_waits.h"

#include "base/clock.h"
#include "base/log.h"
#include "hotspot/locks.h"
#include "hotspot/thread_name.h"
#include "record/drain.h"
#include "record/events/waits.h"

#define MIN_INTERVAL_NS (250 * NS_PER_MS)
#define MAX_INTERVAL_NS (5 * NS_PER_SECOND)
/* Listing takes at most about one part in so many of a core. */
#define COST_RATIO 200
/* Counting a listed thread costs about as much again, so each one lengthens the pause. */
#define PAUSE_PER_THREAD_NS NS_PER_MS
/* Each sleeping thread is in every bucket of the timeline. */
#define MAX_SLEEPING_ENTRIES (128 * KIB)
#define THREADS_PER_DRAIN 256

void long_waits_clear(struct long_waits *waits)
{
	thread_list_free(&waits->list);
	thread_copy_clear(&waits->copy);
	chunks_clear(&waits->chunks);
}

static void list_threads(struct long_waits *waits, struct capture *capture, uint64_t least_wait_ns)
{
	uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int rc = capture_list_threads(capture, least_wait_ns, !waits->rereads, &waits->list);
	uint64_t pause = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - before) * COST_RATIO;

	pause = MAX(pause, waits->list.threads.count * PAUSE_PER_THREAD_NS);
	if (rc < 0 && !waits->has_failed)
		log_warning("cannot list threads (%s): waits are counted only when they end",
			    strerror(-rc));
	waits->has_failed |= rc < 0;
	waits->next = monotonic_ns() + MIN(MAX(pause, MIN_INTERVAL_NS), MAX_INTERVAL_NS);
}

static void read_thread(struct long_waits *waits, struct recording *recording,
			const struct record_thread *thread)
{
	struct sample owner = { .pid = thread->pid, .process_start = thread->process_start };

	memcpy(owner.comm, thread->comm, sizeof(owner.comm));
	struct tracked_process *tracked = tracker_for_sample(recording->tracker, &owner);

	if (!tracker_prepare(recording->tracker, tracked))
		return;
	const struct jvm *jvm = image_jvm(tracked->image);
	struct sample *sample = thread_copy_take(&waits->copy, thread,
						 process_memory(image_process(tracked->image)),
						 jvm ? &jvm->offsets : NULL);

	if (jvm && sample->jvm.thread && events_have(&recording->options.events, EVENT_LOCK))
		locks_read(jvm, sample->jvm.thread, &sample->detail);
	if (jvm) {
		thread_name_read(jvm, sample->jvm.thread, &sample->name);
		chunks_read(&waits->chunks, jvm, sample);
	}
	tracker_find_requests(recording->tracker, tracked, true);
	image_read_request(tracked->image, sample);
	sample->flags |= RECORD_LISTED;
	/* Its wait may end with the pause, and BPF would send no sample of one that is known. */
	if (sample->request.state == REQUEST_HIDDEN)
		capture_ask_for_sample(recording->capture, sample->thread_pointer);
	/* One that has run since has sampled the whole wait itself. */
	if (!capture_is_still_waiting(recording->capture, thread))
		return;
	recording->tally.listed_records++;
	walk_queue_add(recording->queue, sample, SAMPLE_COPIED);
}

/* Returns whether it had to leave out a thread, whose kernel stack the listing lacked. */
static bool count_listing(struct long_waits *waits, struct event_source *source,
			  uint64_t least_wait_ns)
{
	struct recording *recording = source->recording;
	bool has_every_stack = waits->rereads;

	list_threads(waits, recording->capture, least_wait_ns);
	waits->rereads = false;
	size_t count = waits->list.threads.count;
	uint64_t elapsed = monotonic_ns() - recording->window_start;

	if (events_use_all_waits(&recording->options.events))
		profile_widen_buckets(aggregate_profile(recording->aggregate),
				      elapsed / MAX_SLEEPING_ENTRIES * count);
	for (size_t i = 0; i < count; i++) {
		const struct record_thread *thread = waits->list.threads.items[i];

		/* The first drain brings each thread's earlier waits. The others keep the rings
		 * free. */
		if (i % THREADS_PER_DRAIN == 0)
			drain(recording);
		if (waits_continue(source, thread))
			continue;
		waits->rereads |= thread->is_known;
		if (!thread->is_known || has_every_stack)
			read_thread(waits, recording, thread);
	}
	walk_queue_run(recording->queue);
	return waits->rereads && !has_every_stack;
}

void long_waits_count(struct long_waits *waits, struct event_source *source, uint64_t least_wait_ns)
{
	if (count_listing(waits, source, least_wait_ns))
		count_listing(waits, source, least_wait_ns);
}
