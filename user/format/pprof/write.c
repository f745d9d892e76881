#include "format/pprof/pprof.h"

#include <ctype.h>
#include <inttypes.h>
#include <pprof.pb-c.h>

#include "format/gzip.h"
#include "format/pprof/code.h"
#include "format/pprof/history.h"
#include "profile/main_binary.h"

/* Addresses are offsets in their file, so every mapping starts at 0. */
#define MAPPING_LIMIT (1ULL << 47)
#define FLUSH_BYTES (32 * KIB)
#define STRINGS_PER_PIECE 256

/*
 * A location is a physical frame with the frames inlined into it. Hidden frames ride along in a
 * neighbour's private field, so other tools do not show them and a later report can.
 */
struct placement {
	stack_id group; /* the last location's frames so far, as a stack of writer.groups_tree */
	stack_id before; /* the stack that the location was called from */
};

enum group_state {
	GROUP_SHOWS_A_FRAME = 1,
	GROUP_ENDED = 2, /* a hidden physical frame came after the shown ones */
};

struct group {
	uint32_t location; /* 0 until a sample needs it */
	uint8_t state;
};

/* The ids in the file of one of the profile's frames. Each is 0 until a location needs it. */
struct frame_ids {
	uint32_t function;
	uint32_t position; /* in Run.frame */
};

struct writer {
	const struct profile *profile;
	const struct frames *frames; /* of @profile */
	struct view_options options;
	const struct pprof_types *exported; /* NULL: the file is for jprof too */
	const struct machine_code *code; /* NULL: it gets none */
	bool labels_ids; /* whether samples get the ids of their spans, for other tools */
	bool is_exact;
	struct gzip_writer *gzip;
	VEC(uint8_t) pending;

	struct frames *tables; /* its strings and binaries are the file's, id for id */
	struct frames *functions; /* frames of only a name and a file, likewise */
	string_id *strings; /* by string of @profile: its id in @tables, or 0 */
	binary_id *binaries; /* likewise */
	struct frame_ids *frame_ids; /* by frame of @profile */
	VEC(frame_id) run_frames; /* the frames of @profile in the order of Run.frame */

	struct profile *groups_tree; /* only its stacks are used; their frames are of @profile */
	struct placement *placements; /* by stack of @profile */
	VEC(struct group) groups;
	uint32_t *thread_locations; /* by label set of @profile */
	uint32_t *group_locations; /* by label set too, and then by key of --group-by */
	uint32_t location_count;

	Pprof__Event *events;
	size_t columns;

	struct carving carving;
	uint32_t *kind_samples; /* by kind of @carving: the position of a sample of it, from 1 */
	uint32_t sample_count;

	/* These hold one location or one sample at a time. */
	VEC(uint32_t) positions;
	VEC(Pprof__Line) lines;
	VEC(Pprof__Line *) line_pointers;
	VEC(Pprof__Label) labels;
	VEC(Pprof__Label *) label_pointers;
	VEC(int64_t) values;
	VEC(uint64_t) location_ids;
	VEC(uint8_t) packed_sample;
};

static void flush(struct writer *writer)
{
	gzip_writer_add(writer->gzip, writer->pending.items, writer->pending.count);
	writer->pending.count = 0;
}

/* Encoded messages merge when they are joined, so the file is written a piece at a time. */
static void emit(struct writer *writer, const Pprof__Profile *piece)
{
	vec_reserve(&writer->pending,
		    writer->pending.count + pprof__profile__get_packed_size(piece));
	writer->pending.count +=
		pprof__profile__pack(piece, writer->pending.items + writer->pending.count);
	if (writer->pending.count >= FLUSH_BYTES)
		flush(writer);
}

#define emit_one(writer, field, ...)                         \
	do {                                                 \
		Pprof__Profile piece = PPROF__PROFILE__INIT; \
		__typeof__(*piece.field) only = __VA_ARGS__; \
		piece.n_##field = 1;                         \
		piece.field = &only;                         \
		emit(writer, &piece);                        \
	} while (0)

static string_id text_id(struct writer *writer, const char *text)
{
	return frames_intern_string(writer->tables, text);
}

static string_id string_in_file(struct writer *writer, string_id id)
{
	if (!writer->strings[id])
		writer->strings[id] = frames_import_string(writer->tables, writer->frames, id);
	return writer->strings[id];
}

