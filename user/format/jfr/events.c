#include "format/jfr/events.h"

#include "base/clock.h"
#include "base/text.h"
#include "format/jfr/constants.h"
#include "format/jfr/dialect.h"
#include "format/jfr/figures.h"
#include "format/jfr/times.h"
#include "profile/history.h"

/* Real files need far fewer. Past it, a wait counts at its middle, which bounds the work. */
#define MAX_SPREAD_STEPS (64 * MIB)
#define MAX_EVENT_KINDS 64
/* The thread that creates a JVM has the Java id 1, or in later JDKs 3. */
#define LAST_ID_OF_CREATOR 3

/* In the order in which a profile lists them: a report shows the first. */
enum counted {
	COUNTED_CPU,
	COUNTED_CPU_TIME,
	COUNTED_WALL,
	COUNTED_ALLOC,
	COUNTED_LOCK,
	COUNTED_NATIVE,
	COUNTED_PARK,
	COUNTED_KINDS,
	COUNTED_BY_NAME = COUNTED_KINDS, /* each jprof.Sample names its event */
};

/* The JDK samples a few threads in each period, so its samples stand for no known time. */
static const struct profile_event counted_events[COUNTED_KINDS] = {
	[COUNTED_CPU] = { "cpu", "count", .period = 1 },
	[COUNTED_CPU_TIME] = { "cpu-time", "nanoseconds" },
	[COUNTED_WALL] = { "wall", "count", .period = 1 },
	[COUNTED_ALLOC] = { "alloc", "bytes", .shows_weight = true },
	[COUNTED_LOCK] = { "lock", "nanoseconds", .shows_weight = true },
	[COUNTED_NATIVE] = { "native", "count", .period = 1 },
	[COUNTED_PARK] = { "park", "nanoseconds", .shows_weight = true },
};

enum role {
	ROLE_NONE,
	ROLE_EXECUTION,
	ROLE_PARK,
	ROLE_TLAB,
	ROLE_ALLOCATION_SAMPLE,
	ROLE_OTHER_SAMPLE,
	/* These have no stack. */
	ROLE_SETTING,
	ROLE_THREAD_START,
	ROLE_ABOUT_RECORDING,
	ROLE_PAUSE,
	ROLE_HEAP,
	ROLE_DROPPED_EVENTS,
};

static const struct known_type {
	const char *name;
	enum role role;
	enum counted counted;
	enum jfr_name weight; /* JFR_UNUSED: it weighs 1 */
} known_types[] = {
	{ "jdk.ExecutionSample", ROLE_EXECUTION, COUNTED_CPU, JFR_UNUSED },
	{ "jdk.CPUTimeSample", ROLE_OTHER_SAMPLE, COUNTED_CPU_TIME, JFR_SAMPLING_PERIOD },
	{ "jdk.NativeMethodSample", ROLE_OTHER_SAMPLE, COUNTED_NATIVE, JFR_UNUSED },
	{ "profiler.WallClockSample", ROLE_OTHER_SAMPLE, COUNTED_WALL, JFR_SAMPLES },
	{ "jdk.ObjectAllocationInNewTLAB", ROLE_TLAB, COUNTED_ALLOC, JFR_TLAB_SIZE },
	{ "jdk.ObjectAllocationOutsideTLAB", ROLE_TLAB, COUNTED_ALLOC, JFR_ALLOCATION_SIZE },
	{ "jdk.ObjectAllocationSample", ROLE_ALLOCATION_SAMPLE, COUNTED_ALLOC, JFR_WEIGHT },
	{ "jdk.JavaMonitorEnter", ROLE_OTHER_SAMPLE, COUNTED_LOCK, JFR_DURATION },
	{ "jdk.ThreadPark", ROLE_PARK, COUNTED_PARK, JFR_DURATION },
	{ "jprof.Sample", ROLE_OTHER_SAMPLE, COUNTED_BY_NAME, JFR_WEIGHT },
	{ "jdk.ActiveSetting", .role = ROLE_SETTING },
	{ "jdk.ThreadStart", .role = ROLE_THREAD_START },
	{ "jdk.JVMInformation", .role = ROLE_ABOUT_RECORDING },
	{ "jdk.CPUTimeSamplesLost", .role = ROLE_ABOUT_RECORDING },
	{ "jprof.Recording", .role = ROLE_ABOUT_RECORDING },
	{ "jdk.GCPhasePause", .role = ROLE_PAUSE },
	{ "jdk.GCHeapSummary", .role = ROLE_HEAP },
	{ "jdk.DataLoss", .role = ROLE_DROPPED_EVENTS },
	{ NULL },
};

