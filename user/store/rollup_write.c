#include "profile/copy.h"
#include "profile/intern.h"
#include "store/checksum.h"
#include "store/rollup.h"
#include "store/rollup_format.h"

#define TOTAL_SHAPE                                           \
	((struct record_shape){ sizeof(struct profile_entry), \
				offsetof(struct profile_entry, count) })

/* The size and hash of some bytes. */
struct extent {
	uint64_t size, hash;
};

struct added_window {
	struct window_file file;
	struct window_stamp stamp;
	struct profile_info info; /* its strings are the dictionary's */
	uint64_t bucket_ns;
	size_t first_event, event_count;
	struct history_summary summary;
	struct extent totals, entries, traces;
};

struct rollup_writer {
	struct profile *dictionary;
	struct copier copier;
	uint64_t copier_serial; /* of the frames that it copies from */
	VEC(struct added_window) windows;
	VEC(struct profile_event) events; /* their texts are the dictionary's */
	byte_list samples; /* the last part of the file */
};

/* A section that is being appended to @out. */
struct section {
	byte_list *out;
	size_t start;
	const struct frames *frames;
	struct frames *texts; /* those that have been written */
};

struct rollup_writer *rollup_writer_new(void)
{
	struct rollup_writer *writer = xnew(struct rollup_writer);

	writer->dictionary = profile_new();
	return writer;
}

void rollup_writer_free(struct rollup_writer *writer)
{
	if (!writer)
		return;
	copier_finish(&writer->copier);
	profile_free(writer->dictionary);
	vec_free(&writer->windows);
	vec_free(&writer->events);
	vec_free(&writer->samples);
	free(writer);
}

size_t rollup_writer_memory(const struct rollup_writer *writer)
{
	return profile_memory(writer->dictionary) + writer->samples.capacity;
}

static inline void put(byte_list *out, uint64_t number)
{
	uint8_t *at = vec_reserve(out, out->count + 10) + out->count;

	for (; number >= 0x80; number >>= 7)
		*at++ = (uint8_t)number | 0x80;
	*at++ = (uint8_t)number;
	out->count = (size_t)(at - out->items);
}

static struct extent extent_from(const byte_list *bytes, size_t start)
{
	size_t size = bytes->count - start;

	return (struct extent){ size, store_checksum(size ? bytes->items + start : NULL, size) };
}

static void put_entry(byte_list *out, const struct profile *header, struct profile_entry entry)
{
	uint64_t usual = (uint64_t)entry.count * profile_event(header, entry.event)->period;
	uint64_t excess = (uint64_t)entry.weight - usual;

	put(out, entry.labels);
	put(out, entry.bucket * profile_event_count(header) + entry.event);
	put(out, entry.stack);
	put(out, (uint64_t)entry.count);
	put(out, (excess << 1) ^ -(excess >> 63));
}

static struct extent put_totals(struct rollup_writer *writer, const struct window_contents *window)
{
	cleanup(record_set_clear) struct record_set totals = { 0 };
	size_t start = writer->samples.count;

	for (size_t i = 0; i < window->count; i++) {
		const struct profile_entry *entry = &window->entries[i];
		const struct profile_entry key = {
			.labels = copier_labels(&writer->copier, entry->labels),
			.event = entry->event,
		};
		uint32_t id = record_set_intern(&totals, TOTAL_SHAPE, &key);
		struct profile_entry *total = record_set_get(&totals, TOTAL_SHAPE, id);

		total->count += entry->count;
		total->weight += entry->weight;
	}
	for (uint32_t id = 1; id <= totals.count; id++)
		put_entry(&writer->samples, window->header,
			  *(struct profile_entry *)record_set_get(&totals, TOTAL_SHAPE, id));
	return extent_from(&writer->samples, start);
}

static struct extent put_entries(struct rollup_writer *writer, const struct window_contents *window)
{
	size_t start = writer->samples.count;

	for (size_t i = 0; i < window->count; i++) {
		struct profile_entry entry = window->entries[i];

		entry.stack = copier_stack(&writer->copier, 0, entry.stack);
		entry.labels = copier_labels(&writer->copier, entry.labels);
		put_entry(&writer->samples, window->header, entry);
	}
	return extent_from(&writer->samples, start);
}

static struct extent put_traces(struct rollup_writer *writer, const struct window_contents *window)
{
	size_t start = writer->samples.count, size;
	cleanup(freep) uint8_t *made = trace_filter_make(profile_history(window->header), &size);
	const struct trace_filter filter =
		size ? (struct trace_filter){ made, size } : window->traces;

	if (filter.size)
		vec_append(&writer->samples, filter.bytes, filter.size);
	return extent_from(&writer->samples, start);
}

void rollup_writer_add(struct rollup_writer *writer, const struct window_contents *window)
{
	struct frames *frames = profile_frames(writer->dictionary);
	const struct profile *header = window->header;
	const struct history *history = profile_history(header);
	uint64_t serial = frames_serial(profile_frames(window->dictionary));
	struct added_window added = {
		.file = window->file,
		.stamp = window->stamp,
		.info = *profile_info(header),
		.bucket_ns = profile_bucket_ns(header),
		.first_event = writer->events.count,
		.event_count = profile_event_count(header),
		.summary = history ? history_summary_of(history) : window->summary,
	};

	if (profile_code(header))
		return;
	if (serial != writer->copier_serial) {
		copier_finish(&writer->copier);
		writer->copier = copier_start(writer->dictionary, window->dictionary);
		writer->copier_serial = serial;
	}
	added.info.target = frames_import_string(frames, profile_frames(header), added.info.target);
	added.info.jvm = frames_import_string(frames, profile_frames(header), added.info.jvm);
	for (event_id id = 0; id < added.event_count; id++) {
		struct profile_event event = *profile_event(header, id);

		event.name = frames_string(frames, frames_intern_string(frames, event.name));
		event.unit = frames_string(frames, frames_intern_string(frames, event.unit));
		vec_push(&writer->events, event);
	}
	added.totals = put_totals(writer, window);
	added.entries = put_entries(writer, window);
	added.traces = put_traces(writer, window);
	vec_push(&writer->windows, added);
}