static binary_id binary_in_file(struct writer *writer, binary_id id)
{
	if (id && !writer->binaries[id]) {
		struct binary binary = frames_binary(writer->frames, id);

		binary.path = string_in_file(writer, binary.path);
		binary.build_id = string_in_file(writer, binary.build_id);
		writer->binaries[id] = frames_intern_binary(writer->tables, &binary);
	}
	return writer->binaries[id];
}

/* The names that Go's profiles have made conventional, and that Pyroscope goes by. */
static string_id weight_type(struct writer *writer, const char *event)
{
	static const char *const renamed[][2] = { { "alloc", "alloc_space" }, { "lock", "delay" } };
	cleanup(freep) char *type = xstrdup(event);

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++) {
		if (strcmp(event, renamed[i][0]) == 0)
			return text_id(writer, renamed[i][1]);
	}
	for (char *at = type; *at; at++)
		*at = isalnum((unsigned char)*at) ? *at : '_';
	return text_id(writer, type);
}

static string_id count_type(struct writer *writer, const char *event)
{
	cleanup(freep) char *name = xasprintf("%s_samples", event);

	return weight_type(writer, strcmp(event, "cpu") == 0 ? "samples" : name);
}

static uint32_t add_column(struct writer *writer, string_id type, const char *unit)
{
	Pprof__ValueType column = PPROF__VALUE_TYPE__INIT;

	column.type = type;
	column.unit = text_id(writer, unit);
	emit_one(writer, sample_type, &column);
	return ++writer->columns;
}

static const char *event_name(const struct writer *writer, const struct profile_event *event)
{
	return writer->exported ? writer->exported->sample : event->name;
}

static void add_event(struct writer *writer, event_id id)
{
	const struct profile_event *event = profile_event(writer->profile, id);
	Pprof__Event *stored = &writer->events[id];
	const char *name = event_name(writer, event);
	bool has_counts = !event->shows_weight;
	bool counts_are_weights = has_counts && strcmp(event->unit, "count") == 0;
	size_t count;
	const struct profile_entry *entries = profile_entries(writer->profile, &count);

	for (size_t i = 0; i < count; i++) {
		has_counts |= entries[i].event == id && entries[i].count;
		counts_are_weights &=
			entries[i].event != id || entries[i].count == entries[i].weight;
	}
	if (writer->exported) {
		has_counts = writer->exported->has_counts;
		counts_are_weights &= has_counts;
	}
	pprof__event__init(stored);
	stored->name = text_id(writer, name);
	stored->unit = text_id(writer, event->unit);
	stored->period = event->period;
	stored->shows_weight = event->shows_weight;
	if (has_counts && !counts_are_weights)
		stored->count_column = add_column(writer, count_type(writer, name), "count");
	stored->weight_column = add_column(writer, weight_type(writer, name), event->unit);
	if (counts_are_weights)
		stored->count_column = stored->weight_column;
}

static bool is_shown(const struct writer *writer, const struct frame *frame)
{
	return writer->options.all_frames || !(frame->flags & FRAME_HIDDEN);
}

static struct placement place_frame(struct writer *writer, struct stack_node node)
{
	struct frame frame = frames_get(writer->frames, node.frame);
	struct placement placement = writer->placements[node.parent];
	uint8_t state = writer->groups.items[placement.group].state;
	bool inlined = frame.kind == FRAME_INLINED || frame.flags & FRAME_NATIVE_INLINED;

	if (is_shown(writer, &frame)) {
		if (state & GROUP_SHOWS_A_FRAME && (!inlined || state & GROUP_ENDED))
			placement = (struct placement){ .before = node.parent };
		state = GROUP_SHOWS_A_FRAME;
	} else if (state && !inlined) {
		state |= GROUP_ENDED;
	}
	placement.group = profile_extend_stack(writer->groups_tree, placement.group, node.frame);
	if (placement.group == writer->groups.count)
		vec_push(&writer->groups, { .state = state });
	return placement;
}

static void place_stacks(struct writer *writer)
{
	size_t count = profile_stack_count(writer->profile);

	writer->placements = xcalloc(count + 1, sizeof(*writer->placements));
	vec_push(&writer->groups, { 0 });
	for (stack_id stack = 1; stack <= count; stack++)
		writer->placements[stack] =
			place_frame(writer, profile_stack(writer->profile, stack));
}

static uint32_t add_function(struct writer *writer, const char *name, string_id file)
{
	const struct frame key = { .name = text_id(writer, name), .file = file };
	size_t known = frames_count(writer->functions);
	Pprof__Function function = PPROF__FUNCTION__INIT;

	/* No system name: given one, pprof would "demangle" <init> away. */
	function.id = frames_intern(writer->functions, &key);
	function.name = key.name;
	function.filename = file;
	if (function.id > known)
		emit_one(writer, function, &function);
	return function.id;
}

