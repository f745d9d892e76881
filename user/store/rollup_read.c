#include <fcntl.h>
#include <sys/stat.h>

#include "base/reader.h"
#include "profile/id_labels.h"
#include "store/checksum.h"
#include "store/rollup.h"
#include "store/rollup_format.h"

/* These are no tighter than the limits of a window's own file. */
#define MAX_LABELS 256
#define MAX_EVENTS 256
#define MAX_TIME_NS (INT64_MAX / 2)
#define MAX_FILE_SIZE (64 * MIB)

struct extent {
	uint64_t offset, size, hash;
};

struct indexed_window {
	struct window_file file;
	struct window_stamp stamp;
	struct profile_info info; /* its strings are the dictionary's */
	uint64_t bucket_ns;
	size_t first_event, event_count;
	struct history_summary summary;
	struct extent totals, entries, traces;
};

/* What each number in the file stands for in the dictionary. Item 0 is 0. */
typedef VEC(uint32_t) id_list;

struct rollup {
	int fd;
	size_t size;
	struct extent stacks;
	struct profile *dictionary;
	bool has_stacks, has_id_labels;
	id_list label_sets;
	VEC(struct indexed_window) windows;
	VEC(struct profile_event) events;

	/* Of the window that was found last. */
	const struct indexed_window *found;
	struct profile *header;
	entry_list entries;
	uint8_t *traces;
};

/* Part of the file, whose hash is right. As in base/reader.h, a failure is kept. */
struct section {
	struct reader reader;
	uint8_t *bytes;
	struct frames *frames;
	id_list texts;
};

static struct section section_load(const struct rollup *rollup, struct extent extent)
{
	struct section section = { .reader.failed = true,
				   .frames = profile_frames(rollup->dictionary) };

	if (extent.offset > rollup->size || extent.size > rollup->size - extent.offset)
		return section;
	section.bytes = xmalloc(extent.size + 1);
	if (pread(rollup->fd, section.bytes, extent.size, (off_t)extent.offset) ==
		    (ssize_t)extent.size &&
	    store_checksum(section.bytes, extent.size) == extent.hash)
		section.reader = reader_at(section.bytes, extent.size, 0);
	return section;
}

static void section_free(struct section *section)
{
	free(section->bytes);
	vec_free(&section->texts);
}

static inline bool expect(struct reader *reader, bool holds)
{
	reader->failed |= !holds;
	return holds;
}

