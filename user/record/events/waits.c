#include "record/events/waits.h"

#include "base/clock.h"
#include "base/random.h"
#include "image/class_frames.h"
#include "record/events/hidden_waits.h"
#include "record/events/long_waits.h"
#include "record/events/relock_sampler.h"
#include "record/events/sources.h"
#include "unwind/virtual_stack.h"

/* The names of a process's sleeping threads are checked at one in this time, at most. */
#define NAME_CHECK_NS (2 * NS_PER_MS)
#define MAX_LOCK_READINGS 3
#define MAX_REQUEST_READINGS 3
/* A thread that has had no sample for 10 s is forgotten. */
#define MAX_HIDDEN_NS (8 * NS_PER_SECOND)
/* A shorter wait is likely to end soon, and to sample itself. */
#define LONG_WAIT_NS (100 * NS_PER_MS)

struct waits {
	struct event_source source;
	struct long_waits long_waits;
	struct relock_sampler relocks;
	struct hidden_waits hidden;
	struct table queued; /* by thread and wait: its latest sample that is still in the queue */
	uint64_t random;
	bool lists_again; /* a listing is being counted, and this window will have another */
};

struct waiting_thread {
	struct tracked_process *tracked;
	struct thread_state *thread; /* NULL unless it has been sampled */
};

static struct waits *waits_of(struct event_source *source)
{
	return container_of(source, struct waits, source);
}

const char *waits_holder_label(struct event_source *source, uint32_t pid, const char *name)
{
	return holder_book_label(&waits_of(source)->relocks.holders, pid, name);
}

static uint64_t wait_key(uint32_t tid, uint64_t since)
{
	return (since * 0x9e3779b97f4a7c15ULL + tid) << 1 | 1;
}

/* An event's time counts as a sample for each period that it spans. Returns the time after it. */
static uint64_t observe_time(struct waits *waits, const struct waiting_thread *waiter,
			     struct observation *observation, uint64_t *phase)
{
	struct recording *recording = waits->source.recording;
	uint64_t period = recording->period, reached = *phase + observation->duration;
	bool is_wall = recording->options.events.items[observation->event].kind == EVENT_WALL;

	observation->count = reached / period;
	observation->weight = is_wall ? observation->count * period : observation->duration;
	*phase = reached % period;
	if (observation->weight)
		observe(recording, observation, waiter->tracked->pid,
			waiter->thread->last_wait.end);
	return observation->time + observation->duration;
}

static void observe_activities(struct waits *waits, const struct waiting_thread *waiter,
			       struct observation observation, const struct wait_span *span)
{
	uint64_t phase = random_next(&waits->random) % waits->source.recording->period;

	observation.stack.class_frame = 0;
	for (enum activity each = ACTIVITY_SLEEPING; each < ACTIVITY_COUNT; each++) {
		observation.activity = each;
		observation.duration = span->length[each];
		observation.seen = wait_span_seen(span, each);
		struct observation awaited =
			awaited_split(waiter->thread->last_wait.awaited, span, &observation);

		observation.time = observe_time(waits, waiter, &observation, &phase);
		if (awaited.duration)
			observation.time = observe_time(waits, waiter, &awaited, &phase);
	}
}

static struct relocker relocker_of(const struct waiting_thread *waiter)
{
	return (struct relocker){ waiter->tracked->pid, waiter->thread->thread_pointer };
}

static void observe_lock(struct waits *waits, const struct waiting_thread *waiter,
			 struct observation observation, const struct wait_span *span)
{
	uint64_t phase = random_next(&waits->random) % waits->source.recording->period;
	struct observed_time seen = { 0 };

