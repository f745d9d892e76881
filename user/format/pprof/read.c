#include "format/pprof/pprof.h"

#include <inttypes.h>
#include <pprof.pb-c.h>

#include "base/table.h"
#include "base/text.h"
#include "format/gzip.h"
#include "format/pprof/code.h"
#include "format/pprof/history.h"
#include "profile/id_labels.h"
#include "profile/stack_builder.h"

/* A few bytes of a file can stand for a great many frames, messages or columns. */
#define MAX_DECODED_BYTES (1024 * MIB)
#define MAX_FRAMES (256 * MIB)
#define MAX_COLUMNS 256
#define MAX_LABELS 256
#define MAX_TIME_NS (INT64_MAX / 2)
/* Widening may double it, and what is written must be readable again. */
#define LONGEST_FOREIGN_STEP_NS (MAX_TIME_NS / PROFILE_MAX_BUCKETS / 2)

struct stored_event {
	event_id id;
	uint32_t count_column, weight_column; /* from 1; 0: none */
};

struct frame_range {
	uint32_t start, count;
};

struct decoder {
	struct profile *profile;
	struct frames *frames;
	Pprof__Profile *file;
	const char *damage; /* the first thing that was wrong */
	const char *excess; /* the limit that was passed */
	ProtobufCAllocator allocator;
	size_t allocated;

	string_id *strings;
	struct table mappings; /* id -> Pprof__Mapping */
	struct table functions; /* id -> Pprof__Function */
	struct table locations; /* id -> index in @ranges */
	VEC(struct frame_range) ranges;
	VEC(frame_id) location_frames; /* outermost first */
	VEC(frame_id) run_frames;
	VEC(struct stored_event) events;
	int64_t totals[MAX_COLUMNS + 1];
	size_t frames_read;
	struct stack_builder builder;
	bool has_history;
	VEC(struct sample_place) places; /* of each sample, for the history */
};

static bool ok(const struct decoder *decoder)
{
	return !decoder->damage && !decoder->excess;
}

/* Like base/reader.h: a failure is kept, and the caller goes on with a harmless value. */
static bool expect(struct decoder *decoder, bool holds, const char *damage)
{
	if (!holds && ok(decoder))
		decoder->damage = damage;
	return holds;
}

static bool within(struct decoder *decoder, size_t amount, size_t limit, const char *excess)
{
	if (amount > limit && ok(decoder))
		decoder->excess = excess;
	return amount <= limit;
}

static void *allocate(void *context, size_t size)
{
	struct decoder *decoder = context;

	decoder->allocated += size + 16; /* malloc's own share */
	if (!within(decoder, decoder->allocated, MAX_DECODED_BYTES, "1 GiB of decoded tables"))
		return NULL;
	return xmalloc(size);
}

static void release(void *context, void *pointer)
{
	(void)context;
	free(pointer);
}

static ProtobufCBinaryData raw_string(struct decoder *decoder, int64_t index)
{
	if (!expect(decoder, (uint64_t)index < decoder->file->n_string_table,
		    "a string is missing") ||
	    !decoder->file->string_table[index].len)
		return (ProtobufCBinaryData){ 0, (uint8_t *)"" };
	return decoder->file->string_table[index];
}

static string_id string_at(struct decoder *decoder, int64_t index)
{
	ProtobufCBinaryData text = raw_string(decoder, index);

	if (!text.len)
		return 0;
	if (!decoder->strings[index])
		decoder->strings[index] =
			frames_intern_bytes(decoder->frames, (const char *)text.data, text.len);
	return decoder->strings[index];
}

static const char *text_at(struct decoder *decoder, int64_t index)
{
	return frames_string(decoder->frames, string_at(decoder, index));
}

static struct table_slot *define(struct decoder *decoder, struct table *table, uint64_t id)
{
	expect(decoder, id && !table_find(table, id), "an id is zero or used twice");
	return table_insert(table, id ? id : 1);
}

static binary_id binary_of(struct decoder *decoder, const Pprof__Mapping *mapping)
{
	if (!mapping)
		return 0;

	const struct binary binary = { string_at(decoder, mapping->filename),
				       string_at(decoder, mapping->build_id) };

	return frames_intern_binary(decoder->frames, &binary);
}

