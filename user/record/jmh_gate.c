#include "record/jmh_gate.h"

#include <inttypes.h>
#include <poll.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/parse.h"
#include "base/text.h"
#include "profile/intern.h"
#include "record/jmh_iteration.h"

/* How JMH ends the names of a measuring loop, and of the class that also calls the fixtures. */
#define LOOP_SUFFIX "_jmhStub"
#define GENERATED_SUFFIX "_jmhTest"

#define MAX_ITERATIONS MIB
#define MAX_FIXTURES MIB
#define MAX_HELD (256 * KIB)
#define HELD_BETWEEN_SIFTINGS (16 * KIB)
#define NOTABLE_SHARE 0.8

struct jmh_gate {
	struct sink sink, *next;

	int fd;
	bool has_version, has_ended, has_bad_line;
	char line[64];
	size_t line_length;
	uint64_t listened_at;

	VEC(struct jmh_iteration) iterations;
	size_t fixtures;

	/* Observations of other threads, until it is known whether their time was measured. */
	VEC(struct observation) held;
	size_t held_since_sifting;
	struct frames *frames; /* what they point to is in these two */
	struct blob_set blobs;

	struct profile_info passed; /* only its counts */
};

enum place {
	PLACE_ELSEWHERE,
	PLACE_FIXTURE,
	PLACE_LOOP,
};

static bool take_line(struct jmh_gate *gate, char *line)
{
	if (!gate->has_version)
		return gate->has_version = strcmp(line, "version 1") == 0;

	size_t count = gate->iterations.count;
	struct jmh_iteration *last = count ? &gate->iterations.items[count - 1] : NULL;
	bool is_open = last && last->whole.until == UINT64_MAX;
	const char *word = strsep(&line, " "), *number = strsep(&line, " ");
	uint64_t time, least;

	if (!number || !parse_unsigned(number, 0, INT64_MAX, &time))
		return false;
	if (strcmp(word, "begin") == 0 && !line && count < MAX_ITERATIONS &&
	    (!last || last->whole.until <= time)) {
		vec_push(&gate->iterations,
			 { .whole = { time, UINT64_MAX }, .measured = NO_TIME_RANGE });
		return true;
	}
	if (strcmp(word, "end") != 0 || !is_open || time < last->whole.from || !line ||
	    !parse_unsigned(line, 0, time - last->whole.from, &least))
		return false;
	last->whole.until = time;
	last->least_ns = least;
	return true;
}

static void take_byte(struct jmh_gate *gate, char byte)
{
	if (byte == '\n') {
		gate->line[gate->line_length] = '\0';
		gate->line_length = 0;
		gate->has_bad_line = !take_line(gate, gate->line);
	} else {
		gate->line[gate->line_length++] = byte;
		gate->has_bad_line = gate->line_length == sizeof(gate->line);
	}
	gate->has_ended = gate->has_bad_line;
}

bool jmh_gate_listen(struct jmh_gate *gate)
{
	struct pollfd wait = { .fd = gate->fd, .events = POLLIN };

	gate->listened_at = monotonic_ns();
	while (!gate->has_ended && poll(&wait, 1, 0) > 0) {
		char bytes[4 * KIB];
		ssize_t size = TEMP_FAILURE_RETRY(read(gate->fd, bytes, sizeof(bytes)));

		gate->has_ended = size <= 0;
		for (ssize_t i = 0; i < size && !gate->has_ended; i++)
			take_byte(gate, bytes[i]);
	}
	return !gate->has_ended;
}

int jmh_gate_check(const struct jmh_gate *gate, struct error *err)
{
	if (!gate->has_bad_line)
		return 0;
	return error_set(err, -EBADMSG,
			 "standard input does not announce JMH's iterations as --jmh needs: use "
			 "-prof jprof, with the jprof-jmh.jar of this jprof");
}

static enum place place_of(const struct observation *observation)
{
	const struct frames *frames = observation->process.frames;
	const struct frame_span stack = observation->stack.user;
	enum place place = PLACE_ELSEWHERE;

	for (size_t i = stack.count; i--;) {
		const struct frame frame = frames_get(frames, stack.items[i]);

		if (!text_ends_with(frames_string(frames, frame.class_name), GENERATED_SUFFIX))
			continue;
		if (text_ends_with(frames_string(frames, frame.name), LOOP_SUFFIX))
			return PLACE_LOOP;
		place = PLACE_FIXTURE;
	}
	return place;
}

static struct time_range range_of(const struct observation *observation)
{
	const struct observed_time *seen = &observation->seen;

	if (seen->time)
		return (struct time_range){ seen->time, seen->time + seen->duration };
	return (struct time_range){ observation->time, observation->time + observation->duration };
}

/* The first that ends at or after @range begins; NULL if it begins after @range. */
static struct jmh_iteration *first_overlap(const struct jmh_gate *gate, struct time_range range)
{
	struct jmh_iteration *iterations = gate->iterations.items;
	size_t count = gate->iterations.count;
	size_t index = count_leading(i, count, iterations[i].whole.until < range.from);