	if (observation.stack.class_frame) {
		observation.duration = wait_span_length(span);
		seen = wait_span_seen(span, ACTIVITY_NONE);
	} else if (span->relock) {
		/* A thread waits to take its lock back at the end of its sleep. */
		observation.stack.class_frame = span->relock;
		observation.duration = span->relock_length;
		observation.time += span->length[ACTIVITY_SLEEPING];
		observation.time -= MIN(span->relock_length, observation.time);
		seen.time = span->relock_seen;
	} else {
		return;
	}
	stack_cut_to_java(&observation.stack, observation.process.frames);
	const holder_shares *shares =
		relock_sampler_holders(&waits->relocks, relocker_of(waiter), span, &observation);
	const uint64_t whole = MAX(observation.duration, 1);

	vec_for_each(share, shares) {
		observation.seen.time = seen.time;
		observation.seen.duration = (__uint128_t)seen.duration * share->length / whole;
		seen.time += observation.seen.duration;
		observation.holder = share->name;
		observation.duration = share->length;
		observation.time = observe_time(waits, waiter, &observation, &phase);
	}
}

/* @span is part of the thread's last wait. */
static void observe_span(struct waits *waits, const struct waiting_thread *waiter,
			 const struct wait_span *span)
{
	const struct events *events = &waits->source.recording->options.events;
	struct observation observation = tracked_observation(waiter->tracked, waiter->thread);

	if (waiter->thread->last_wait.is_idle) {
		virtual_balance_add(&waits->source.recording->virtual_balances,
				    waiter->tracked->pid, -(int64_t)wait_span_length(span));
		return;
	}
	mounted_thread_observe(&waiter->thread->last_wait.mounted, &observation.thread);
	observation.time = span->start;
	observation.stack = waiter->thread->last_wait.stack;
	observation.request = waiter->thread->last_wait.request;
	for (observation.event = 0; observation.event < events->count; observation.event++) {
		enum event_kind kind = events->items[observation.event].kind;

		if (kind == EVENT_LOCK)
			observe_lock(waits, waiter, observation, span);
		else if (kind == EVENT_WALL || kind == EVENT_OFFCPU)
			observe_activities(waits, waiter, observation, span);
	}
}

static struct waiting_thread find_waiter(const struct waits *waits, uint32_t pid, uint32_t tid)
{
	struct tracked_process *tracked = tracker_find(waits->source.recording->tracker, pid);

	return (struct waiting_thread){ tracked,
					tracked ? tracked_find_thread(tracked, tid) : NULL };
}

static bool has_stack_of(const struct waiting_thread *waiter, const struct record_wait *wait)
{
	return waiter->thread && waiter->thread->last_wait.readings &&
	       waiter->thread->last_wait.since == wait->since;
}

/* The part of @wait that is not counted yet, which from now on is. */
static struct wait_span take_span(struct waits *waits, const struct waiting_thread *waiter,
				  const struct record_wait *wait, uint64_t weight)
{
	struct thread_state *thread = waiter->thread;

	thread->counted_until = MAX(thread->counted_until, waits->source.recording->started);
	struct wait_span span = wait_span_of(wait, weight, &thread->counted_until);

	thread->last_sampled = MAX(thread->last_sampled, wait->until);
	relock_sampler_take(&waits->relocks, relocker_of(waiter), wait,
			    image_frames(waiter->tracked->image), &span);
	return span;
}

static void observe_known_wait(struct waits *waits, const struct waiting_thread *waiter,
			       const struct record_wait *wait)
{
	const struct wait_span span = take_span(waits, waiter, wait, 0);

	observe_span(waits, waiter, &span);
}

static void check_name(const struct waits *waits, const struct waiting_thread *waiter,
		       const struct record_thread *listed)
{
	struct thread_state *thread = waiter->thread;
	uint64_t now = listed->wait.until;
	char name[THREAD_NAME_SIZE];

	if (now < thread->name_checked + waiter->tracked->threads.count * NAME_CHECK_NS)
		return;
	thread->name_checked = now;
	/* If the thread has ended since it was listed, a new one may have its JavaThread. */
	if (thread_state_read_new_name(thread, image_jvm(waiter->tracked->image), name) &&
	    capture_is_still_waiting(waits->source.recording->capture, listed))
		thread_state_rename(thread, name);
}

