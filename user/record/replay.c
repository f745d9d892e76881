#include "record/replay.h"

#include "base/clock.h"
#include "codemap/live.h"
#include "target/snapshot.h"

/* One walk of a case. While it is recorded, what the case lacks is fetched from @subject. */
struct replaying {
	struct native_substitute native;
	struct replay_case *replay;
	struct subject *subject;
	struct table sites; /* copies, since the stepper writes to them */
};

struct replay_case *replay_case_new(void)
{
	struct replay_case *replay = xnew(struct replay_case);

	replay->frames = frames_new();
	replay->memory = snapshot_new(NULL);
	return replay;
}

void replay_case_free(struct replay_case *replay)
{
	if (!replay)
		return;
	frames_free(replay->frames);
	free(replay->sample);
	memory_free(replay->memory);
	jvm_free(replay->jvm);
	vec_for_each(symbol, &replay->symbols)
		free(symbol->name);
	vec_free(&replay->symbols);
	table_clear(&replay->sites, free);
	table_clear(&replay->code, NULL);
	vec_free(&replay->stack);
	free(replay);
}

static uint64_t find_symbol(void *context, const char *name)
{
	struct replaying *replaying = context;
	struct replay_case *replay = replaying->replay;

	vec_for_each(symbol, &replay->symbols) {
		if (strcmp(symbol->name, name) == 0)
			return symbol->address;
	}
	if (!replaying->subject)
		return 0;
	vec_push(
		&replay->symbols,
		(struct replay_symbol){ xstrdup(name), jvm_symbol(replaying->subject->jvm, name) });
	return replay->symbols.items[replay->symbols.count - 1].address;
}

static struct site *copy_site(const struct site *site)
{
	return xmemdup(site, sizeof(*site) + site->frame_count * sizeof(*site->frames));
}

/* A case keeps no more of a native frame than it takes to print it and to hide it. */
static frame_id import_frame(struct frames *into, const struct frames *from, frame_id id)
{
	const struct frame frame = frames_get(from, id);
	struct frame copy = { .name = frames_intern_string(into, frames_string(from, frame.name)),
			      .line = frame.line,
			      .kind = frame.kind,
			      .flags = frame.flags };

	if (frame.binary) {
		const char *name =
			basename(frames_string(from, frames_binary(from, frame.binary).path));

		copy.binary = frames_intern_binary(
			into, &(struct binary){ .path = frames_intern_string(into, name) });
	}
	return frames_intern(into, &copy);
}

static void record_site(struct replaying *replaying, uint64_t pc, bool at_return)
{
	struct subject *subject = replaying->subject;
	const struct site *live = native_space_site(subject->space, pc, at_return);

	if (!live)
		return;
	struct site *site = copy_site(live);
	for (uint32_t i = 0; i < site->frame_count; i++)
		site->frames[i] = import_frame(replaying->replay->frames, subject->options.frames,
					       live->frames[i]);
	table_insert(&replaying->replay->sites, replay_site_key(pc, at_return))->pointer = site;
}

static struct site *find_site(struct native_substitute *native, uint64_t pc, bool at_return)
{
	struct replaying *replaying = container_of(native, struct replaying, native);
	const struct table *recorded = &replaying->replay->sites;
	uint64_t key = replay_site_key(pc, at_return);
	static const struct site unmapped = { .flags = SITE_UNMAPPED };

	if (replaying->subject && !table_get(recorded, key))
		record_site(replaying, pc, at_return);
	struct table_slot *slot = table_insert(&replaying->sites, key);
	if (!slot->pointer)
		slot->pointer =
			copy_site(table_get(recorded, key) ? table_get(recorded, key) : &unmapped);
	return slot->pointer;
}

static bool is_code(const struct native_substitute *native, uint64_t address)
{
	const struct replaying *replaying = container_of(native, struct replaying, native);

	if (replaying->subject && native_space_is_code(replaying->subject->space, address))
		table_insert(&replaying->replay->code, address + 1);
	return table_find(&replaying->replay->code, address + 1);
}

static void walk_case(struct replay_case *replay, struct subject *subject, struct memory *memory,
		      struct walk *walk)
{
	struct replaying replaying = { { find_site, is_code, memory }, replay, subject, { 0 } };
	struct native_space *space = native_space_substitute(&replaying.native);
	struct walker *walker = walker_new(space, replay->frames);
	struct codemap *map = NULL;
	struct methods *methods = NULL;
	struct stubs *stubs = NULL;
	struct jvm jvm;

	if (replay->jvm) {
		jvm = *replay->jvm;
		jvm.memory = memory;
		jvm.symbols = (struct jvm_symbols){ find_symbol, &replaying };
		map = codemap_new(&jvm);
		methods = methods_new(&jvm, replay->frames);
		stubs = stubs_new(&jvm);
		codemap_add_source(map, live_source_new(&jvm, methods, stubs, replay->frames));
		walker_use_codemap(walker, map, &jvm, methods, stubs);
	}
	walk->frames.count = 0;
	walker_walk(walker, replay->sample, walk);
	walker_free(walker);
	codemap_free(map);
	methods_free(methods);
	stubs_free(stubs);
	native_space_free(space);
	table_clear(&replaying.sites, free);
}

struct replay_case *replay_record(struct subject *subject, const struct sample *sample)
{
	struct replay_case *replay = replay_case_new();
	struct walk walk = { 0 };
	size_t size;

	memory_free(replay->memory);
	replay->memory = snapshot_new(process_memory(subject->process));
	replay->sample = sample_copy(sample, &size);
	replay->jvm = subject->jvm ? xmemdup(subject->jvm, sizeof(*subject->jvm)) : NULL;
	walk_case(replay, subject, replay->memory, &walk);
	vec_append(&replay->stack, walk.frames.items, walk.frames.count);
	vec_free(&walk.frames);
	return replay;
}

void replay_walk(struct replay_case *replay, struct memory *memory, struct walk *walk)
{
	/* Where time stands in for a counter, none has passed since the sample. */
	replay->sample->time = monotonic_ns();
	walk_case(replay, NULL, memory, walk);
}