static void add_line(struct writer *writer, uint32_t function, uint32_t number)
{
	Pprof__Line line = PPROF__LINE__INIT;

	line.function_id = function;
	line.line = number;
	vec_push(&writer->lines, line);
}

static uint32_t function_of(struct writer *writer, frame_id id)
{
	uint32_t *function = &writer->frame_ids[id].function;
	char name[FRAME_NAME_SIZE];

	if (!*function) {
		frame_name(writer->frames, id, &writer->options, name);
		*function = add_function(
			writer, name, string_in_file(writer, frames_get(writer->frames, id).file));
	}
	return *function;
}

static uint32_t position_in_run(struct writer *writer, frame_id id)
{
	uint32_t *position = &writer->frame_ids[id].position;

	if (!*position) {
		vec_push(&writer->run_frames, id);
		*position = writer->run_frames.count;
	}
	return *position;
}

/* Gives @location the lines and positions that were added since the last one. */
static uint32_t emit_location(struct writer *writer, Pprof__Location *location)
{
	vec_for_each(line, &writer->lines)
		vec_push(&writer->line_pointers, line);
	location->id = ++writer->location_count;
	location->line = writer->line_pointers.items;
	location->n_line = writer->lines.count;
	location->frame = writer->positions.items;
	location->n_frame = writer->positions.count;
	emit_one(writer, location, location);
	writer->lines.count = writer->line_pointers.count = writer->positions.count = 0;
	return location->id;
}

static uint32_t add_location(struct writer *writer, stack_id group)
{
	Pprof__Location location = PPROF__LOCATION__INIT;
	bool all_hidden = !writer->groups.items[group].state;

	for (; group; group = profile_stack(writer->groups_tree, group).parent) {
		frame_id id = profile_stack(writer->groups_tree, group).frame;
		struct frame frame = frames_get(writer->frames, id);

		if (!writer->exported)
			vec_push(&writer->positions, position_in_run(writer, id));
		if (is_shown(writer, &frame) || (all_hidden && !writer->lines.count)) {
			add_line(writer, function_of(writer, id), frame.line);
			location.mapping_id = binary_in_file(writer, frame.binary);
			location.address = frame.address;
		}
	}
	return emit_location(writer, &location);
}

/* This location stands for no frame, so a later report leaves it out and goes by the labels. */
static uint32_t add_pseudo_location(struct writer *writer, const char *name)
{
	Pprof__Location location = PPROF__LOCATION__INIT;

	add_line(writer, add_function(writer, name, 0), 0);
	return emit_location(writer, &location);
}

static void collect_groups(struct writer *writer, labels_id labels)
{
	size_t count = writer->options.group_by.count;
	uint32_t *locations = &writer->group_locations[labels * count];
	char name[FRAME_NAME_SIZE];

	while (count--) {
		if (!locations[count]) {
			group_name(writer->profile, labels, writer->options.group_by.items[count],
				   name);
			locations[count] = add_pseudo_location(writer, name);
		}
		vec_push(&writer->location_ids, locations[count]);
	}
}

static void collect_locations(struct writer *writer, const struct profile_entry *entry)
{
	uint32_t *thread = &writer->thread_locations[entry->labels];
	char name[FRAME_NAME_SIZE];

	writer->location_ids.count = 0;
	for (stack_id stack = entry->stack; stack; stack = writer->placements[stack].before) {
		stack_id group = writer->placements[stack].group;

		if (!writer->groups.items[group].location)
			writer->groups.items[group].location = add_location(writer, group);
		vec_push(&writer->location_ids, writer->groups.items[group].location);
	}
	/* Some readers drop a sample that has no location. */
	if (!entry->stack && !writer->groups.items[0].location)
		writer->groups.items[0].location = add_pseudo_location(writer, "[unknown]");
	if (!entry->stack)
		vec_push(&writer->location_ids, writer->groups.items[0].location);
	if (writer->options.threads && !*thread &&
	    owner_name(writer->profile, entry->labels, FRAME_THREAD, &writer->options, name))
		*thread = add_pseudo_location(writer, name);
	if (*thread)
		vec_push(&writer->location_ids, *thread);
	collect_groups(writer, entry->labels);
}