struct importer {
	struct jfr_recording *recording;
	struct jfr_chunk *chunk;
	struct jfr_constants constants;
	struct table known; /* from a type's address to its row of known_types */
	/* async-profiler or jprof: a state tells its CPU samples from its wall-clock ones. */
	bool is_from_profiler;
	/* Then the JDK's allocation samples stand for the same bytes again. */
	bool has_tlab_events;
	struct table first_samples; /* by thread: its earliest ticks plus 1 */
	bool occurs[COUNTED_BY_NAME + 1];
	event_id event_of[COUNTED_KINDS];
	struct table named_events; /* by the key of the name: one more than the id */
};

/* One event, as far as it has been read. */
struct occurrence {
	const struct known_type *type;
	struct jfr_fields fields;
	enum counted counted;
	enum jfr_state state;
	frame_id class_frame;
};

static bool next_known(struct importer *importer, struct jfr_cursor *cursor, struct occurrence *out)
{
	while (jfr_next_event(importer->chunk, cursor)) {
		struct table_slot *slot = table_insert(&importer->known, (uintptr_t)cursor->type);

		if (!slot->value) {
			size_t i = 0;

			while (known_types[i].name &&
			       strcmp(known_types[i].name, cursor->type->name) != 0)
				i++;
			slot->value = i + 1;
		}
		out->type = &known_types[slot->value - 1];
		if (out->type->role != ROLE_NONE) {
			jfr_read_fields(importer->chunk, cursor, &out->fields);
			return true;
		}
	}
	return false;
}

/* A thread also parks for futures and for work, which is no wait for a lock. */
static bool is_lock(const struct frames *frames, frame_id class_frame)
{
	static const char *const prefixes[] = {
		"java.util.concurrent.locks.ReentrantLock$",
		"java.util.concurrent.locks.ReentrantReadWriteLock$",
		"java.util.concurrent.locks.StampedLock",
		"java.util.concurrent.Semaphore$",
	};

	for (size_t i = 0; class_frame && i < ARRAY_SIZE(prefixes); i++) {
		if (text_starts_with(frames_string(frames, frames_get(frames, class_frame).name),
				     prefixes[i]))
			return true;
	}
	return false;
}

static void classify(struct importer *importer, struct occurrence *event)
{
	const struct frames *frames = profile_frames(importer->recording->profile);
	char state[JFR_TEXT_SIZE];

	event->counted = event->type->counted;
	event->state = JFR_STATE_OF_CPU;
	event->class_frame =
		event->fields.of[JFR_CLASS].field
			? jfr_class_frame(&importer->constants, event->fields.of[JFR_CLASS])
			: 0;
	/* The profilers record no other park. */
	if (event->type->role == ROLE_PARK &&
	    (importer->is_from_profiler || is_lock(frames, event->class_frame)))
		event->counted = COUNTED_LOCK;
	if (!importer->is_from_profiler || !event->fields.of[JFR_STATE].field)
		return;
	jfr_text(importer->chunk, event->fields.of[JFR_STATE], state);
	while (event->state < JFR_STATE_UNKNOWN &&
	       strcmp(state, jfr_states[event->state].in_file) != 0)
		event->state++;
	if (event->state != JFR_STATE_OF_CPU)
		event->counted = COUNTED_WALL;
}

