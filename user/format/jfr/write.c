/*
 * Writes a profile as one chunk, whose ticks are nanoseconds from the profile's start. The header
 * needs the chunk's size and the output may be a pipe, so the events are made twice: first only to
 * measure them and to fill the pools.
 */
#include <endian.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "format/folded/folded.h"
#include "format/jfr/chunk.h"
#include "format/jfr/dialect.h"
#include "format/jfr/jfr.h"
#include "format/jfr/parts.h"
#include "format/jfr/stints.h"
#include "profile/foreign.h"
#include "profile/java_names.h"

#define MAX_CPU_SAMPLES 20000000
#define MAX_WALL_SAMPLES ((int64_t)1 << 48)
#define MAX_POOLS_SIZE (256 * MIB)
/* A wall-clock event counts its samples in an int. */
#define WALL_SAMPLES_PER_EVENT INT32_MAX
/* A virtual thread has a few frames of its own above the one that parks it. */
#define PARKING_DEPTH 8
/* How JFR says that a long has no value, and that an int which counts collections has none. */
#define NO_VALUE ((uint64_t)INT64_MIN)
#define NO_COLLECTION UINT32_MAX
#define FLAGS_VARINTS_AND_LAST_CHUNK 3

#define TOO_LARGE_FIX "choose a part with --since, --until, --match or --include, or write .pb.gz"

struct writer {
	struct profile *profile;
	VEC(enum jfr_type_id) type_of; /* by event */
	struct jfr_pools pools;
	part_list parts;
	stint_list stints;
	FILE *out; /* NULL while measuring */
	jfr_bytes event;
	uint64_t events_size, last_time, pauses_left_out;
};

static void writer_clear(struct writer *writer)
{
	vec_free(&writer->type_of);
	jfr_pools_clear(&writer->pools);
	vec_free(&writer->parts);
	vec_free(&writer->stints);
	vec_free(&writer->event);
	profile_free(writer->profile);
}

/* Threads and the spelling of names are left to the reader. */
static struct profile *present(const struct output_request *request)
{
	const struct view_options *options = request->options;
	cleanup(profile_freep) struct profile *filtered =
		view_has_filters(options) ? profile_filter(request->profile, options) : NULL;
	struct view_options plain = { .all_frames = options->all_frames,
				      .lines = true,
				      .annotate = true,
				      .keeps_history = true };

	cleanup(reconciled_free) struct reconciled even =
		reconcile(filtered ?: request->profile, NULL, &plain);

	plain.group_by = options->group_by;
	return profile_view(even.profile, &plain);
}

static enum jfr_type_id type_for(const struct profile *profile, const struct profile_event *event)
{
	static const struct {
		const char *name, *unit;
		enum jfr_type_id type;
	} rows[] = {
		{ "cpu", "samples", TYPE_CPU_SAMPLE },
		{ "wall", "samples", TYPE_WALL_SAMPLE },
		{ "alloc", "bytes", TYPE_ALLOCATION },
		{ "lock", "nanoseconds", TYPE_MONITOR_WAIT },
	};
	bool is_plain = profile_event_count(profile) == 1 && strcmp(event->name, FOLDED_EVENT) == 0;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (strcmp(is_plain ? "cpu" : event->name, rows[i].name) == 0 &&
		    strcmp(profile_value_unit(event), rows[i].unit) == 0)
			return rows[i].type;
	}
	return TYPE_OTHER_SAMPLE;
}

static int choose_types(struct writer *writer, struct error *err)
{
	for (event_id id = 0; id < profile_event_count(writer->profile); id++) {
		const struct profile_event *event = profile_event(writer->profile, id);
		enum jfr_type_id type = type_for(writer->profile, event);
		int64_t total = profile_total(writer->profile, id);

		if ((type == TYPE_CPU_SAMPLE && total > MAX_CPU_SAMPLES) ||
		    (type == TYPE_WALL_SAMPLE && total > MAX_WALL_SAMPLES))
			return error_set(err, -EFBIG,
					 "JFR would need over 20 million events for these %jd "
					 "samples: " TOO_LARGE_FIX,
					 (intmax_t)total);
		vec_push(&writer->type_of, type);
	}
	return 0;
}

