/*
 * The waits of virtual threads that have no carrier, of which the kernel knows nothing. This looks
 * at each JVM at random times. A thread that a look finds waiting is owed the time since the last
 * one, for itself and for those that it stands for. A mounted thread is left to its carrier.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "hotspot/objects.h"
#include "hotspot/scheduler.h"
#include "image/class_frames.h"
#include "record/events/look_pace.h"
#include "record/events/sources.h"
#include "record/events/waits.h"
#include "unwind/virtual_stack.h"

/* Looking takes at most about one part in so many of a core. */
#define COST_RATIO 25
/* A JVM whose look takes more CPU time than this pays for it alone. */
#define SLOW_LOOK_NS (250 * NS_PER_MS)
#define THREADS_PER_LOOK 64
/* That count takes a read for each platform thread. */
#define LOOKS_PER_CARRIER_COUNT 4
/* The heap is untrusted, and no sum of weights may overflow. */
#define MAX_THREADS 1e8
#define MAX_OWED 1e17
/* How often a JVM is asked whether it has made its first virtual thread. */
#define CHECK_NS (100 * NS_PER_MS)
/* How far back the first look counts at a JVM that was not there from the start. */
#define MAX_FIRST_LOOK_NS NS_PER_SECOND
/* Each thread that has labels of its own can be in every bucket of the timeline. */
#define MAX_TIMELINE_ENTRIES (128 * KIB)
#define CLASS_NAME_SIZE 1024

struct unmounted {
	struct event_source source;
	struct look_pace pace;
	uint64_t next; /* 0 before the first look */
	bool has_threads; /* some JVM had at the last look */
	bool samples_locks, samples_all;
	struct walk walk;
	size_t named_threads; /* about so many were, at the last look */
	uint64_t untracked, most_untracked;
	double greatest_weight;
};

/* At one JVM. */
struct look {
	struct unmounted *unmounted;
	struct tracked_process *tracked;
	struct frames *frames;
	uint64_t since, length; /* the time that it stands for */
	double mounted, without_carrier; /* threads that it has found so */
	struct relock_search *locks; /* NULL unless they are sampled */
};

static struct unmounted *unmounted_of(struct event_source *source)
{
	return container_of(source, struct unmounted, source);
}

static struct observation observation_of_look(const struct look *look, double threads)
{
	struct observation observation = tracked_observation(look->tracked, NULL);

	observation.time = look->since;
	observation.duration = look->length;
	observation.seen.time = look->since + look->length;
	observation.weight = (uint64_t)MIN((double)look->length * threads, MAX_OWED);
	return observation;
}

/* Counts @observation for each event of this @kind. Its weight is the time that is owed. */
static void observe_as(const struct look *look, struct observation observation,
		       enum event_kind kind, enum walk_end end)
{
	struct recording *recording = look->unmounted->source.recording;
	const struct events *events = &recording->options.events;
	uint64_t phase = random_next(&look->unmounted->pace.random) % recording->period;

	observation.count = (observation.weight + phase) / recording->period;
	if (kind == EVENT_WALL)
		observation.weight = observation.count * recording->period;
	/* Threads that were not found may have waited for no lock, so they only leave a mark. */
	if (kind == EVENT_LOCK && !observation.stack.class_frame)
		observation.weight = 1;
	for (observation.event = 0; observation.event < events->count; observation.event++) {
		if (events->items[observation.event].kind != kind || !observation.weight)
			continue;
		observe(recording, &observation, look->tracked->pid, end);
		if (kind == EVENT_WALL)
			virtual_balance_add(&recording->virtual_balances, look->tracked->pid,
					    (int64_t)observation.weight);
	}
}

/* Sets @lock to the one that @thread is signalled to take back, and returns its class; or 0. */
static frame_id lock_of_signalled(const struct look *look, const struct virtual_thread *thread,
				  struct awaited_lock *lock)
{
	struct jvm_reader *reader = JVM_READER(image_jvm(look->tracked->image));
	char name[CLASS_NAME_SIZE];

	lock->synchronizer = relock_search_signalled(look->locks, thread->object, thread->blocker);
	if (!lock->synchronizer)
		return 0;
	uint64_t klass = objects_class(reader, lock->synchronizer);

	return objects_class_name(reader, klass, name, sizeof(name))
		       ? class_frame_named(look->frames, name)
		       : class_frame_unknown(look->frames);
}