/* async-profiler writes a counter's or a probe's hits as execution samples too. */
static void note_setting(struct importer *importer, const struct jfr_fields *fields)
{
	static const char *const clocks[] = { "", "cpu-clock", "ctimer", "itimer", "wall" };
	struct frames *frames = profile_frames(importer->recording->profile);
	char text[JFR_TEXT_SIZE];

	if (!importer->is_from_profiler ||
	    strcmp(jfr_text(importer->chunk, fields->of[JFR_NAME], text), "event") != 0)
		return;
	jfr_text(importer->chunk, fields->of[JFR_VALUE], text);
	importer->recording->sampled_event = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		if (strcmp(text, clocks[i]) == 0)
			return;
	}
	importer->recording->sampled_event =
		frames_string(frames, frames_intern_string(frames, text));
}

/* The same in every chunk. 0 for a virtual thread, whose carrier is not recorded. */
static uint64_t thread_key(struct importer *importer, const struct occurrence *event)
{
	const struct jfr_value thread = event->fields.of[JFR_THREAD];

	return jfr_thread_of(&importer->constants, thread).tid ? jfr_number(importer->chunk, thread)
							       : 0;
}

/*
 * The thread that creates the JVM gets its start event only once that has started. One that
 * attaches through JNI has no parent either, but it is new.
 */
static void note_thread_start(struct importer *importer, const struct occurrence *event)
{
	struct jfr_fields thread;

	jfr_follow(importer->chunk, event->fields.of[JFR_THREAD], &thread);
	if (jfr_number(importer->chunk, event->fields.of[JFR_PARENT_THREAD]) ||
	    jfr_number(importer->chunk, thread.of[JFR_JAVA_THREAD_ID]) > LAST_ID_OF_CREATOR)
		table_insert(&importer->recording->followed_threads, thread_key(importer, event));
}

static void note_allocation_sample(struct importer *importer, const struct occurrence *event)
{
	uint64_t ticks = jfr_number(importer->chunk, event->fields.of[JFR_START]) + 1;
	uint64_t *first =
		&table_insert(&importer->first_samples, thread_key(importer, event))->value;

	*first = *first ? MIN(*first, ticks) : ticks;
}

/*
 * An allocation sample weighs all that its thread has allocated since its last one. The first of a
 * thread that is older than the recording can so weigh days of work, all given to one stack.
 */
static bool reaches_back(struct importer *importer, const struct occurrence *event)
{
	uint64_t thread = thread_key(importer, event);
	uint64_t ticks = jfr_number(importer->chunk, event->fields.of[JFR_START]) + 1;
	struct table *followed = &importer->recording->followed_threads;

	if (importer->is_from_profiler || !thread || table_find(followed, thread) ||
	    table_insert(&importer->first_samples, thread)->value != ticks)
		return false;
	table_insert(followed, thread);
	return true;
}

static void forget_threads_after_gap(struct jfr_recording *recording,
				     const struct jfr_header *header)
{
	uint64_t start = header->start_unix_ns, end = recording->last_end_unix_ns;

	if (MAX(start, end) - MIN(start, end) > NS_PER_SECOND)
		table_clear(&recording->followed_threads, NULL);
	recording->last_end_unix_ns = start + header->duration_ns;
}

static void note_recording(struct importer *importer, const struct jfr_fields *fields)
{
	struct jfr_chunk *chunk = importer->chunk;
	struct frames *frames = profile_frames(importer->recording->profile);
	struct profile_info *info = profile_info(importer->recording->profile);
	char text[JFR_TEXT_SIZE];

	if (*jfr_text(chunk, fields->of[JFR_JVM_NAME], text))
		info->jvm = frames_intern_string(frames, text);
	if (*jfr_text(chunk, fields->of[JFR_TARGET], text))
		info->target = frames_intern_string(frames, text);
	info->lost += (uint32_t)jfr_number(chunk, fields->of[JFR_LOST_SAMPLES]);
	info->approximate += (uint32_t)jfr_number(chunk, fields->of[JFR_INFERRED_SAMPLES]);
}