static void add_label(struct writer *writer, string_id key, string_id value)
{
	Pprof__Label label = PPROF__LABEL__INIT;

	label.key = key;
	label.str = value;
	vec_push(&writer->labels, label);
}

static void collect_labels(struct writer *writer, labels_id id, span_ref span)
{
	size_t count;
	const struct label *set = profile_labels(writer->profile, id, &count);

	writer->labels.count = writer->label_pointers.count = 0;
	for (size_t i = 0; i < count; i++)
		add_label(writer, string_in_file(writer, set[i].key),
			  string_in_file(writer, set[i].value));
	if (span && !profile_label(writer->profile, id, LABEL_TRACE_ID)) {
		const struct id_texts texts =
			id_texts_of(&history_span(profile_history(writer->profile), span)->ids);

		add_label(writer, text_id(writer, LABEL_TRACE_ID), text_id(writer, texts.trace));
		add_label(writer, text_id(writer, LABEL_SPAN_ID), text_id(writer, texts.span));
	}
	vec_for_each(label, &writer->labels)
		vec_push(&writer->label_pointers, label);
}

static void add_sample(struct writer *writer, const struct profile_entry *entry, span_ref span)
{
	const Pprof__Event *event = &writer->events[entry->event];
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	/* Columns count from 1. A count that has no column goes to item 0, which is not written. */
	int64_t *by_column = vec_reserve(&writer->values, writer->columns + 1);

	memset(by_column, 0, (writer->columns + 1) * sizeof(*by_column));
	by_column[event->count_column] = entry->count;
	by_column[event->weight_column] = entry->weight;
	/* A reader drops a sample that has no value, and refuses a negative one. */
	writer->is_exact &=
		entry->count >= 0 && entry->weight >= 0 && (entry->count || entry->weight);
	collect_labels(writer, entry->labels, span);
	collect_locations(writer, entry);
	sample.label = writer->label_pointers.items;
	sample.n_label = writer->labels.count;
	sample.value = by_column + 1;
	sample.n_value = writer->columns;
	sample.location_id = writer->location_ids.items;
	sample.n_location_id = writer->location_ids.count;
	sample.bucket = entry->bucket;
	vec_reserve(&writer->packed_sample, pprof__sample__get_packed_size(&sample));

	size_t size = pprof__sample__pack(&sample, writer->packed_sample.items);

	emit_one(writer, sample, { size, writer->packed_sample.items });
	writer->sample_count++;
}

static void add_entry(struct writer *writer, struct profile_entry entry)
{
	uint32_t *sample = &writer->kind_samples[carving_kind(&writer->carving, &entry)];

	*sample = *sample ?: writer->sample_count + 1;
	if (!writer->labels_ids || (!entry.count && !entry.weight)) {
		add_sample(writer, &entry, 0);
		return;
	}
	for (struct carved_part part; carving_next(&writer->carving, &entry, &part);)
		add_sample(writer, &part.entry, part.moment ? part.moment->span : 0);
}

/* pprof takes the first mapping for the program's. It has no name if that is unknown. */
static void reserve_first_mapping(struct writer *writer)
{
	struct binary binary = profile_main_binary(writer->profile);

	if (!binary.path && !frames_binary_count(writer->frames))
		return;
	binary.path = string_in_file(writer, binary.path);
	binary.build_id = string_in_file(writer, binary.build_id);
	frames_intern_binary(writer->tables, &binary);
}

static void add_mappings(struct writer *writer)
{
	for (binary_id id = 1; id <= frames_binary_count(writer->tables); id++) {
		struct binary binary = frames_binary(writer->tables, id);
		Pprof__Mapping mapping = PPROF__MAPPING__INIT;

		mapping.id = id;
		mapping.memory_limit = MAPPING_LIMIT;
		mapping.filename = binary.path;
		mapping.build_id = binary.build_id;
		/* Or pprof would name the frames again, from whatever is at that path. */
		mapping.has_functions = mapping.has_filenames = true;
		mapping.has_line_numbers = mapping.has_inline_frames = true;
		emit_one(writer, mapping, &mapping);
	}
}