static bool needs_no_walk(const struct waits *waits, const struct waiting_thread *waiter,
			  const struct record_wait *wait)
{
	if (!has_stack_of(waiter, wait) || waiter->thread->last_wait.is_provisional)
		return false;
	/* With locks alone, a wait for a notify or a signal is walked only once that has come. */
	return waiter->thread->last_wait.frames.count ||
	       !relock_sampler_has_seen(&waits->relocks, relocker_of(waiter), wait);
}

bool waits_continue(struct event_source *source, const struct record_thread *listed)
{
	struct waits *waits = waits_of(source);
	const struct waiting_thread waiter = find_waiter(waits, listed->pid, listed->tid);

	if (!needs_no_walk(waits, &waiter, &listed->wait))
		return false;
	check_name(waits, &waiter, listed);
	observe_known_wait(waits, &waiter, &listed->wait);
	return true;
}

/* A thread's waits are in order only now, so this is when each is cut to what is new. */
static bool arrive(struct event_source *source, struct queued_sample *queued)
{
	struct waits *waits = waits_of(source);
	const struct sample *sample = &queued->sample;
	const struct waiting_thread waiter = { queued->tracked,
					       tracked_thread_of(queued->tracked, sample) };

	if (needs_no_walk(waits, &waiter, &sample->detail.wait)) {
		thread_state_follow_name(waiter.thread, image_jvm(waiter.tracked->image), sample);
		observe_known_wait(waits, &waiter, &sample->detail.wait);
		return false;
	}
	queued->span = take_span(waits, &waiter, &sample->detail.wait, sample->weight);
	table_insert(&waits->queued, wait_key(sample->tid, sample->detail.wait.since))->pointer =
		queued;
	return true;
}

static void forget(struct event_source *source, const struct queued_sample *queued)
{
	struct waits *waits = waits_of(source);
	uint64_t key = wait_key(queued->sample.tid, queued->sample.detail.wait.since);

	if (table_get(&waits->queued, key) == queued)
		table_remove(&waits->queued, key);
}

static bool wants_stack(struct event_source *source, struct queued_sample *queued)
{
	struct image *image = queued->tracked->image;
	/* The slot of a GC thread leads to something other than a JavaThread. */
	enum lock_kind kind = queued->sample.jvm.thread ? queued->sample.detail.lock : LOCK_NONE;
	frame_id lock = kind == LOCK_NONE ? 0 : image_class_frame(image, &queued->sample);
	bool is_condition =
		kind == LOCK_PARKED && class_frame_is_condition(image_frames(image), lock);

	queued->lock_kind = is_condition ? LOCK_NONE : kind;
	queued->stack.observed.class_frame = is_condition ? 0 : lock;
	return queued->lock_kind != LOCK_NONE || queued->span.relock ||
	       events_use_all_waits(&source->recording->options.events);
}

static void keep_stack(struct last_wait *wait, const struct observed_stack *stack)
{
	wait->frames.count = 0;
	vec_append(&wait->frames, stack->kernel.items, stack->kernel.count);
	vec_append(&wait->frames, stack->user.items, stack->user.count);
	wait->stack = *stack;
	wait->stack.kernel.items = wait->frames.items;
	wait->stack.user.items = wait->frames.items + stack->kernel.count;
}

/* @last_reading is the class that an earlier sample of the same wait gave, or 0. */
static frame_id class_of_lock(const struct queued_sample *queued, frame_id last_reading)
{
	struct frames *frames = image_frames(queued->tracked->image);
	struct observed_stack stack = queued->stack.observed;

	/* A collector may be moving the object, or the JVM may be gone, at any one reading. */
	if (queued->lock_kind == LOCK_MONITOR)
		return stack.class_frame ?: last_reading ?: class_frame_unknown(frames);
	if (queued->lock_kind != LOCK_PARKED)
		return stack.class_frame;
	stack_cut_to_java(&stack, frames);
	return class_frame_of_lock(frames, stack.class_frame, stack.user.items, stack.user.count);
}