/* The class of the @lock that @thread waits for, or 0. @stack starts at a Java frame. */
static frame_id lock_of(const struct look *look, const struct virtual_thread *thread,
			const struct observed_stack *stack, struct awaited_lock *lock)
{
	enum lock_kind kind = thread->sample.detail.lock;

	if (kind == LOCK_NONE)
		return 0;
	frame_id klass = image_class_frame(look->tracked->image, &thread->sample);

	/* As for a platform thread, taking a lock back counts only until the thread is woken. */
	if (kind == LOCK_MONITOR) {
		*lock = (struct awaited_lock){ .monitor = thread->monitor, .waiter = thread->id };
		if (thread->state != VIRTUAL_BLOCKED &&
		    stack_is_in_object_wait(stack, look->frames))
			return 0;
		return klass ?: class_frame_unknown(look->frames);
	}
	*lock = (struct awaited_lock){ .synchronizer = thread->blocker, .waiter = thread->object };
	if (class_frame_is_condition(look->frames, klass))
		return thread->state == VIRTUAL_RUNNABLE ? 0
							 : lock_of_signalled(look, thread, lock);
	return class_frame_of_lock(look->frames, klass, stack->user.items, stack->user.count);
}

static void observe_lock_wait(const struct look *look, const struct virtual_thread *thread,
			      struct observation observation, enum walk_end end)
{
	struct recording *recording = look->unmounted->source.recording;
	struct awaited_lock lock;

	stack_cut_to_java(&observation.stack, look->frames);
	observation.stack.class_frame = lock_of(look, thread, &observation.stack, &lock);
	if (!observation.stack.class_frame)
		return;
	observation.holder =
		waits_holder_label(recording->source_of[SOURCE_WAIT], look->tracked->pid,
				   relock_search_holder(look->locks, lock));
	followed_note_seen(&look->tracked->followed, thread, true);
	observe_as(look, observation, EVENT_LOCK, end);
}

/* ACTIVITY_NONE for a thread whose time is not ours to count. */
static enum activity activity_of(enum virtual_state state)
{
	switch (state) {
	case VIRTUAL_NEW:
	case VIRTUAL_RUNNABLE:
	case VIRTUAL_YIELDED:
		return ACTIVITY_RUNNABLE;
	case VIRTUAL_PARKED:
	case VIRTUAL_PARKED_TIMED:
	case VIRTUAL_BLOCKED:
	case VIRTUAL_WAITING:
	case VIRTUAL_WAITING_TIMED:
		return ACTIVITY_SLEEPING;
	default:
		return ACTIVITY_NONE;
	}
}

static const struct walk *walk_thread(const struct look *look, const struct virtual_thread *thread)
{
	struct walk *walk = &look->unmounted->walk;

	walk->frames.count = 0;
	if (thread->state == VIRTUAL_NEW) {
		vec_push(&walk->frames, frames_intern_named(look->frames, NOT_YET_RUN_FRAME));
		walk->end = WALK_COMPLETE;
		return walk;
	}
	look->unmounted->source.recording->tally.stats.walks++;
	if (!image_walk(look->tracked->image, NULL, &thread->sample, walk) || !walk->frames.count) {
		walk->frames.count = 0;
		vec_push(&walk->frames,
			 walk_end_frame(look->frames, walk->end = WALK_FROZEN_FRAMES));
	}
	return walk;
}

static void on_thread(void *context, const struct virtual_thread *thread)
{
	struct look *look = context;
	struct unmounted *unmounted = look->unmounted;
	enum activity activity = activity_of(thread->state);

	followed_note_seen(&look->tracked->followed, thread, false);
	unmounted->greatest_weight =
		MAX(unmounted->greatest_weight, MIN(thread->weight, MAX_THREADS));
	look->mounted += virtual_state_is_mounted(thread->state) ? thread->weight : 0;
	look->without_carrier += activity != ACTIVITY_NONE ? thread->weight : 0;
	if (activity == ACTIVITY_NONE ||
	    (!unmounted->samples_all && thread->sample.detail.lock == LOCK_NONE))
		return;
	const struct walk *walk = walk_thread(look, thread);
	struct observation observation =
		observation_of_look(look, MIN(thread->weight, MAX_THREADS));
	bool is_named = thread->weight <= MAX_NAMED_WEIGHT && thread->id > 0;

	observation.thread.virtual_id = is_named ? thread->id : MANY_VIRTUAL_THREADS;
	observation.thread.name = thread->name;
	observation.request = request_of(&look->tracked->request_names, &thread->sample.request);
	observation.seen.time = thread->seen;
	observation.stack.user = (struct frame_span){ walk->frames.items, walk->frames.count };
	observation.stack.is_complete = walk->end == WALK_COMPLETE;
	if (stack_is_of_poller(&observation.stack, look->frames))
		return;
	stack_cut_yield(&observation.stack, look->frames);
	unmounted->named_threads += is_named ? (size_t)thread->weight : 0;
	if (unmounted->samples_locks)
		observe_lock_wait(look, thread, observation, walk->end);
	observation.activity = activity;
	observe_as(look, observation, EVENT_WALL, walk->end);
	observe_as(look, observation, EVENT_OFFCPU, walk->end);
}