	return index < count && iterations[index].whole.from <= range.until ? &iterations[index]
									    : NULL;
}

static void pass(struct jmh_gate *gate, const struct observation *observation)
{
	const struct observed_stack *stack = &observation->stack;
	uint64_t count = observation->count;

	gate->next->add(gate->next, observation);
	gate->passed.samples += count;
	gate->passed.complete += stack->is_complete ? count : 0;
	gate->passed.approximate += stack->is_approximate ? count : 0;
	gate->passed.compiled += stack->leaf_code != LEAF_NOT_COMPILED ? count : 0;
	gate->passed.exact += stack->leaf_code == LEAF_EXACT ? count : 0;
}

/* What of @total lies before @time, if it is spread evenly over the observation. */
static uint64_t share_before(const struct observation *observation, uint64_t total, uint64_t time)
{
	return (uint64_t)((__uint128_t)total * (time - observation->time) / observation->duration);
}

static void pass_measured_part(struct jmh_gate *gate, const struct observation *observation,
			       struct time_range measured)
{
	const struct time_range range = range_of(observation);
	uint64_t from = MAX(range.from, measured.from), until = MIN(range.until, measured.until);
	struct observation part = *observation;

	if (time_range_holds(measured, range))
		return pass(gate, observation);
	if (from >= until || observation->seen.time)
		return;
	part.time = from;
	part.duration = until - from;
	part.count = share_before(observation, observation->count, until) -
		     share_before(observation, observation->count, from);
	part.weight = share_before(observation, observation->weight, until) -
		      share_before(observation, observation->weight, from);
	pass(gate, &part);
}

/* Returns false if that depends on how the iteration that goes on will end. */
static bool decide(struct jmh_gate *gate, const struct observation *observation, bool is_final)
{
	const struct time_range range = range_of(observation);
	const struct jmh_iteration *last = &gate->iterations.items[gate->iterations.count - 1];

	if (!is_final && last->whole.until == UINT64_MAX && range.until >= last->whole.from &&
	    !time_range_holds(last->measured, range))
		return false;
	for (const struct jmh_iteration *iteration = first_overlap(gate, range);
	     iteration && iteration <= last && iteration->whole.from <= range.until; iteration++)
		pass_measured_part(gate, observation, iteration->measured);
	return true;
}

static void sift_held(struct jmh_gate *gate, bool is_final)
{
	size_t kept = 0;

	vec_for_each(iteration, &gate->iterations)
		jmh_iteration_deduce(iteration);
	vec_for_each(observation, &gate->held) {
		if (!decide(gate, observation, is_final))
			gate->held.items[kept++] = *observation;
	}
	gate->held.count = kept;
	gate->held_since_sifting = 0;
}

static const void *keep_bytes(struct jmh_gate *gate, const void *bytes, size_t size)
{
	return size ? blob_set_get(&gate->blobs, blob_set_intern(&gate->blobs, bytes, size)) : NULL;
}

static void keep_text(struct jmh_gate *gate, const char **text)
{
	if (*text)
		*text = keep_bytes(gate, *text, strlen(*text) + 1);
}

static void keep_frames(struct jmh_gate *gate, const struct frames *table, struct frame_span *span)
{
	cleanup(freep) frame_id *ids = xcalloc(span->count + 1, sizeof(*ids));

	for (size_t i = 0; i < span->count; i++)
		ids[i] = frames_import(gate->frames, table, span->items[i]);
	span->items = keep_bytes(gate, ids, span->count * sizeof(*ids));
}

static void keep_process(struct jmh_gate *gate, struct observed_process *process)
{
	struct label labels[OBSERVATION_MAX_LABELS];
	size_t count = MIN(process->label_count, OBSERVATION_MAX_LABELS);

	for (size_t i = 0; i < count; i++)
		labels[i] = (struct label){
			frames_import_string(gate->frames, process->frames, process->labels[i].key),
			frames_import_string(gate->frames, process->frames,
					     process->labels[i].value),
		};
	*process = (struct observed_process){ gate->frames,
					      keep_bytes(gate, labels, count * sizeof(*labels)),
					      count };
}

/* The copy borrows nothing from the process, which may end before it is decided on. */
static void hold(struct jmh_gate *gate, struct observation copy)
{
	struct observed_stack *stack = &copy.stack;

	if (++gate->held_since_sifting > HELD_BETWEEN_SIFTINGS)
		sift_held(gate, false);
	if (gate->held.count == MAX_HELD) {
		gate->passed.lost += copy.count;
		return;
	}
	keep_frames(gate, copy.process.frames, &stack->user);
	keep_frames(gate, stack->kernel_table, &stack->kernel);
	stack->kernel_table = gate->frames;
	if (stack->class_frame)
		stack->class_frame =
			frames_import(gate->frames, copy.process.frames, stack->class_frame);
	keep_process(gate, &copy.process);
	keep_text(gate, &copy.thread.name);
	keep_text(gate, &copy.holder);
	keep_text(gate, &copy.request.endpoint);
	keep_text(gate, &stack->pin.reason);
	vec_push(&gate->held, copy);
}