static void read_run_frame(struct decoder *decoder, const Pprof__Frame *stored)
{
	const struct frame frame = {
		.class_name = string_at(decoder, stored->class_name),
		.name = string_at(decoder, stored->name),
		.signature = string_at(decoder, stored->signature),
		.file = string_at(decoder, stored->file),
		.binary = binary_of(decoder, table_get(&decoder->mappings, stored->mapping_id)),
		.line = stored->line,
		.address = stored->address,
		.kind = stored->kind < FRAME_KIND_COUNT ? stored->kind : FRAME_OTHER,
		.flags = (uint16_t)stored->flags,
	};

	vec_push(&decoder->run_frames, frames_intern(decoder->frames, &frame));
}

static void add_event(struct decoder *decoder, const struct profile_event *event,
		      uint32_t count_column, uint32_t weight_column)
{
	if (expect(decoder, MAX(count_column, weight_column) <= decoder->file->n_sample_type,
		   "an event has no values") &&
	    expect(decoder, profile_find_event(decoder->profile, event->name) < 0,
		   "two sample types have one name"))
		vec_push(&decoder->events, { profile_add_event(decoder->profile, event),
					     count_column, weight_column });
}

static void read_code(struct decoder *decoder, ProtobufCBinaryData bytes)
{
	struct machine_code *code = NULL;

	if (bytes.len && expect(decoder, pprof_decode_code(bytes, &decoder->allocator, &code),
				"its machine code is not valid"))
		profile_set_code(decoder->profile, code);
}

static void read_run(struct decoder *decoder, const Pprof__Run *run)
{
	struct profile_info *info = profile_info(decoder->profile);

	info->target = string_at(decoder, run->target);
	info->jvm = string_at(decoder, run->jvm);
	info->executable = string_at(decoder, run->executable);
	info->several_processes = run->several_processes;
	info->samples = run->samples;
	info->complete = run->complete;
	info->lost = run->lost;
	info->approximate = run->approximate;
	info->compiled = run->compiled;
	info->exact = MIN(run->exact, run->compiled);
	info->quota_periods = run->quota_periods;
	info->throttled_periods = MIN(run->throttled_periods, run->quota_periods);
	if (expect(decoder, run->bucket_nanos <= MAX_TIME_NS / PROFILE_MAX_BUCKETS,
		   "a time is absurd"))
		profile_widen_buckets(decoder->profile, run->bucket_nanos);
	within(decoder, run->n_event, MAX_COLUMNS, "256 sample types");
	for (size_t i = 0; i < run->n_event && ok(decoder); i++) {
		const Pprof__Event *stored = run->event[i];
		const struct profile_event event = { text_at(decoder, stored->name),
						     text_at(decoder, stored->unit), stored->period,
						     stored->shows_weight };

		add_event(decoder, &event, stored->count_column, stored->weight_column);
	}
	for (size_t i = 0; i < run->n_frame; i++)
		read_run_frame(decoder, run->frame[i]);
	read_code(decoder, run->machine_code);
}

/* The column, from 1, of a sample type; 0 if there is none. */
static uint32_t column_of(struct decoder *decoder, const char *type, const char *unit)
{
	for (size_t i = 0; i < decoder->file->n_sample_type; i++) {
		if (strcmp(text_at(decoder, decoder->file->sample_type[i]->type), type) == 0 &&
		    (!unit ||
		     strcmp(text_at(decoder, decoder->file->sample_type[i]->unit), unit) == 0))
			return i + 1;
	}
	return 0;
}

static void add_foreign_event(struct decoder *decoder, uint32_t column, uint32_t count_column)
{
	const Pprof__Profile *file = decoder->file;
	struct profile_event event = {
		.name = text_at(decoder, file->sample_type[column - 1]->type),
		.unit = text_at(decoder, file->sample_type[column - 1]->unit),
	};

	if (strcmp(event.unit, "count") == 0 || !*event.unit) {
		event.unit = "count";
		count_column = column;
	}
	event.shows_weight = !count_column;
	if (file->period_type && strcmp(text_at(decoder, file->period_type->unit), event.unit) == 0)
		event.period = MAX(file->period, 0);
	add_event(decoder, &event, count_column, column);
}