static bool is_too_large(const struct writer *writer)
{
	return jfr_pools_size(&writer->pools) > MAX_POOLS_SIZE ||
	       writer->events_size > JFR_MAX_CHUNK_SIZE - 2 * MAX_POOLS_SIZE;
}

static void end_event(struct writer *writer, uint64_t time)
{
	jfr_close_event(&writer->event);
	if (writer->out)
		fwrite_unlocked(writer->event.items, 1, writer->event.count, writer->out);
	else
		writer->events_size += writer->event.count;
	writer->last_time = MAX(writer->last_time, time);
	writer->event.count = 0;
}

/* An event whose fields are all numbers. */
#define emit(writer, type, time, ...)                                \
	do {                                                         \
		uint64_t time_ = (time);                             \
		jfr_put(&(writer)->event, type, time_, __VA_ARGS__); \
		end_event(writer, time_);                            \
	} while (0)

/* When event @index of the @count that @part needs takes place. */
static uint64_t time_in(const struct writer *writer, const struct part *part, uint32_t thread,
			uint64_t index, uint64_t count)
{
	if (part->is_exact)
		return part->time;
	return stints_avoid(&writer->stints, thread,
			    part->time + (uint64_t)((__uint128_t)part->length * index / count));
}

static void write_cpu(struct writer *writer, const struct part *part, uint32_t thread)
{
	uint32_t stack = jfr_pool_stack(&writer->pools, part->entry.stack);

	for (int64_t i = 0; i < part->entry.count; i++)
		emit(writer, TYPE_CPU_SAMPLE,
		     time_in(writer, part, thread, 2 * i + 1, 2 * part->entry.count), thread, stack,
		     JFR_STATE_OF_CPU);
}

/* Takes the leaf that tells the state off *@stack. */
static enum jfr_state take_state(const struct profile *profile, labels_id labels, stack_id *stack)
{
	const struct frames *frames = profile_frames(profile);
	const struct stack_node leaf = profile_stack(profile, *stack);
	const char *name = frames_string(frames, frames_get(frames, leaf.frame).name);

	for (enum jfr_state state = 0; leaf.parent && state < JFR_STATE_COUNT; state++) {
		if (jfr_states[state].leaf && strcmp(jfr_states[state].leaf, name) == 0) {
			*stack = leaf.parent;
			return state;
		}
	}
	return strcmp(profile_label(profile, labels, LABEL_STATE) ?: "",
		      jfr_states[JFR_STATE_RUNNING].label) == 0
		       ? JFR_STATE_RUNNING
		       : JFR_STATE_UNKNOWN;
}

static void write_wall(struct writer *writer, const struct part *part, uint32_t thread)
{
	stack_id stack = part->entry.stack;
	enum jfr_state state = take_state(writer->profile, part->entry.labels, &stack);

	for (int64_t left = part->entry.count; left > 0; left -= WALL_SAMPLES_PER_EVENT)
		emit(writer, TYPE_WALL_SAMPLE, time_in(writer, part, thread, 0, 1), thread,
		     jfr_pool_stack(&writer->pools, stack), state,
		     MIN(left, WALL_SAMPLES_PER_EVENT), part->length);
}

/* Takes the leaf that names a class off *@stack. Returns that class's key, or 0. */
static uint32_t take_class(struct writer *writer, stack_id *stack)
{
	const struct stack_node leaf = profile_stack(writer->profile, *stack);
	bool is_class = frames_get(profile_frames(writer->profile), leaf.frame).kind == FRAME_CLASS;
	uint32_t key = is_class && leaf.parent ? jfr_pool_class(&writer->pools, leaf.frame) : 0;

	*stack = key ? leaf.parent : *stack;
	return key;
}

static void write_allocation(struct writer *writer, const struct part *part, uint32_t thread)
{
	stack_id stack = part->entry.stack;
	uint32_t class = take_class(writer, &stack);

	emit(writer, TYPE_ALLOCATION, time_in(writer, part, thread, 1, 2), thread,
	     jfr_pool_stack(&writer->pools, stack), class, part->entry.weight);
}