static void survey(struct importer *importer, struct occurrence *event)
{
	struct profile *profile = importer->recording->profile;

	switch (event->type->role) {
	case ROLE_SETTING:
		return note_setting(importer, &event->fields);
	case ROLE_THREAD_START:
		return note_thread_start(importer, event);
	case ROLE_ABOUT_RECORDING:
		return note_recording(importer, &event->fields);
	case ROLE_PAUSE:
		return jfr_add_pause(profile, importer->chunk, &event->fields);
	case ROLE_HEAP:
		return jfr_add_heap(profile, importer->chunk, &event->fields);
	case ROLE_DROPPED_EVENTS:
		importer->recording->has_dropped_events = true;
		return;
	default:
		classify(importer, event);
		importer->occurs[event->counted] = true;
		importer->has_tlab_events |= event->type->role == ROLE_TLAB;
		if (event->type->role == ROLE_ALLOCATION_SAMPLE)
			note_allocation_sample(importer, event);
	}
}

static void declare_events(struct importer *importer)
{
	struct profile *profile = importer->recording->profile;

	for (enum counted counted = 0; counted < COUNTED_KINDS; counted++) {
		struct profile_event event = counted_events[counted];

		if (counted == COUNTED_CPU && importer->is_from_profiler)
			event.name = importer->recording->sampled_event ?: event.name;
		if (importer->occurs[counted])
			importer->event_of[counted] = profile_add_event(profile, &event);
	}
}

static labels_id labels_of(struct importer *importer, const struct occurrence *event)
{
	struct profile *profile = importer->recording->profile;
	struct frames *frames = profile_frames(profile);
	const struct jfr_value key = event->fields.of[JFR_THREAD];
	const struct jfr_thread thread = jfr_thread_of(&importer->constants, key);
	struct label labels[3];
	size_t count = 0;

	if (thread.name)
		labels[count++] =
			(struct label){ frames_intern_string(frames, LABEL_THREAD), thread.name };
	if (thread.tid)
		labels[count++] = (struct label){
			frames_intern_string(frames, thread.is_virtual ? LABEL_VTID : LABEL_TID),
			thread.tid
		};
	if (jfr_states[event->state].label)
		labels[count++] = text_label(frames, LABEL_STATE, jfr_states[event->state].label);
	return profile_intern_labels(profile, labels, count);
}

static __uint128_t weight_of(const struct importer *importer, const struct occurrence *event)
{
	enum jfr_name name = event->type->weight;

	if (name == JFR_UNUSED)
		return 1;

	int64_t value = (int64_t)jfr_number(importer->chunk, event->fields.of[name]);

	if (name == JFR_DURATION || name == JFR_SAMPLING_PERIOD)
		return jfr_ticks_to_ns(importer->chunk, MAX(value, 0));
	return MAX(value, 0);
}

static stack_id with_leaves(struct profile *profile, stack_id stack, const struct occurrence *event)
{
	struct frames *frames = profile_frames(profile);

	if (event->class_frame)
		stack = profile_extend_stack(profile, stack, event->class_frame);
	if (jfr_states[event->state].leaf)
		stack = profile_extend_stack(
			profile, stack, frames_intern_named(frames, jfr_states[event->state].leaf));
	return stack;
}

static event_id named_event(struct importer *importer, const struct jfr_fields *fields)
{
	struct table_slot *slot = table_insert(&importer->named_events,
					       jfr_number(importer->chunk, fields->of[JFR_NAME]));
	char name[JFR_TEXT_SIZE], unit[JFR_TEXT_SIZE];

	if (!slot->value) {
		jfr_text(importer->chunk, fields->of[JFR_NAME], name);
		jfr_text(importer->chunk, fields->of[JFR_UNIT], unit);

		bool is_counted = strcmp(unit, "samples") == 0;
		const struct profile_event event = { name, is_counted ? "count" : unit, is_counted,
						     .shows_weight = !is_counted };

		slot->value = profile_add_event(importer->recording->profile, &event) + 1;
	}
	return slot->value - 1;
}

/* One wall-clock event stands for all the samples of a thread that has not moved. */
static uint64_t samples_of(struct importer *importer, const struct occurrence *event)
{
	const struct jfr_value samples = event->fields.of[JFR_SAMPLES];

	return samples.field ? MAX((int64_t)jfr_number(importer->chunk, samples), 0) : 1;
}