/* Each sample type is an event, the default one first; but a CPU profile's two make one. */
static void read_foreign_events(struct decoder *decoder)
{
	const Pprof__Profile *file = decoder->file;
	uint32_t cpu = column_of(decoder, "cpu", "nanoseconds");
	uint32_t samples = cpu ? column_of(decoder, "samples", "count") : 0;
	uint32_t first = column_of(decoder, text_at(decoder, file->default_sample_type), NULL);

	first = first ? first : file->n_sample_type;
	first = first == samples ? cpu : first;
	add_foreign_event(decoder, first, first == cpu ? samples : 0);
	for (uint32_t column = 1; column <= file->n_sample_type; column++) {
		if (column != first && column != samples)
			add_foreign_event(decoder, column, column == cpu ? samples : 0);
	}
}

static struct frame unnamed_frame(struct decoder *decoder, const Pprof__Location *location)
{
	const Pprof__Mapping *mapping = table_get(&decoder->mappings, location->mapping_id);
	const char *file = mapping ? basename(text_at(decoder, mapping->filename)) : "";
	cleanup(freep) char *name =
		xasprintf(*file == '[' ? "%s" : "[%s]", *file ? file : "unknown");

	return (struct frame){
		.name = frames_intern_string(decoder->frames, name),
		.binary = binary_of(decoder, mapping),
		.address = location->address -
			   (mapping ? mapping->memory_start - mapping->file_offset : 0),
		.kind = mapping ? FRAME_NATIVE : FRAME_OTHER,
	};
}

static struct frame named_frame(struct decoder *decoder, const Pprof__Location *location,
				size_t index)
{
	const Pprof__Line *line = location->line[index];
	const Pprof__Function *function = table_get(&decoder->functions, line->function_id);

	if (!expect(decoder, function, "a function is missing"))
		return (struct frame){ 0 };

	const char *name =
		text_at(decoder, function->name ? function->name : function->system_name);
	struct frame frame = frame_parse(decoder->frames, name, strlen(name));

	frame.file = string_at(decoder, function->filename);
	frame.binary = binary_of(decoder, table_get(&decoder->mappings, location->mapping_id));
	if (!(frame.flags & FRAME_VERBATIM) && line->line > 0 && line->line <= UINT32_MAX)
		frame.line = line->line;
	if (index + 1 < location->n_line)
		frame.flags |= FRAME_NATIVE_INLINED;
	return frame;
}

static void read_location(struct decoder *decoder, const Pprof__Location *location)
{
	size_t start = decoder->location_frames.count;

	if (decoder->file->run) {
		for (size_t i = location->n_frame; i-- > 0;) {
			uint32_t index = location->frame[i] - 1;

			if (expect(decoder, index < decoder->run_frames.count,
				   "a frame is missing"))
				vec_push(&decoder->location_frames,
					 decoder->run_frames.items[index]);
		}
	} else if (expect(decoder, !location->n_frame, "its end is missing")) {
		for (size_t i = MAX(location->n_line, 1); i-- > 0;) {
			struct frame frame = location->n_line ? named_frame(decoder, location, i)
							      : unnamed_frame(decoder, location);

			vec_push(&decoder->location_frames, frames_intern(decoder->frames, &frame));
		}
	}
	define(decoder, &decoder->locations, location->id)->value = decoder->ranges.count;
	vec_push(&decoder->ranges, { start, decoder->location_frames.count - start });
}

static stack_id read_stack(struct decoder *decoder, const Pprof__Sample *sample)
{
	for (size_t i = sample->n_location_id; i-- > 0;) {
		const struct table_slot *slot =
			table_find(&decoder->locations, sample->location_id[i]);
		if (!expect(decoder, slot, "a location is missing"))
			break;

		struct frame_range range = decoder->ranges.items[slot->value];
		if (!within(decoder, decoder->builder.depth + range.count, PROFILE_MAX_DEPTH,
			    "131,072 frames in a stack"))
			break;
		for (uint32_t k = range.start; k < range.start + range.count; k++)
			stack_builder_push(&decoder->builder, decoder->profile,
					   decoder->location_frames.items[k]);
	}
	decoder->frames_read += decoder->builder.depth;
	within(decoder, decoder->frames_read, MAX_FRAMES, "2^28 frames in all");
	return stack_builder_end(&decoder->builder);
}

static labels_id read_labels(struct decoder *decoder, const Pprof__Sample *sample)
{
	struct label labels[MAX_LABELS];
	size_t count = 0;

	if (!within(decoder, sample->n_label, MAX_LABELS, "256 labels on a sample"))
		return 0;
	for (size_t i = 0; i < sample->n_label; i++) {
		const Pprof__Label *label = sample->label[i];
		char number[24];

		if (decoder->has_history && label_is_id(text_at(decoder, label->key)))
			continue;
		labels[count] = (struct label){ string_at(decoder, label->key),
						string_at(decoder, label->str) };
		if (!label->str && label->num) {
			snprintf(number, sizeof(number), "%" PRId64, label->num);
			labels[count].value = frames_intern_string(decoder->frames, number);
		}
		count++;
	}
	return profile_intern_labels(decoder->profile, labels, count);
}