static bool is_parked(const struct profile *profile, stack_id stack)
{
	for (int depth = 0; stack && depth < PARKING_DEPTH; depth++) {
		const struct stack_node node = profile_stack(profile, stack);

		if (frame_is_method(profile_frames(profile), node.frame,
				    "java/util/concurrent/locks/LockSupport", NULL))
			return true;
		stack = node.parent;
	}
	return false;
}

static void write_lock(struct writer *writer, const struct part *part, uint32_t thread)
{
	const char *holder = profile_label(writer->profile, part->entry.labels, LABEL_HOLDER);
	uint64_t time = time_in(writer, part, thread, 0, 1);
	stack_id stack = part->entry.stack;
	uint32_t class = take_class(writer, &stack), key = jfr_pool_stack(&writer->pools, stack);

	if (is_parked(writer->profile, stack))
		emit(writer, TYPE_PARK, time, part->entry.weight, thread, key, class, NO_VALUE,
		     NO_VALUE, 0);
	else
		emit(writer, TYPE_MONITOR_WAIT, time, part->entry.weight, thread, key, class,
		     holder ? jfr_pool_named_thread(&writer->pools, holder) : 0, 0);
}

static void write_other(struct writer *writer, const struct part *part, uint32_t thread)
{
	const struct profile_event *event = profile_event(writer->profile, part->entry.event);

	emit(writer, TYPE_OTHER_SAMPLE, time_in(writer, part, thread, 1, 2), thread,
	     jfr_pool_stack(&writer->pools, part->entry.stack),
	     jfr_pool_symbol(&writer->pools, event->name),
	     jfr_pool_symbol(&writer->pools, profile_value_unit(event)),
	     profile_value(writer->profile, &part->entry), MAX(part->entry.count, 0));
}

static void write_part(struct writer *writer, const struct part *part)
{
	if (profile_value(writer->profile, &part->entry) <= 0 || is_too_large(writer))
		return;

	uint32_t thread = jfr_pool_thread(&writer->pools, part->entry.labels);

	switch (writer->type_of.items[part->entry.event]) {
	case TYPE_CPU_SAMPLE:
		return write_cpu(writer, part, thread);
	case TYPE_WALL_SAMPLE:
		return write_wall(writer, part, thread);
	case TYPE_ALLOCATION:
		return write_allocation(writer, part, thread);
	case TYPE_MONITOR_WAIT:
		return write_lock(writer, part, thread);
	default:
		return write_other(writer, part, thread);
	}
}

static void write_stint(struct writer *writer, const struct stint *stint)
{
	const struct span *span = history_span(profile_history(writer->profile), stint->span);
	const char *endpoint = profile_label(writer->profile, stint->labels, LABEL_ENDPOINT);
	uint32_t trace = jfr_pool_trace(&writer->pools, stint->span);
	uint64_t length = stint->until - stint->from;
	char text[2 * SPAN_ID_SIZE + 1];

	emit(writer, TYPE_SPAN, stint->from, length, stint->thread, trace);
	jfr_put(&writer->event, TYPE_REQUEST, stint->from, length, stint->thread, trace);
	jfr_put_text(&writer->event, id_text(span->ids.span, SPAN_ID_SIZE, text));
	jfr_put_number(&writer->event, endpoint ? jfr_pool_symbol(&writer->pools, endpoint) : 0);
	end_event(writer, stint->from);
}

/* An event cannot say that it is the sum of several pauses, or of which JVM it is. */
static void write_pauses(struct writer *writer)
{
	const struct history *history = profile_history(writer->profile);
	const struct frames *frames = profile_frames(writer->profile);
	bool is_of_one_jvm = true;

	writer->pauses_left_out = 0;
	if (!history)
		return;
	vec_for_each(pause, &history->pauses)
		is_of_one_jvm &= pause->pid == history->pauses.items[0].pid &&
				 pause->host == history->pauses.items[0].host;
	vec_for_each(pause, &history->pauses) {
		if (pause->count > 1 || !is_of_one_jvm) {
			writer->pauses_left_out += pause->count;
			continue;
		}
		jfr_put(&writer->event, TYPE_PAUSE, jfr_time_of(pause->offset_ns),
			pause->duration_ns, 0, NO_COLLECTION);
		jfr_put_text(&writer->event, frames_string(frames, pause->collector));
		end_event(writer, jfr_time_of(pause->offset_ns));
	}
}