static void add_header(struct writer *writer)
{
	const struct profile_info *info = profile_info(writer->profile);
	Pprof__Profile header = PPROF__PROFILE__INIT;
	Pprof__ValueType period_type = PPROF__VALUE_TYPE__INIT;

	header.time_nanos = info->start_unix_ns;
	header.duration_nanos = info->duration_ns;
	if (profile_event_count(writer->profile)) {
		const struct profile_event *event = profile_event(
			writer->profile, view_event(writer->profile, &writer->options));

		header.default_sample_type = weight_type(writer, event_name(writer, event));
		period_type.type = writer->exported ? text_id(writer, writer->exported->period)
						    : header.default_sample_type;
		period_type.unit = text_id(writer, writer->exported ? writer->exported->period_unit
								    : event->unit);
		header.period_type = &period_type;
		header.period = event->period;
	} else {
		add_column(writer, text_id(writer, "samples"), "count");
	}
	emit(writer, &header);
	if (info->samples) {
		cleanup(freep) char *trust = xasprintf("jprof: %" PRIu64 " samples, %" PRIu64
						       " complete, %" PRIu64 " lost",
						       info->samples, info->complete, info->lost);

		emit_one(writer, comment, text_id(writer, trust));
	}
}

static void add_strings(struct writer *writer)
{
	ProtobufCBinaryData texts[STRINGS_PER_PIECE];
	Pprof__Profile piece = PPROF__PROFILE__INIT;
	size_t last = frames_string_count(writer->tables);

	piece.string_table = texts;
	for (string_id id = 0; id <= last; id++) {
		const char *text = frames_string(writer->tables, id);

		texts[piece.n_string_table++] =
			(ProtobufCBinaryData){ strlen(text), (uint8_t *)text };
		if (piece.n_string_table == ARRAY_SIZE(texts) || id == last) {
			emit(writer, &piece);
			piece.n_string_table = 0;
		}
	}
}

/* Returns the value of @field and sets it to 0. */
#define take_field(field)                          \
	({                                         \
		__typeof__(field) value = (field); \
		(field) = 0;                       \
		value;                             \
	})

static Pprof__Frame stored_frame(struct writer *writer, struct frame frame)
{
	Pprof__Frame stored = PPROF__FRAME__INIT;

	stored.class_name = string_in_file(writer, take_field(frame.class_name));
	stored.name = string_in_file(writer, take_field(frame.name));
	stored.signature = string_in_file(writer, take_field(frame.signature));
	stored.file = string_in_file(writer, take_field(frame.file));
	stored.mapping_id = binary_in_file(writer, take_field(frame.binary));
	stored.line = take_field(frame.line);
	stored.address = take_field(frame.address);
	stored.kind = take_field(frame.kind);
	stored.flags = take_field(frame.flags);
	/* Frames that differ only in a field which is not stored become one when they are read. */
	writer->is_exact &= memcmp(&frame, &(struct frame){ 0 }, sizeof(frame)) == 0;
	return stored;
}

/* The private fields come last, so that a reader can tell a file that was cut short. */
static void add_tables_and_run(struct writer *writer)
{
	const struct profile_info *info = profile_info(writer->profile);
	Pprof__Profile piece = PPROF__PROFILE__INIT;
	Pprof__Run run = PPROF__RUN__INIT;

	run.n_event = profile_event_count(writer->profile);
	run.n_frame = writer->run_frames.count;

	cleanup(freep) Pprof__Event **events = xcalloc(run.n_event + 1, sizeof(*events));
	cleanup(freep) Pprof__Frame **pointers = xcalloc(run.n_frame + 1, sizeof(*pointers));
	cleanup(freep) Pprof__Frame *frames = xcalloc(run.n_frame + 1, sizeof(*frames));

	for (size_t i = 0; i < run.n_event; i++)
		events[i] = &writer->events[i];
	for (size_t i = 0; i < run.n_frame; i++) {
		frames[i] = stored_frame(writer,
					 frames_get(writer->frames, writer->run_frames.items[i]));
		pointers[i] = &frames[i];
	}
	run.version = PPROF_RUN_VERSION;
	run.event = events;
	run.frame = pointers;
	run.bucket_nanos = profile_bucket_ns(writer->profile);
	run.target = string_in_file(writer, info->target);
	run.jvm = string_in_file(writer, info->jvm);
	run.executable = string_in_file(writer, info->executable);
	run.several_processes = info->several_processes;
	run.samples = info->samples;
	run.complete = info->complete;
	run.lost = info->lost;
	run.approximate = info->approximate;
	run.compiled = info->compiled;
	run.exact = info->exact;
	run.quota_periods = info->quota_periods;
	run.throttled_periods = info->throttled_periods;
	if (writer->code)
		run.machine_code = pprof_encode_code(writer->code);
	if (!writer->exported)
		run.history = pprof_encode_history(&writer->carving, writer->kind_samples,
						   writer->tables);
	piece.run = &run;
	add_mappings(writer);
	add_strings(writer);
	if (!writer->exported)
		emit(writer, &piece);
	free(run.machine_code.data);
	free(run.history.data);
}