static void check_values(struct decoder *decoder, const Pprof__Sample *sample)
{
	expect(decoder, sample->bucket < PROFILE_MAX_BUCKETS, "a time is absurd");
	expect(decoder, sample->n_value == decoder->file->n_sample_type,
	       "a sample has the wrong number of values");
	for (size_t i = 0; i < sample->n_value && ok(decoder); i++) {
		if (expect(decoder, sample->value[i] >= 0,
			   "a value is negative, as in a saved diff; give --base the original") &&
		    within(decoder, sample->value[i], PROFILE_MAX_TOTAL - decoder->totals[i],
			   "a total of 2^62"))
			decoder->totals[i] += sample->value[i];
	}
}

static void read_sample(struct decoder *decoder, const Pprof__Sample *sample)
{
	stack_id stack = read_stack(decoder, sample);
	labels_id labels = read_labels(decoder, sample);

	check_values(decoder, sample);
	if (decoder->has_history)
		vec_push(&decoder->places, { stack, labels });
	for (size_t i = 0; i < decoder->events.count && ok(decoder); i++) {
		struct stored_event event = decoder->events.items[i];
		int64_t count = event.count_column ? sample->value[event.count_column - 1] : 0;
		int64_t weight = event.weight_column ? sample->value[event.weight_column - 1] : 0;

		if (count || weight)
			profile_add(decoder->profile, stack, labels, event.id,
				    sample->bucket * profile_bucket_ns(decoder->profile), count,
				    weight);
	}
	within(decoder, profile_memory(decoder->profile), PROFILE_MAX_MEMORY, "2 GiB of stacks");
}

static void read_samples(struct decoder *decoder)
{
	size_t allocated = decoder->allocated;

	for (size_t i = 0; i < decoder->file->n_sample && ok(decoder); i++) {
		ProtobufCBinaryData packed = decoder->file->sample[i];
		Pprof__Sample *sample =
			pprof__sample__unpack(&decoder->allocator, packed.len, packed.data);

		if (!expect(decoder, sample, "a sample does not parse"))
			return;
		read_sample(decoder, sample);
		pprof__sample__free_unpacked(sample, &decoder->allocator);
		decoder->allocated = allocated;
	}
}

static string_id history_string(void *decoder, int64_t index)
{
	return string_at(decoder, index);
}

static void read_history(struct decoder *decoder)
{
	const struct history_source source = { decoder->places.items, decoder->places.count,
					       history_string, decoder };

	expect(decoder,
	       pprof_decode_history(decoder->file->run->history, &decoder->allocator, &source,
				    decoder->profile),
	       "its history is not valid");
}

static void read_file(struct decoder *decoder)
{
	const Pprof__Profile *file = decoder->file;
	struct profile_info *info = profile_info(decoder->profile);

	if (!expect(decoder, file->n_sample_type && file->n_string_table,
		    "its tables are missing") ||
	    !within(decoder, file->n_sample_type, MAX_COLUMNS, "256 sample types"))
		return;
	decoder->strings = xcalloc(file->n_string_table, sizeof(*decoder->strings));
	info->start_unix_ns = MIN(MAX(file->time_nanos, 0), MAX_TIME_NS);
	info->duration_ns = MIN(MAX(file->duration_nanos, 0), MAX_TIME_NS);
	for (size_t i = 0; i < file->n_mapping; i++)
		define(decoder, &decoder->mappings, file->mapping[i]->id)->pointer =
			file->mapping[i];
	for (size_t i = 0; i < file->n_function; i++)
		define(decoder, &decoder->functions, file->function[i]->id)->pointer =
			file->function[i];
	if (file->run)
		read_run(decoder, file->run);
	else
		read_foreign_events(decoder);
	if (!file->run && file->n_mapping)
		info->executable = string_at(decoder, file->mapping[0]->filename);
	for (size_t i = 0; i < file->n_location && ok(decoder); i++)
		read_location(decoder, file->location[i]);
	decoder->has_history = file->run && file->run->history.len;
	read_samples(decoder);
	if (decoder->has_history && ok(decoder))
		read_history(decoder);
}