static inline uint64_t get(struct reader *reader)
{
	uint64_t number = 0;

	for (unsigned int shift = 0; shift < 64 && reader->offset < reader->length; shift += 7) {
		uint8_t byte = reader->bytes[reader->offset++];

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	reader->failed = true;
	return 0;
}

static inline uint64_t get_up_to(struct reader *reader, uint64_t most)
{
	uint64_t number = get(reader);

	return expect(reader, number <= most) ? number : 0;
}

/* A count of items that take a byte or more each. */
static size_t get_count(struct reader *reader)
{
	return get_up_to(reader, reader_left(reader));
}

static inline uint32_t get_id(struct reader *reader, const id_list *ids)
{
	return ids->items[get_up_to(reader, ids->count - 1)];
}

static string_id get_string(struct section *section)
{
	uint64_t number = get_up_to(&section->reader, section->texts.count + 1);

	if (number > section->texts.count) {
		size_t length = get_up_to(&section->reader, FRAMES_MAX_STRING);
		const char *text = reader_bytes(&section->reader, length);

		vec_push(&section->texts,
			 text ? frames_intern_bytes(section->frames, text, length) : 0);
	}
	return number ? section->texts.items[number - 1] : 0;
}

static void get_label_set(struct rollup *rollup, struct section *index)
{
	struct label labels[MAX_LABELS];
	size_t count = get_up_to(&index->reader, MAX_LABELS);

	for (size_t i = 0; i < count; i++) {
		labels[i].key = get_string(index);
		labels[i].value = get_string(index);
	}
	vec_push(&rollup->label_sets, profile_intern_labels(rollup->dictionary, labels, count));
}

/* Moves *@offset past it. */
static struct extent get_extent(struct reader *reader, uint64_t *offset)
{
	struct extent extent = { .offset = *offset };

	extent.size = get_up_to(reader, MAX_FILE_SIZE);
	extent.hash = get(reader);
	*offset += extent.size;
	return extent;
}

static void get_event(struct rollup *rollup, struct section *index)
{
	struct profile_event event;

	event.name = frames_string(index->frames, get_string(index));
	event.unit = frames_string(index->frames, get_string(index));
	event.period = get(&index->reader);
	event.shows_weight = get(&index->reader);
	vec_push(&rollup->events, event);
}

static void get_window(struct rollup *rollup, struct section *index, uint64_t *offset)
{
	struct reader *reader = &index->reader;
	struct indexed_window window = { .first_event = rollup->events.count };
	uint64_t *const file[] = { &window.file.number,	   &window.file.start_unix_ms,
				   &window.stamp.size,	   &window.stamp.inode,
				   &window.stamp.ctime_ns, &window.stamp.hash };
	uint64_t *const info[] = ROLLUP_INFO_NUMBERS(&window.info);

	for (size_t i = 0; i < ARRAY_SIZE(file); i++)
		*file[i] = get(reader);
	for (size_t i = 0; i < ARRAY_SIZE(info); i++)
		*info[i] = get(reader);
	expect(reader, MAX(window.info.start_unix_ns, window.info.duration_ns) <= MAX_TIME_NS);
	expect(reader, window.file.start_unix_ms <= MAX_TIME_NS / 1000);
	window.info.target = get_string(index);
	window.info.jvm = get_string(index);
	window.info.several_processes = get(reader);
	window.bucket_ns = get_up_to(reader, MAX_TIME_NS / PROFILE_MAX_BUCKETS);
	window.event_count = get_up_to(reader, MAX_EVENTS);
	for (size_t i = 0; i < window.event_count; i++)
		get_event(rollup, index);
	window.totals = get_extent(reader, offset);
	window.entries = get_extent(reader, offset);
	window.summary.exists = get_up_to(reader, 1);
	if (window.summary.exists) {
		window.summary.whole_from_ns = get_up_to(reader, MAX_TIME_NS);
		window.traces = get_extent(reader, offset);
		window.summary.has_spans = window.traces.size;
	}
	vec_push(&rollup->windows, window);
}

static bool load_index(struct rollup *rollup)
{
	uint8_t header[ROLLUP_HEADER_SIZE];

	if (pread(rollup->fd, header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header, ROLLUP_MAGIC, strlen(ROLLUP_MAGIC)) != 0)
		return false;

	struct reader fields = reader_at(header, sizeof(header), strlen(ROLLUP_MAGIC));
	struct extent extent = { .offset = sizeof(header) };

	extent.size = reader_unsigned(&fields, 8);
	extent.hash = reader_unsigned(&fields, 8);
	rollup->stacks.offset = extent.offset + extent.size;
	rollup->stacks.size = reader_unsigned(&fields, 8);
	rollup->stacks.hash = reader_unsigned(&fields, 8);

	cleanup(section_free) struct section index = section_load(rollup, extent);
	uint64_t offset = rollup->stacks.offset + rollup->stacks.size;

	vec_push(&rollup->label_sets, 0);
	for (size_t left = get_count(&index.reader); left && !index.reader.failed; left--)
		get_label_set(rollup, &index);
	vec_for_each(text, &index.texts)
		rollup->has_id_labels |= label_is_id(frames_string(index.frames, *text));
	for (size_t left = get_count(&index.reader); left && !index.reader.failed; left--)
		get_window(rollup, &index, &offset);
	return !index.reader.failed && offset == rollup->size;
}

int rollup_open(int folder, struct rollup_file file, struct rollup **out)
{
	cleanup(rollup_freep) struct rollup *rollup = xnew(struct rollup);
	char name[ROLLUP_NAME_SIZE];
	struct stat status;

	rollup_file_name(file, name);
	rollup->fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	if (rollup->fd < 0)
		return errno == ENOENT ? -ENOENT : -EBADMSG;
	if (fstat(rollup->fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    (size_t)status.st_size > MAX_FILE_SIZE)
		return -EBADMSG;
	rollup->size = (size_t)status.st_size;
	rollup->dictionary = profile_new();
	if (!load_index(rollup))
		return -EBADMSG;
	/* Eviction goes by the name, so a roll-up must hold no window that its name leaves out. */
	vec_for_each(window, &rollup->windows) {
		if (!rollup_covers(file, window->file.number))
			return -EBADMSG;
	}
	*out = take(rollup);
	return 0;
}

void rollup_free(struct rollup *rollup)
{
	if (!rollup)
		return;
	closep(&rollup->fd);
	profile_free(rollup->dictionary);
	profile_free(rollup->header);
	vec_free(&rollup->label_sets);
	vec_free(&rollup->windows);
	vec_free(&rollup->events);
	vec_free(&rollup->entries);
	free(rollup->traces);
	free(rollup);
}

size_t rollup_file_size(const struct rollup *rollup)
{
	return rollup->size;
}

static binary_id get_binary(struct section *stacks)
{
	struct binary binary;

	binary.path = get_string(stacks);
	binary.build_id = get_string(stacks);
	return frames_intern_binary(stacks->frames, &binary);
}

static frame_id get_frame(struct section *stacks, const id_list *binaries)
{
	struct reader *reader = &stacks->reader;
	struct frame frame;

	frame.class_name = get_string(stacks);
	frame.name = get_string(stacks);
	frame.signature = get_string(stacks);
	frame.file = get_string(stacks);
	frame.binary = get_id(reader, binaries);
	frame.line = get_up_to(reader, UINT32_MAX);
	frame.address = get(reader);
	frame.kind = get_up_to(reader, FRAME_KIND_COUNT - 1);
	frame.tier = get_up_to(reader, TIER_C2);
	frame.flags = get_up_to(reader, UINT16_MAX);
	frame.bci_plus_1 = get_up_to(reader, UINT32_MAX);
	return frames_intern(stacks->frames, &frame);
}

/* Takes @reader by value, so that it stays in registers. */
static bool get_nodes(struct reader reader, const id_list *frames, struct profile *dictionary)
{
	size_t count = get_count(&reader);
	struct stack_node *nodes = xreallocarray(NULL, count + 1, sizeof(*nodes));
	cleanup(freep) uint32_t *depths = xreallocarray(NULL, count + 1, sizeof(*depths));

	depths[0] = 0;
	for (size_t id = 1; id <= count && !reader.failed; id++) {
		uint64_t code = get_up_to(&reader, 2 * frames->count - 1);
		uint64_t distance = code & 1 ? get(&reader) : 1;

		if (!expect(&reader, code >= 2 && distance >= 1 && distance <= id))
			break;
		nodes[id - 1] = (struct stack_node){ id - distance, frames->items[code / 2] };
		depths[id] = depths[id - distance] + 1;
		expect(&reader, depths[id] <= PROFILE_MAX_DEPTH);
	}
	profile_adopt_stacks(dictionary, nodes, reader.failed ? 0 : count);
	return !reader.failed;
}

bool rollup_load_stacks(struct rollup *rollup)
{
	cleanup(section_free) struct section stacks = section_load(rollup, rollup->stacks);
	id_list binaries = { 0 }, frames = { 0 };

	vec_push(&binaries, 0);
	vec_push(&frames, 0);
	for (size_t left = get_count(&stacks.reader); left && !stacks.reader.failed; left--)
		vec_push(&binaries, get_binary(&stacks));
	for (size_t left = get_count(&stacks.reader); left && !stacks.reader.failed; left--)
		vec_push(&frames, get_frame(&stacks, &binaries));
	rollup->has_stacks = get_nodes(stacks.reader, &frames, rollup->dictionary);
	vec_free(&binaries);
	vec_free(&frames);
	return rollup->has_stacks;
}

/* NULL if two of its events have one name. */
static struct profile *make_header(const struct rollup *rollup, const struct indexed_window *window)
{
	cleanup(profile_freep) struct profile *header = profile_new();
	const struct frames *from = profile_frames(rollup->dictionary);
	struct profile_info *info = profile_info(header);

	*info = window->info;
	info->target = frames_import_string(profile_frames(header), from, info->target);
	info->jvm = frames_import_string(profile_frames(header), from, info->jvm);
	profile_widen_buckets(header, window->bucket_ns);
	for (size_t i = 0; i < window->event_count; i++) {
		const struct profile_event *event = &rollup->events.items[window->first_event + i];

		if (profile_find_event(header, event->name) >= 0)
			return NULL;
		profile_add_event(header, event);
	}
	return take(header);
}

bool rollup_find(struct rollup *rollup, struct window_file file, struct window_contents *out)
{
	size_t at = count_leading(i, rollup->windows.count,
				  rollup->windows.items[i].file.number < file.number);

	if (at == rollup->windows.count)
		return false;
	rollup->found = &rollup->windows.items[at];
	if (rollup->found->file.number != file.number ||
	    rollup->found->file.start_unix_ms != file.start_unix_ms)
		return false;
	profile_free(rollup->header);
	rollup->header = make_header(rollup, rollup->found);
	*out = (struct window_contents){ .file = file,
					 .stamp = rollup->found->stamp,
					 .header = rollup->header,
					 .dictionary = rollup->dictionary,
					 .summary = rollup->found->summary,
					 .has_id_labels = rollup->has_id_labels };
	return rollup->header;
}

bool rollup_load_entries(struct rollup *rollup, bool only_totals, struct window_contents *out)
{
	const struct indexed_window *window = rollup->found;
	cleanup(section_free) struct section section =
		section_load(rollup, only_totals ? window->totals : window->entries);
	struct reader reader = section.reader;
	uint32_t event_count = window->event_count;
	size_t last_stack =
		rollup->has_stacks ? profile_stack_count(rollup->dictionary) : UINT32_MAX;
	struct profile_sums sums[MAX_EVENTS];

	memset(sums, 0, event_count * sizeof(*sums));
	rollup->entries.count = 0;
	while (reader_left(&reader) && expect(&reader, event_count)) {
		struct profile_entry entry = { .labels = get_id(&reader, &rollup->label_sets) };
		uint32_t place = get_up_to(&reader, PROFILE_MAX_BUCKETS * event_count - 1);

		entry.bucket = place / event_count;
		entry.event = place % event_count;
		entry.stack = get_up_to(&reader, last_stack);
		/* An id that the dictionary lacks must reach no caller. */
		if (!rollup->has_stacks)
			entry.stack = 0;

		struct profile_sums *sum = &sums[entry.event];
		uint64_t period = rollup->events.items[window->first_event + entry.event].period;
		uint64_t count = get_up_to(&reader, PROFILE_MAX_TOTAL - sum->count);
		uint64_t excess = get(&reader);
		uint64_t weight = count * period + ((excess >> 1) ^ -(excess & 1));

		if (!expect(&reader, weight <= (uint64_t)(PROFILE_MAX_TOTAL - sum->weight)))
			break;
		sum->count += entry.count = (int64_t)count;
		sum->weight += entry.weight = (int64_t)weight;
		vec_push(&rollup->entries, entry);
	}
	for (event_id event = 0; event < event_count; event++)
		profile_add(rollup->header, 0, 0, event, 0, sums[event].count, sums[event].weight);
	out->entries = rollup->entries.items;
	out->count = rollup->entries.count;
	return !reader.failed;
}

bool rollup_load_traces(struct rollup *rollup, struct window_contents *out)
{
	if (!rollup->found->summary.has_spans)
		return true;

	struct section section = section_load(rollup, rollup->found->traces);

	free(rollup->traces);
	rollup->traces = section.bytes;
	out->traces = (struct trace_filter){ section.bytes, rollup->found->traces.size };
	return !section.reader.failed;
}

static bool is_intact(const struct rollup *rollup, struct extent extent)
{
	cleanup(section_free) struct section section = section_load(rollup, extent);

	return !section.reader.failed;
}

enum window_state rollup_check(const struct rollup *rollup, int folder)
{
	enum window_state worst = WINDOW_UNTOUCHED;

	if (!is_intact(rollup, rollup->stacks))
		return WINDOW_CHANGED;
	vec_for_each(window, &rollup->windows) {
		struct window_stamp stamp = window->stamp;
		enum window_state state = window_check(folder, window->file, &stamp);

		if (state == WINDOW_CHANGED || !is_intact(rollup, window->totals) ||
		    !is_intact(rollup, window->entries) ||
		    (window->traces.size && !is_intact(rollup, window->traces)))
			return WINDOW_CHANGED;
		/* A window that was rolled up at once has always been known by its bytes alone. */
		if (window->stamp.ctime_ns)
			worst = MAX(worst, state);
	}
	return worst;
}