static void writer_free(struct writer *writer)
{
	vec_free(&writer->pending);
	frames_free(writer->tables);
	frames_free(writer->functions);
	free(writer->strings);
	free(writer->binaries);
	free(writer->frame_ids);
	vec_free(&writer->run_frames);
	profile_free(writer->groups_tree);
	free(writer->placements);
	vec_free(&writer->groups);
	free(writer->thread_locations);
	free(writer->group_locations);
	free(writer->events);
	carving_finish(&writer->carving);
	free(writer->kind_samples);
	vec_free(&writer->positions);
	vec_free(&writer->lines);
	vec_free(&writer->line_pointers);
	vec_free(&writer->labels);
	vec_free(&writer->label_pointers);
	vec_free(&writer->values);
	vec_free(&writer->location_ids);
	vec_free(&writer->packed_sample);
}

/* What goes into a file besides the profile. The fields are as in struct writer. */
struct file_contents {
	const struct machine_code *code;
	const struct pprof_types *exported;
	bool labels_ids;
};

/* Fills in all of *@summary but its bytes. */
static void write_profile(FILE *out, const struct profile *profile,
			  const struct view_options *options, struct file_contents contents,
			  struct pprof_bytes *summary)
{
	const struct frames *frames = profile_frames(profile);
	cleanup(writer_free) struct writer writer = {
		.profile = profile,
		.frames = frames,
		.options = *options,
		.exported = contents.exported,
		.code = contents.code,
		.labels_ids = contents.labels_ids,
		.is_exact = !contents.exported,
		.carving = carving_start(profile, CARVE_BY_SPAN),
		.gzip = gzip_writer_new(out),
		.tables = frames_new(),
		.functions = frames_new(),
		.strings = xcalloc(frames_string_count(frames) + 1, sizeof(string_id)),
		.binaries = xcalloc(frames_binary_count(frames) + 1, sizeof(binary_id)),
		.frame_ids = xcalloc(frames_count(frames) + 1, sizeof(struct frame_ids)),
		.groups_tree = profile_new(),
		.thread_locations = xcalloc(profile_labels_count(profile) + 1, sizeof(uint32_t)),
		.group_locations = xcalloc((profile_labels_count(profile) + 1) *
						   MAX(options->group_by.count, 1),
					   sizeof(uint32_t)),
		.events = xcalloc(profile_event_count(profile) + 1, sizeof(Pprof__Event)),
	};
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	writer.kind_samples = xcalloc(writer.carving.kinds.count + 1, sizeof(uint32_t));
	writer.options.lines = false; /* lines have a field of their own */
	for (event_id event = 0; event < profile_event_count(profile); event++)
		add_event(&writer, event);
	add_header(&writer);
	reserve_first_mapping(&writer);
	place_stacks(&writer);
	for (size_t i = 0; i < count; i++)
		add_entry(&writer, entries[i]);
	add_tables_and_run(&writer);
	flush(&writer);
	summary->uncompressed_size = gzip_writer_finish(writer.gzip);
	summary->is_exact = writer.is_exact;
}

int pprof_write(FILE *out, const struct output_request *request, struct error *err)
{
	const struct view_options *options = request->options;
	cleanup(profile_freep) struct profile *shown = NULL;

	(void)err;
	shown = view_has_filters(options) ? profile_filter(request->profile, options)
					  : view_with_id_labels(request->profile, options);
	write_profile(
		out, shown ?: request->profile, options,
		(struct file_contents){ view_code(request->profile, options), .labels_ids = true },
		&(struct pprof_bytes){ 0 });
	return 0;
}

static struct pprof_bytes encode(const struct profile *profile, const struct pprof_types *exported)
{
	struct pprof_bytes encoded = { 0 };
	FILE *out = open_memstream(&encoded.bytes, &encoded.size);

	if (!out)
		abort();
	write_profile(out, profile, &(struct view_options){ 0 },
		      (struct file_contents){ .exported = exported, .labels_ids = exported },
		      &encoded);
	if (ferror(out) || fclose(out) != 0)
		abort(); /* out of memory, as in xmalloc() */
	return encoded;
}

struct pprof_bytes pprof_encode(const struct profile *profile)
{
	return encode(profile, NULL);
}

struct pprof_bytes pprof_export(const struct profile *profile, const struct pprof_types *types)
{
	return encode(profile, types);
}