static void decoder_free(struct decoder *decoder)
{
	if (decoder->file)
		pprof__profile__free_unpacked(decoder->file, &decoder->allocator);
	profile_free(decoder->profile);
	free(decoder->strings);
	table_clear(&decoder->mappings, NULL);
	table_clear(&decoder->functions, NULL);
	table_clear(&decoder->locations, NULL);
	vec_free(&decoder->ranges);
	vec_free(&decoder->location_frames);
	vec_free(&decoder->run_frames);
	vec_free(&decoder->events);
	vec_free(&decoder->places);
	stack_builder_free(&decoder->builder);
}

static int too_large(const char *limit, struct error *err)
{
	return error_set(
		err, -EFBIG,
		"too large: the limit for a pprof file is %s; record for less time, or filter it",
		limit);
}

static int decode(const void *bytes, size_t size, struct profile **out, bool *is_foreign,
		  struct error *err)
{
	cleanup(decoder_free) struct decoder decoder = { .profile = profile_new() };

	decoder.frames = profile_frames(decoder.profile);
	decoder.allocator = (ProtobufCAllocator){ allocate, release, &decoder };
	decoder.file = pprof__profile__unpack(&decoder.allocator, size, bytes);
	if (decoder.file && decoder.file->run && decoder.file->run->version > PPROF_RUN_VERSION)
		return error_set(
			err, -ENOTSUP,
			"it has format version %u, and this jprof reads up to %d: upgrade jprof",
			decoder.file->run->version, PPROF_RUN_VERSION);
	if (expect(&decoder, decoder.file, "it does not parse"))
		read_file(&decoder);
	if (decoder.excess)
		return too_large(decoder.excess, err);
	if (decoder.damage)
		return error_set(err, -EBADMSG,
				 "truncated, damaged or not a pprof file (%s): check how it was "
				 "made and copied",
				 decoder.damage);
	*is_foreign = !decoder.file->run;
	*out = take(decoder.profile);
	return 0;
}

static int expand_and_decode(const void *bytes, size_t size, struct profile **out, bool *is_foreign,
			     struct error *err)
{
	cleanup(freep) uint8_t *expanded = NULL;

	if (size > PPROF_MAX_BYTES)
		return too_large("256 MiB uncompressed", err);
	if (!gzip_is_compressed(bytes, size))
		return decode(bytes, size, out, is_foreign, err);

	int rc = gzip_expand(bytes, size, PPROF_MAX_BYTES, &expanded, &size, err);

	return rc < 0 ? rc : decode(expanded, size, out, is_foreign, err);
}

int pprof_decode(const void *bytes, size_t size, struct profile **out, struct error *err)
{
	return expand_and_decode(bytes, size, out, &(bool){ false }, err);
}

bool pprof_recognises(const struct input_source *source)
{
	const char *line_end, *line = input_first_line(source, &line_end);
	/* The tag of pprof's first field is a newline, so its first "line" may be very short. */
	const char *end = MIN(MAX(line_end, line + 16), source->start + source->start_size);

	if (!source->start_size)
		return text_ends_with(source->name, ".pb.gz") ||
		       text_ends_with(source->name, ".pprof");
	for (const char *at = line; at < end; at++) {
		if (iscntrl((unsigned char)*at) && !isspace((unsigned char)*at))
			return !text_ends_with(source->name, ".folded");
	}
	return false;
}

int pprof_read(const struct input_source *source, struct profile **out, struct error *err)
{
	VEC(char) bytes = { 0 };
	int size;

	vec_append(&bytes, source->start, source->start_size);
	do {
		vec_reserve(&bytes, bytes.count + MIB);
		size = gzread(source->rest, bytes.items + bytes.count, MIB);
		bytes.count += MAX(size, 0);
	} while (size > 0 && bytes.count <= PPROF_MAX_BYTES);

	bool is_foreign = false;
	int rc = expand_and_decode(bytes.items, bytes.count, out, &is_foreign, err);

	vec_free(&bytes);
	/* Another tool's samples have no times, so they make one step. */
	if (is_foreign)
		profile_widen_buckets(
			*out, MIN(profile_info(*out)->duration_ns, LONGEST_FOREIGN_STEP_NS));
	return rc < 0 ? error_wrap(err, rc, "%s", source->name) : 0;
}