static bool may_improve(const struct last_wait *wait, const struct queued_sample *queued)
{
	struct image *image = queued->tracked->image;
	const struct jvm *jvm = image_jvm(image);
	frame_id lock = wait->stack.class_frame;

	return wait->end == WALK_FILE_NOT_LOADED || wait->end == WALK_CODE_UNLOADED ||
	       queued->sample.request.state == REQUEST_HIDDEN ||
	       (wait->request.is_unknown && wait->readings < MAX_REQUEST_READINGS) ||
	       (lock && wait->readings < MAX_LOCK_READINGS &&
		lock == class_frame_unknown(image_frames(image))) ||
	       (jvm && !queued->sample.jvm.thread && !jvm->learnt);
}

static bool is_scheduler(const struct queued_sample *queued, struct thread_state *thread)
{
	const struct jvm *jvm = image_jvm(queued->tracked->image);

	if (thread->role == THREAD_ROLE_UNKNOWN && jvm && thread->java_thread)
		thread->role = scheduler_role_of(jvm, thread->java_thread, thread->name);
	return thread->role == THREAD_ROLE_SCHEDULER;
}

/* A carrier's wait is that of its virtual thread, and with none it is nobody's. */
static void note_virtual_thread(const struct queued_sample *queued, struct thread_state *thread)
{
	const struct frames *frames = image_frames(queued->tracked->image);
	const struct sample *sample = &queued->sample;
	struct last_wait *wait = &thread->last_wait;

	mounted_thread_set(&wait->mounted, sample);
	if (!wait->mounted.id) {
		wait->is_idle = !sample->jvm.continuation_entry && is_scheduler(queued, thread);
		return;
	}
	stack_cut_carrier(&wait->stack, frames);
	wait->is_idle = stack_is_of_poller(&wait->stack, frames);
}

/* A collection hides the request of a thread that sleeps on. The next listing can count its time.
 */
static bool put_off(const struct waits *waits, struct thread_state *thread,
		    const struct wait_span *span)
{
	if (!waits->lists_again || !thread->last_wait.request.is_unknown ||
	    !thread->last_wait.is_provisional || !span->goes_on || span->relock ||
	    thread->counted_until != span->start + wait_span_length(span))
		return false;
	thread->counted_until = span->start;
	return true;
}

static void count(struct event_source *source, const struct queued_sample *queued,
		  struct thread_state *thread)
{
	struct last_wait *wait = &thread->last_wait, later = { 0 };
	uint64_t since = queued->sample.detail.wait.since;

	/* A sample that waited for a file must not displace a later wait, which may go on. */
	if (wait->since > since) {
		later = *wait;
		*wait = (struct last_wait){ 0 };
	}
	bool is_again = wait->since == since;
	frame_id lock = class_of_lock(queued, is_again ? wait->stack.class_frame : 0);
	const struct observed_request request =
		thread_state_request(thread, &queued->tracked->request_names, &queued->sample);

	keep_stack(wait, &queued->stack.observed);
	wait->stack.class_frame = lock;
	note_virtual_thread(queued, thread);
	if (!is_again || !request.is_unknown)
		wait->request = request;
	wait->since = since;
	wait->awaited = awaited_wait_of(&queued->sample, image_jvm(queued->tracked->image));
	wait->readings = is_again ? wait->readings + 1 : 1;
	wait->end = queued->stack.end;
	wait->is_provisional = may_improve(wait, queued);
	if (!hidden_waits_note(&waits_of(source)->hidden, queued, wait) &&
	    !put_off(waits_of(source), thread, &queued->span))
		observe_span(waits_of(source), &(struct waiting_thread){ queued->tracked, thread },
			     &queued->span);
	if (later.since) {
		last_wait_clear(wait);
		*wait = later;
	}
}