static void add(struct sink *sink, const struct observation *observation)
{
	struct jmh_gate *gate = container_of(sink, struct jmh_gate, sink);
	const struct time_range range = range_of(observation);

	if (range.until >= gate->listened_at)
		jmh_gate_listen(gate);

	struct jmh_iteration *iteration = first_overlap(gate, range);

	if (!iteration)
		return;

	enum place place = place_of(observation);

	if (place == PLACE_ELSEWHERE) {
		hold(gate, *observation);
	} else if (place == PLACE_LOOP && time_range_holds(iteration->whole, range)) {
		jmh_iteration_saw_loop(iteration, range);
		pass(gate, observation);
	} else if (place == PLACE_FIXTURE && gate->fixtures < MAX_FIXTURES) {
		vec_push(&iteration->fixtures, range);
		gate->fixtures++;
	}
}

struct jmh_gate *jmh_gate_new(int fd, struct sink *next)
{
	struct jmh_gate *gate = xnew(struct jmh_gate);

	*gate = (struct jmh_gate){
		.sink.add = add, .next = next, .fd = fd, .frames = frames_new()
	};
	return gate;
}

void jmh_gate_free(struct jmh_gate *gate)
{
	if (!gate)
		return;
	vec_for_each(iteration, &gate->iterations)
		vec_free(&iteration->fixtures);
	vec_free(&gate->iterations);
	vec_free(&gate->held);
	frames_free(gate->frames);
	blob_set_clear(&gate->blobs);
	free(gate);
}

struct sink *jmh_gate_sink(struct jmh_gate *gate)
{
	return &gate->sink;
}

void jmh_gate_finish(struct jmh_gate *gate)
{
	uint64_t found = 0, least = 0;

	jmh_gate_listen(gate);
	sift_held(gate, true);
	vec_for_each(iteration, &gate->iterations) {
		found += iteration->measured.until -
			 MIN(iteration->measured.from, iteration->measured.until);
		least += iteration->least_ns;
	}
	log_info("kept the %" PRIu64 " samples that JMH measured", gate->passed.samples);
	if ((double)found < NOTABLE_SHARE * (double)least)
		log_info("note: threads other than the benchmark's count for only %.0f%% of the "
			 "measured time, as the rest cannot be told from fixtures: sample wall too",
			 100 * (double)found / (double)least);
	if (gate->passed.lost)
		log_info("note: %" PRIu64 " samples of threads other than the benchmark's found no "
			 "room: lower the frequency, or use shorter iterations",
			 gate->passed.lost);
}

/* What of @range was measured, in the first iteration that it meets. */
static struct time_range measured_part(const struct jmh_gate *gate, struct time_range range)
{
	const struct jmh_iteration *iteration = first_overlap(gate, range);
	const struct time_range measured = iteration ? iteration->measured : NO_TIME_RANGE;

	return (struct time_range){ MAX(range.from, measured.from),
				    MIN(range.until, measured.until) };
}

void jmh_gate_cut_figures(const struct jmh_gate *gate, struct history *history, uint64_t start)
{
	size_t pauses = 0, readings = 0;

	vec_for_each(pause, &history->pauses) {
		uint64_t from = start + pause->offset_ns;
		const struct time_range whole = { from, from + pause->within_ns };
		const struct time_range part = measured_part(gate, whole);

		if (part.from >= part.until)
			continue;
		if (pause->within_ns == pause->duration_ns) {
			pause->offset_ns = (int64_t)(part.from - start);
			pause->within_ns = pause->duration_ns = part.until - part.from;
		} else if (!time_range_holds(part, whole)) {
			history->lacks_pauses = true;
			continue;
		}
		history->pauses.items[pauses++] = *pause;
	}
	vec_for_each(reading, &history->readings) {
		uint64_t time = start + reading->offset_ns;
		const struct time_range part =
			measured_part(gate, (struct time_range){ time, time });

		/* Readings are too far apart to say what a total gained in a fixture. */
		for (enum jvm_figure each = FIRST_RUNNING_TOTAL; each < JVM_FIGURE_COUNT; each++)
			reading->figures[each] = FIGURE_UNKNOWN;
		if (part.from <= part.until)
			history->readings.items[readings++] = *reading;
	}
	history->pauses.count = pauses;
	history->readings.count = readings;
}

void jmh_gate_recount(const struct jmh_gate *gate, struct profile_info *info)
{
	info->samples = gate->passed.samples;
	info->complete = gate->passed.complete;
	info->lost += gate->passed.lost;
	info->approximate = gate->passed.approximate;
	info->compiled = gate->passed.compiled;
	info->exact = gate->passed.exact;
}
