/*
 * Usage: write_profile OUTPUT < SAMPLES. Gives the tests a profile with known lines, labels, times
 * and events. SAMPLES is a JSON array of [event, unit, seconds, value, labels, frames], where a
 * frame is [name, kind, file, line]. An UNRESOLVED_FRAME has its candidates in place of a file.
 *
 * For a history, it is an object with those as "samples", and the members of read_history().
 */
#include <jansson.h>
#include <math.h>

#include "base/clock.h"
#include "format/output.h"
#include "profile/history.h"

#define MAX_LABELS 8

static stack_id read_stack(struct profile *profile, json_t *list)
{
	struct frames *frames = profile_frames(profile);
	stack_id stack = 0;

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *name, *file;
		struct frame frame = { 0 };

		if (json_unpack(json_array_get(list, i), "[sisi]", &name, &frame.kind, &file,
				&frame.line) < 0)
			abort();

		const char *dot = frame_kind_is_java(frame.kind) ? strrchr(name, '.') : NULL;

		frame.class_name = frames_intern_bytes(frames, name, dot ? dot - name : 0);
		frame.name = frames_intern_string(frames, dot ? dot + 1 : name);
		frame.file = frames_intern_string(frames, file);
		if (strcmp(name, UNRESOLVED_FRAME) == 0)
			frame = (struct frame){ .name = frame.name,
						.signature = frame.file,
						.flags = FRAME_UNRESOLVED };
		stack = profile_extend_stack(profile, stack, frames_intern(frames, &frame));
	}
	return stack;
}

static labels_id read_labels(struct profile *profile, json_t *object)
{
	struct frames *frames = profile_frames(profile);
	struct label labels[MAX_LABELS];
	size_t count = 0;

	for (void *at = json_object_iter(object); at && count < MAX_LABELS;
	     at = json_object_iter_next(object, at))
		labels[count++] = (struct label){
			frames_intern_string(frames, json_object_iter_key(at)),
			frames_intern_string(frames, json_string_value(json_object_iter_value(at))),
		};
	return profile_intern_labels(profile, labels, count);
}

static struct profile_entry read_entry(struct profile *profile, json_t *sample, int64_t *offset_ns)
{
	struct profile_event event = { 0 };
	json_t *labels, *frames;
	json_int_t value;
	double seconds;

	if (json_unpack(sample, "[ssFIoo]", &event.name, &event.unit, &seconds, &value, &labels,
			&frames) < 0)
		abort();
	event.shows_weight = strcmp(event.unit, "samples") != 0;
	if (!event.shows_weight) {
		event.unit = "nanoseconds";
		event.period = 10 * NS_PER_MS;
	}
	*offset_ns = llround(seconds * NS_PER_SECOND);
	return (struct profile_entry){
		read_stack(profile, frames), read_labels(profile, labels),
		profile_add_event(profile, &event), .count = event.shows_weight ? 1 : value,
		.weight = event.shows_weight ? value : value * (int64_t)event.period
	};
}

static void read_sample(struct profile *profile, json_t *sample)
{
	int64_t offset_ns;
	const struct profile_entry entry = read_entry(profile, sample, &offset_ns);

	profile_add_over(profile, &entry, offset_ns, 0);
}

static void read_id(const char *hex, uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size && hex[2 * i]; i++)
		bytes[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
}

/* [sample, nanoseconds, is stretched, trace id, local root's id, scale, request's scale] */
static void read_moment(struct profile *profile, json_t *row, bool adds_entry)
{
	struct span_ids ids = { .is_local_root = true };
	const char *trace, *span;
	double scale, request_scale;
	json_int_t duration;
	int64_t offset_ns;
	int is_stretched;
	json_t *sample;

	if (json_unpack(row, "[oIbssFF]", &sample, &duration, &is_stretched, &trace, &span, &scale,
			&request_scale) < 0)
		abort();
	read_id(trace, ids.trace, sizeof(ids.trace));
	read_id(span, ids.span, sizeof(ids.span));

	const struct profile_entry entry = read_entry(profile, sample, &offset_ns);

	if (adds_entry)
		profile_add_over(profile, &entry, offset_ns, is_stretched ? 0 : duration);
	history_add(profile_history(profile),
		    (struct moment){ offset_ns, duration, entry.count, entry.weight, entry.stack,
				     entry.labels, .event = entry.event,
				     .is_stretched = is_stretched, .scale = (float)scale,
				     .request_scale = (float)request_scale },
		    &ids);
}