/* BPF sends no stack with the end of a wait that has been listed. */
static void end_wait(struct waits *waits, const struct record_wait_end *record)
{
	struct tally *tally = &waits->source.recording->tally;
	const struct waiting_thread waiter =
		find_waiter(waits, record->header.pid, record->header.tid);
	struct queued_sample *queued =
		table_get(&waits->queued, wait_key(record->header.tid, record->wait.since));

	if (waiter.thread && queued && queued->tracked == waiter.tracked) {
		const struct wait_span tail = take_span(waits, &waiter, &record->wait, 0);

		wait_span_extend(&queued->span, &tail);
		tally->counted_records++;
	} else if (has_stack_of(&waiter, &record->wait)) {
		observe_known_wait(waits, &waiter, &record->wait);
		tally->counted_records++;
	} else {
		tally->lost_records++;
	}
}

static void take_record(struct event_source *source, const struct record_header *record)
{
	if (record->type == RECORD_WAIT_END)
		end_wait(waits_of(source), (const struct record_wait_end *)record);
}

static bool samples_relocks(const struct event_source *source)
{
	return events_have(&source->recording->options.events, EVENT_LOCK);
}

static void observe_hidden(void *context, struct hidden_wait *hidden)
{
	struct thread_state *thread = tracked_find_thread(hidden->tracked, hidden->tid);

	if (!thread)
		return;
	const struct last_wait last = thread->last_wait;

	thread->last_wait = hidden->wait;
	observe_span(context, &(struct waiting_thread){ hidden->tracked, thread }, &hidden->span);
	thread->last_wait = last;
}

static void before_sampling(struct event_source *source)
{
	waits_of(source)->hidden =
		(struct hidden_waits){ .release = observe_hidden, .context = waits_of(source) };
	waits_of(source)->random = table_seed;
	relock_sampler_start(&waits_of(source)->relocks, source->recording->started);
}

static uint64_t update(struct event_source *source)
{
	struct waits *waits = waits_of(source);

	if (monotonic_ns() >= waits->long_waits.next) {
		waits->lists_again = true;
		long_waits_count(&waits->long_waits, source, LONG_WAIT_NS);
		waits->lists_again = false;
	}
	hidden_waits_expire(&waits->hidden, monotonic_ns() - MIN(monotonic_ns(), MAX_HIDDEN_NS));
	if (!samples_relocks(source))
		return UINT64_MAX;
	if (monotonic_ns() >= waits->relocks.next)
		relock_sampler_look(&waits->relocks, source->recording);
	return waits->relocks.next;
}

static void before_window_ends(struct event_source *source, bool is_last)
{
	struct waits *waits = waits_of(source);

	if (is_last && samples_relocks(source))
		relock_sampler_look(&waits->relocks, source->recording);
	long_waits_count(&waits->long_waits, source, source->recording->period);
}

static void complete_window(struct event_source *source, uint64_t end __attribute__((unused)))
{
	hidden_waits_expire(&waits_of(source)->hidden, UINT64_MAX);
	holder_book_clear(&waits_of(source)->relocks.holders);
}

static void clear(struct event_source *source)
{
	struct waits *waits = waits_of(source);

	long_waits_clear(&waits->long_waits);
	hidden_waits_clear(&waits->hidden);
	relock_sampler_clear(&waits->relocks);
	table_clear(&waits->queued, NULL);
}

const struct event_source_type waits_source = {
	.kinds = EVENT_BIT(EVENT_WALL) | EVENT_BIT(EVENT_OFFCPU) | EVENT_BIT(EVENT_LOCK),
	.size = sizeof(struct waits),
	.clear = clear,
	.arrive = arrive,
	.wants_stack = wants_stack,
	.count = count,
	.forget = forget,
	.take_record = take_record,
	.before_sampling = before_sampling,
	.update = update,
	.before_window_ends = before_window_ends,
	.complete_window = complete_window,
};