/* To two digits, since each number is a frame of its own. */
static frame_id frame_of_count(struct frames *frames, uint64_t count, bool may_be_more)
{
	uint64_t unit = 1;

	while (count / unit >= 100)
		unit *= 10;
	cleanup(freep) char *name =
		xasprintf("[%s%" PRIu64 " thread%s%s]", unit > 1 ? "about " : "",
			  (count + unit / 2) / unit * unit, count == 1 ? "" : "s",
			  may_be_more ? " or more" : "");

	return frames_intern_named(frames, name);
}

static void observe_missing(const struct look *look, struct virtual_missing missing)
{
	double threads =
		MIN(MAX(missing.untracked + missing.unreadable, missing.is_uncounted), MAX_THREADS);

	if (threads < 1)
		return;
	struct observation observation = observation_of_look(look, threads);
	const frame_id stack[] = {
		frame_of_count(look->frames, (uint64_t)threads, missing.is_uncounted),
		walk_end_frame(look->frames, WALK_THREADS_NOT_FOUND),
	};

	look->unmounted->untracked += (uint64_t)MIN(missing.untracked, threads);
	observation.thread.virtual_id = MANY_VIRTUAL_THREADS;
	observation.stack.user = (struct frame_span){ stack, ARRAY_SIZE(stack) };
	observe_as(look, observation, EVENT_WALL, WALK_THREADS_NOT_FOUND);
	observe_as(look, observation, EVENT_OFFCPU, WALK_THREADS_NOT_FOUND);
	observe_as(look, observation, EVENT_LOCK, WALK_THREADS_NOT_FOUND);
}

static double count_mounted(const struct look *look)
{
	return (double)scheduler_mounted_count(image_jvm(look->tracked->image));
}

/* The containers count their threads, and the carriers tell how many of those are mounted. */
static void check_total(const struct look *look, struct virtual_missing missing)
{
	double lack = missing.listed - look->mounted - look->without_carrier - missing.unreadable;

	if (random_next(&look->unmounted->pace.random) % LOOKS_PER_CARRIER_COUNT == 0)
		lack -= LOOKS_PER_CARRIER_COUNT * (count_mounted(look) - look->mounted);
	virtual_balance_check(&look->unmounted->source.recording->virtual_balances,
			      look->tracked->pid,
			      MAX(MIN(lack, MAX_THREADS), -MAX_THREADS) * (double)look->length);
}

static uint64_t counted_until(const struct unmounted *unmounted,
			      const struct tracked_process *tracked, uint64_t now)
{
	uint64_t earliest = unmounted->next ? now - MIN(now, MAX_FIRST_LOOK_NS) : 0;

	if (tracked->has_virtual_threads)
		return tracked->last_look;
	/* Its first one was made at some time since the last check. */
	if (tracked->last_look)
		return tracked->last_look + (now - tracked->last_look) / 2;
	return MAX(MAX(unmounted->source.recording->window_start, MIN(tracked->start, now)),
		   earliest);
}