static int64_t number_at(json_t *row, size_t index)
{
	return json_integer_value(json_array_get(row, index));
}

/* [pid, start, duration, within, count, cause], in nanoseconds */
static void read_pause(struct profile *profile, json_t *row)
{
	const char *cause = json_string_value(json_array_get(row, 5));

	history_add_pause(
		profile_history(profile),
		&(struct pause){ .pid = number_at(row, 0),
				 .offset_ns = number_at(row, 1),
				 .duration_ns = number_at(row, 2),
				 .within_ns = number_at(row, 3),
				 .count = number_at(row, 4),
				 .cause = frames_intern_string(profile_frames(profile), cause) });
}

/* [pid, nanoseconds, and each enum jvm_figure] */
static void read_reading(struct profile *profile, json_t *row)
{
	struct jvm_reading reading = { .pid = number_at(row, 0), .offset_ns = number_at(row, 1) };

	for (size_t figure = 0; figure < JVM_FIGURE_COUNT; figure++)
		reading.figures[figure] = number_at(row, 2 + figure);
	history_add_reading(profile_history(profile), &reading);
}

/* Without "samples", each moment is an entry too. */
static void read_history(struct profile *profile, json_t *input)
{
	struct history *history = profile_need_history(profile);
	json_t *moments, *pauses, *readings;
	int is_thinned, is_partial, has_only_requests;
	json_int_t whole_from, seconds;

	if (json_unpack(input, "{so so so sb sb sb sI sI}", "moments", &moments, "pauses", &pauses,
			"readings", &readings, "is_thinned", &is_thinned, "is_partial", &is_partial,
			"has_only_requests", &has_only_requests, "whole_from_ns", &whole_from,
			"seconds", &seconds) < 0)
		abort();
	profile_info(profile)->duration_ns = seconds * NS_PER_SECOND;
	history->is_thinned = is_thinned;
	history->is_partial = is_partial;
	history->has_only_requests = has_only_requests;
	history->whole_from_ns = whole_from;
	for (size_t i = 0; i < json_array_size(moments); i++)
		read_moment(profile, json_array_get(moments, i),
			    !json_object_get(input, "samples"));
	for (size_t i = 0; i < json_array_size(pauses); i++)
		read_pause(profile, json_array_get(pauses, i));
	for (size_t i = 0; i < json_array_size(readings); i++)
		read_reading(profile, json_array_get(readings, i));
}

int main(int argc, char **argv)
{
	cleanup(profile_freep) struct profile *profile = profile_new();
	cleanup(json_decrefp) json_t *input = json_loadf(stdin, 0, NULL);
	json_t *samples = json_is_object(input) ? json_object_get(input, "samples") : input;
	struct output_request request = { profile, NULL, &(struct view_options){ 0 } };
	struct error err = { "usage: write_profile OUTPUT < SAMPLES" };

	*profile_info(profile) = (struct profile_info){
		.start_unix_ns = 1700000000 * NS_PER_SECOND,
		.duration_ns = 10 * NS_PER_SECOND,
		.target = frames_intern_string(profile_frames(profile), "Shop (pid 42)"),
		.jvm = frames_intern_string(profile_frames(profile), "Test VM 21"),
		.samples = 2000,
		.complete = 1900,
		.lost = 7,
		.compiled = 1200,
		.exact = 300,
	};
	for (size_t i = 0; i < json_array_size(samples); i++)
		read_sample(profile, json_array_get(samples, i));
	if (json_is_object(input))
		read_history(profile, input);
	if (argc == 2 && input && output_write(argv[1], &request, &err) == 0)
		return 0;
	fprintf(stderr, "%s\n", err.message);
	return 1;
}