static struct section section_start(byte_list *out, const struct profile *dictionary)
{
	return (struct section){ out, out->count, profile_frames(dictionary), frames_new() };
}

static struct extent section_finish(struct section *section)
{
	frames_free(section->texts);
	return extent_from(section->out, section->start);
}

static void put_text(struct section *section, const char *text)
{
	size_t known = frames_string_count(section->texts);
	string_id id = frames_intern_string(section->texts, text);

	put(section->out, id);
	if (id > known) {
		put(section->out, strlen(text));
		vec_append(section->out, text, strlen(text));
	}
}

static void put_string(struct section *section, string_id id)
{
	put_text(section, frames_string(section->frames, id));
}

static void put_window(struct section *index, struct added_window *window,
		       const struct profile_event *events)
{
	const uint64_t file[] = { window->file.number,	  window->file.start_unix_ms,
				  window->stamp.size,	  window->stamp.inode,
				  window->stamp.ctime_ns, window->stamp.hash };
	const uint64_t extents[] = { window->totals.size, window->totals.hash, window->entries.size,
				     window->entries.hash };
	const uint64_t *const info[] = ROLLUP_INFO_NUMBERS(&window->info);

	for (size_t i = 0; i < ARRAY_SIZE(file); i++)
		put(index->out, file[i]);
	for (size_t i = 0; i < ARRAY_SIZE(info); i++)
		put(index->out, *info[i]);
	put_string(index, window->info.target);
	put_string(index, window->info.jvm);
	put(index->out, window->info.several_processes);
	put(index->out, window->bucket_ns);
	put(index->out, window->event_count);
	for (size_t i = window->first_event; i < window->first_event + window->event_count; i++) {
		put_text(index, events[i].name);
		put_text(index, events[i].unit);
		put(index->out, events[i].period);
		put(index->out, events[i].shows_weight);
	}
	for (size_t i = 0; i < ARRAY_SIZE(extents); i++)
		put(index->out, extents[i]);
	put(index->out, window->summary.exists);
	if (!window->summary.exists)
		return;
	put(index->out, window->summary.whole_from_ns);
	put(index->out, window->traces.size);
	put(index->out, window->traces.hash);
}

static struct extent put_index(byte_list *out, struct rollup_writer *writer)
{
	struct section index = section_start(out, writer->dictionary);

	put(out, profile_labels_count(writer->dictionary));
	for (labels_id id = 1; id <= profile_labels_count(writer->dictionary); id++) {
		size_t count;
		const struct label *labels = profile_labels(writer->dictionary, id, &count);

		put(out, count);
		for (size_t i = 0; i < count; i++) {
			put_string(&index, labels[i].key);
			put_string(&index, labels[i].value);
		}
	}
	put(out, writer->windows.count);
	vec_for_each(window, &writer->windows)
		put_window(&index, window, writer->events.items);
	return section_finish(&index);
}

static void put_frame(struct section *stacks, struct frame frame)
{
	const uint64_t numbers[] = { frame.binary, frame.line,	frame.address,	 frame.kind,
				     frame.tier,   frame.flags, frame.bci_plus_1 };

	put_string(stacks, frame.class_name);
	put_string(stacks, frame.name);
	put_string(stacks, frame.signature);
	put_string(stacks, frame.file);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		put(stacks->out, numbers[i]);
}

static struct extent put_stacks(byte_list *out, const struct profile *dictionary)
{
	struct section stacks = section_start(out, dictionary);
	size_t node_count = profile_stack_count(dictionary);

	put(out, frames_binary_count(stacks.frames));
	for (binary_id id = 1; id <= frames_binary_count(stacks.frames); id++) {
		put_string(&stacks, frames_binary(stacks.frames, id).path);
		put_string(&stacks, frames_binary(stacks.frames, id).build_id);
	}
	put(out, frames_count(stacks.frames));
	for (frame_id id = 1; id <= frames_count(stacks.frames); id++)
		put_frame(&stacks, frames_get(stacks.frames, id));
	put(out, node_count);
	for (stack_id id = 1; id <= node_count; id++) {
		struct stack_node node = profile_stack(dictionary, id);
		bool is_branch = id - node.parent != 1;

		put(out, (uint64_t)node.frame * 2 + is_branch);
		if (is_branch)
			put(out, id - node.parent);
	}
	return section_finish(&stacks);
}

byte_list rollup_writer_encode(struct rollup_writer *writer)
{
	const char header[ROLLUP_HEADER_SIZE] = ROLLUP_MAGIC;
	struct extent sections[2];
	byte_list out = { 0 };

	vec_append(&out, header, sizeof(header));
	sections[0] = put_index(&out, writer);
	sections[1] = put_stacks(&out, writer->dictionary);
	memcpy(out.items + strlen(ROLLUP_MAGIC), sections, sizeof(sections));
	vec_append(&out, writer->samples.items, writer->samples.count);
	return out;
}