static void write_events(struct writer *writer)
{
	const struct profile_info *info = profile_info(writer->profile);
	const struct frames *frames = profile_frames(writer->profile);

	jfr_put(&writer->event, TYPE_RECORDING, 0, JFR_SCHEMA_VERSION);
	jfr_put_text(&writer->event, frames_string(frames, info->target));
	jfr_put_text(&writer->event, frames_string(frames, info->jvm));
	jfr_put(&writer->event, info->lost, info->approximate);
	end_event(writer, 0);
	vec_for_each(part, &writer->parts)
		write_part(writer, part);
	vec_for_each(stint, &writer->stints)
		write_stint(writer, stint);
	write_pauses(writer);
}

static void write_header(const struct writer *writer, size_t metadata_size, size_t pools_size)
{
	const struct profile_info *info = profile_info(writer->profile);
	uint64_t pools_offset = JFR_HEADER_SIZE + metadata_size + writer->events_size;
	const uint64_t numbers[] = {
		htobe64(pools_offset + pools_size),
		htobe64(pools_offset),
		htobe64(JFR_HEADER_SIZE),
		htobe64(MIN(info->start_unix_ns, JFR_MAX_TIME_NS)),
		htobe64(MIN(MAX(info->duration_ns, writer->last_time), JFR_MAX_TIME_NS)),
		0,
		htobe64(NS_PER_SECOND),
	};
	static const uint8_t magic_and_version[] = { 'F', 'L', 'R', 0, 0, 2, 0, 0 };
	static const uint8_t state_and_flags[] = { 0, 0, 0, FLAGS_VARINTS_AND_LAST_CHUNK };

	fwrite(magic_and_version, 1, sizeof(magic_and_version), writer->out);
	fwrite(numbers, 1, sizeof(numbers), writer->out);
	fwrite(state_and_flags, 1, sizeof(state_and_flags), writer->out);
}

static void mention_gaps(const struct writer *writer)
{
	for (event_id id = 0; id < writer->type_of.count; id++) {
		if (writer->type_of.items[id] == TYPE_OTHER_SAMPLE)
			log_info("note: JFR has no type for %s, so other tools show it only as "
				 "jprof.Sample events",
				 profile_event(writer->profile, id)->name);
	}
	if (writer->pauses_left_out)
		log_info("note: the JFR file lacks %ju collection pauses, which could not be told "
			 "apart or are of several JVMs",
			 (uintmax_t)writer->pauses_left_out);
}

int jfr_write(FILE *out, const struct output_request *request, struct error *err)
{
	cleanup(writer_clear) struct writer writer = { .profile = present(request) };
	jfr_bytes metadata = { 0 }, pools = { 0 };
	int rc = choose_types(&writer, err);

	if (rc < 0)
		return rc;
	jfr_pools_start(&writer.pools, writer.profile);
	writer.parts = parts_find(writer.profile);
	writer.stints = stints_find(&writer.pools);
	write_events(&writer);
	if (is_too_large(&writer))
		return error_set(err, -EFBIG,
				 "JFR would need over 256 MiB for these stacks, or 512 MiB for the "
				 "events: " TOO_LARGE_FIX);
	jfr_put_metadata(&metadata);
	jfr_put_pools(&pools, &writer.pools);
	writer.out = out;
	write_header(&writer, metadata.count, pools.count);
	fwrite(metadata.items, 1, metadata.count, out);
	write_events(&writer);
	fwrite(pools.items, 1, pools.count, out);
	vec_free(&metadata);
	vec_free(&pools);
	mention_gaps(&writer);
	return 0;
}