static uint64_t length_of(struct importer *importer, const struct occurrence *event)
{
	return jfr_length(importer->chunk, event->fields.of[JFR_DURATION])
		       ?: jfr_length(importer->chunk, event->fields.of[JFR_TIME_SPAN]);
}

/* A wait is shared out over its time. One that began before the recording counts from its start. */
static void add_to_timeline(struct importer *importer, const struct moment *moment)
{
	struct jfr_recording *recording = importer->recording;
	const struct profile_entry entry = moment_entry(moment);
	int64_t start = MAX(moment->offset_ns, 0);
	uint64_t length = MAX(moment_end(moment) - start, 0);

	recording->spread_steps +=
		MIN(length / profile_bucket_ns(recording->profile), PROFILE_MAX_BUCKETS);
	if (recording->spread_steps > MAX_SPREAD_STEPS)
		profile_add_over(recording->profile, &entry, start + (int64_t)length / 2, 0);
	else
		profile_add_over(recording->profile, &entry, start, length);
}

static int count(struct importer *importer, struct occurrence *event, struct error *err)
{
	struct profile *profile = importer->recording->profile;

	classify(importer, event);

	event_id id = event->counted == COUNTED_BY_NAME ? named_event(importer, &event->fields)
							: importer->event_of[event->counted];
	__uint128_t weight = weight_of(importer, event), samples = samples_of(importer, event);
	const struct profile_sums sums = profile_sums(profile, id);

	if (id >= MAX_EVENT_KINDS)
		return error_set(err, -EFBIG, "it has over 64 kinds of event: split it by chunk");
	if (weight + sums.weight > PROFILE_MAX_TOTAL || samples + sums.count > PROFILE_MAX_TOTAL)
		return error_set(err, -EOVERFLOW,
				 "its weights add up to more than 2^62, so it is damaged");

	stack_id stack = jfr_stack_of(&importer->constants, event->fields.of[JFR_STACK]);
	const struct moment moment = {
		.offset_ns = jfr_offset(importer->chunk, profile, event->fields.of[JFR_START]),
		.duration_ns = length_of(importer, event),
		.count = (int64_t)samples,
		.weight = (int64_t)weight,
		.stack = with_leaves(profile, stack, event),
		.labels = labels_of(importer, event),
		.event = id,
	};

	add_to_timeline(importer, &moment);
	history_add(profile_need_history(profile), moment, NULL);
	return 0;
}

static int check_memory(const struct jfr_recording *recording, struct error *err)
{
	if (profile_memory(recording->profile) <= PROFILE_MAX_MEMORY)
		return 0;
	return error_set(err, -EFBIG,
			 "its stacks need more than 2 GiB: split it with jfr disassemble");
}

static void importer_clear(struct importer *importer)
{
	jfr_constants_clear(&importer->constants);
	table_clear(&importer->known, NULL);
	table_clear(&importer->first_samples, NULL);
	table_clear(&importer->named_events, NULL);
}

int jfr_add_events(struct jfr_recording *recording, struct jfr_chunk *chunk, struct error *err)
{
	bool is_from_profiler = jfr_pool_has_text(chunk, "jdk.types.ThreadState",
						  jfr_states[JFR_STATE_OF_CPU].in_file);
	cleanup(importer_clear) struct importer importer = {
		.recording = recording,
		.chunk = chunk,
		.constants = { chunk, recording->profile, is_from_profiler },
		.is_from_profiler = is_from_profiler,
	};
	struct jfr_cursor cursor = { 0 };
	struct occurrence event;

	forget_threads_after_gap(recording, &chunk->header);
	while (next_known(&importer, &cursor, &event))
		survey(&importer, &event);
	declare_events(&importer);

	int rc = check_memory(recording, err);

	cursor = (struct jfr_cursor){ 0 };
	while (rc == 0 && next_known(&importer, &cursor, &event)) {
		enum role role = event.type->role;

		if (role >= ROLE_SETTING ||
		    (role == ROLE_ALLOCATION_SAMPLE &&
		     (importer.has_tlab_events || reaches_back(&importer, &event))))
			continue;
		if (chunk->is_damaged)
			break;
		rc = count(&importer, &event, err) ?: check_memory(recording, err);
	}
	return rc;
}