static void look_at(struct unmounted *unmounted, struct tracked_process *tracked, bool may_put_off)
{
	struct recording *recording = unmounted->source.recording;
	uint64_t now = monotonic_ns();

	if (may_put_off && !tracked->has_virtual_threads && now - tracked->last_look < CHECK_NS)
		return;
	struct virtual_threads *threads = image_virtual_threads(tracked->image);

	if (!threads || !tracker_is_in_scope(recording->tracker, tracked)) {
		tracked->has_virtual_threads = false;
		tracked->last_look = now;
		return;
	}
	unmounted->has_threads = true;
	if (may_put_off && !virtual_threads_are_readable(threads))
		return;
	struct look look = { unmounted, tracked, image_frames(tracked->image),
			     .since = counted_until(unmounted, tracked, now) };

	look.length = now - look.since;
	tracked->has_virtual_threads = true;
	tracked->last_look = now;
	if (memory_budget_is_spent(recording_memory_to_end_window(recording))) {
		observe_missing(&look, (struct virtual_missing){ .is_uncounted = true });
		return;
	}
	image_begin_drain(tracked->image);
	tracker_find_requests(recording->tracker, tracked, false);
	look.locks = unmounted->samples_locks ? image_search_relocks(tracked->image) : NULL;
	struct virtual_missing missing =
		followed_look(&tracked->followed, threads, THREADS_PER_LOOK, on_thread, &look);

	relock_search_free(look.locks);
	/* A process loses its memory a little before we hear of its end. */
	if (missing.is_uncounted && !virtual_threads_exist(image_jvm(tracked->image)))
		return;
	/* An untracked thread that is mounted is seen through its carrier. */
	if (missing.untracked > 0)
		missing.untracked -=
			MIN(MAX(count_mounted(&look) - look.mounted, 0), missing.untracked);
	else if (!missing.is_uncounted && events_have(&recording->options.events, EVENT_WALL))
		check_total(&look, missing);
	observe_missing(&look, missing);
}

/* Returns the CPU time that the JVM pays for alone, by being left out of the next looks. */
static uint64_t look_within_share(struct unmounted *unmounted, struct tracked_process *tracked,
				  bool may_put_off)
{
	if (!tracked->has_virtual_threads) {
		look_at(unmounted, tracked, may_put_off);
		return 0;
	}
	if (may_put_off && monotonic_ns() < tracked->rests_until) {
		unmounted->has_threads = true;
		return 0;
	}
	uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	look_at(unmounted, tracked, may_put_off);
	uint64_t used = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;

	if (used <= SLOW_LOOK_NS)
		return 0;
	tracked->rests_until = monotonic_ns() + used * COST_RATIO;
	return used;
}

static void look_at_all(struct unmounted *unmounted, bool may_put_off)
{
	struct recording *recording = unmounted->source.recording;
	uint64_t now = monotonic_ns(), used = clock_ns(CLOCK_THREAD_CPUTIME_ID), paid = 0;

	unmounted->has_threads = false;
	unmounted->named_threads = unmounted->untracked = 0;
	tracker_for_each(tracked, recording->tracker) {
		const struct jvm *jvm = image_jvm(tracked->image);

		if (jvm && jvm->learnt && !tracked->exited &&
		    tracker_describe(recording->tracker, tracked))
			paid += look_within_share(unmounted, tracked, may_put_off);
	}
	unmounted->most_untracked = MAX(unmounted->most_untracked, unmounted->untracked);
	profile_widen_buckets(aggregate_profile(recording->aggregate),
			      (now - recording->window_start) / MAX_TIMELINE_ENTRIES *
				      unmounted->named_threads);
	used = clock_ns(CLOCK_THREAD_CPUTIME_ID) - used - paid;
	unmounted->next =
		now + look_pace_pause(&unmounted->pace, recording->period << recording->halvings,
				      used * COST_RATIO << recording->halvings);
}

static void before_sampling(struct event_source *source)
{
	struct unmounted *unmounted = unmounted_of(source);
	const struct events *events = &source->recording->options.events;

	unmounted->pace.random = table_seed + source->recording->started;
	unmounted->samples_locks = events_have(events, EVENT_LOCK);
	unmounted->samples_all = events_use_all_waits(events);
}

static uint64_t update(struct event_source *source)
{
	struct unmounted *unmounted = unmounted_of(source);

	if (monotonic_ns() >= unmounted->next)
		look_at_all(unmounted, true);
	/* Where there is no virtual thread, nothing wakes up for our sake. */
	return unmounted->has_threads ? unmounted->next : UINT64_MAX;
}

static void before_window_ends(struct event_source *source, bool is_last __attribute__((unused)))
{
	look_at_all(unmounted_of(source), false);
}

static void add_stats(struct event_source *source, struct recorder_stats *stats)
{
	stats->missing_virtual_threads = unmounted_of(source)->most_untracked;
	stats->virtual_weight = (uint64_t)unmounted_of(source)->greatest_weight;
}

static void clear(struct event_source *source)
{
	vec_free(&unmounted_of(source)->walk.frames);
}

const struct event_source_type unmounted_source = {
	.kinds = EVENT_BIT(EVENT_WALL) | EVENT_BIT(EVENT_OFFCPU) | EVENT_BIT(EVENT_LOCK),
	.size = sizeof(struct unmounted),
	.clear = clear,
	.before_sampling = before_sampling,
	.update = update,
	.before_window_ends = before_window_ends,
	.add_stats = add_stats,
};
