#include "replay/replay.h"

#include "target/snapshot.h"

struct replayer {
	struct native_substitute native;
	struct replay_case *replay;
	struct image *live; /* while a case is recorded: where to fetch what it lacks */
	struct table sites; /* copies, since the stepper writes to them */
	struct jvm jvm;
	struct image *image;
};

struct replay_case *replay_case_new(const struct arch *arch)
{
	struct replay_case *replay = xnew(struct replay_case);

	replay->arch = *arch;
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

bool replay_case_is_sane(const struct replay_case *replay)
{
	const struct jvm *jvm = replay->jvm;
	bool sane = !jvm || layout_is_sane(&jvm->layout);

	for (size_t i = 0; jvm && i < jvm->heap_count; i++)
		sane &= code_heap_is_sane(&jvm->heaps[i]);
	return sane;
}

static uint64_t find_symbol(void *context, const char *name)
{
	struct replayer *replayer = context;
	struct replay_case *replay = replayer->replay;

	vec_for_each(symbol, &replay->symbols) {
		if (strcmp(symbol->name, name) == 0)
			return symbol->address;
	}
	if (!replayer->live)
		return 0;
	vec_push(&replay->symbols,
		 (struct replay_symbol){ xstrdup(name),
					 jvm_symbol(image_jvm(replayer->live), name) });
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

static void record_site(struct replayer *replayer, uint64_t pc, bool at_return)
{
	struct image *image = replayer->live;
	const struct site *live = native_space_site(image_native_space(image), pc, at_return);

	if (!live)
		return;
	struct site *site = copy_site(live);
	for (uint32_t i = 0; i < site->frame_count; i++)
		site->frames[i] = import_frame(replayer->replay->frames, image_frames(image),
					       live->frames[i]);
	table_insert(&replayer->replay->sites, replay_site_key(pc, at_return))->pointer = site;
}

static struct site *find_site(struct native_substitute *native, uint64_t pc, bool at_return)
{
	struct replayer *replayer = container_of(native, struct replayer, native);
	const struct table *recorded = &replayer->replay->sites;
	uint64_t key = replay_site_key(pc, at_return);
	static const struct site unmapped = { .flags = SITE_UNMAPPED };

	if (replayer->live && !table_get(recorded, key))
		record_site(replayer, pc, at_return);
	struct table_slot *slot = table_insert(&replayer->sites, key);
	if (!slot->pointer)
		slot->pointer =
			copy_site(table_get(recorded, key) ? table_get(recorded, key) : &unmapped);
	return slot->pointer;
}

static bool is_code(const struct native_substitute *native, uint64_t address)
{
	const struct replayer *replayer = container_of(native, struct replayer, native);

	if (replayer->live && native_space_is_code(image_native_space(replayer->live), address))
		table_insert(&replayer->replay->code, address + 1);
	return table_find(&replayer->replay->code, address + 1);
}

static struct replayer *start(struct replay_case *replay, struct image *live, struct memory *memory,
			      struct code_source *first)
{
	struct replayer *replayer = xnew(struct replayer);
	struct jvm *jvm = replay->jvm ? &replayer->jvm : NULL;

	*replayer = (struct replayer){ .native = { find_site, is_code, memory, &replay->arch },
				       .replay = replay,
				       .live = live };
	if (jvm) {
		*jvm = *replay->jvm;
		jvm->memory = memory;
		jvm->halted = true;
		jvm->symbols = (struct jvm_symbols){ find_symbol, replayer };
	}
	replayer->image =
		image_new_substitute(&(struct image_substitute){ .native = &replayer->native,
								 .jvm = jvm,
								 .frames = replay->frames,
								 .first_source = first });
	return replayer;
}

struct replayer *replayer_new(struct replay_case *replay, struct memory *memory,
			      struct code_source *first)
{
	return start(replay, NULL, memory, first);
}

void replayer_free(struct replayer *replayer)
{
	if (!replayer)
		return;
	image_free(replayer->image);
	table_clear(&replayer->sites, free);
	free(replayer);
}

void replayer_walk(struct replayer *replayer, struct walk *walk)
{
	walk->frames.count = 0;
	image_walk(replayer->image, NULL, replayer->replay->sample, walk);
}

struct image *replayer_image(const struct replayer *replayer)
{
	return replayer->image;
}

struct replay_case *replay_record(struct image *image, const struct sample *sample)
{
	struct replay_case *replay = replay_case_new(process_arch(image_process(image)));
	struct walk walk = { 0 };
	size_t size;

	memory_free(replay->memory);
	replay->memory = snapshot_new(process_memory(image_process(image)));
	replay->sample = sample_copy(sample, &size);
	replay->jvm =
		image_jvm(image) ? xmemdup(image_jvm(image), sizeof(*image_jvm(image))) : NULL;
	cleanup(replayer_freep) struct replayer *replayer =
		start(replay, image, replay->memory, NULL);
	replayer_walk(replayer, &walk);
	vec_append(&replay->stack, walk.frames.items, walk.frames.count);
	vec_free(&walk.frames);
	return replay;
}

void replay_walk(struct replay_case *replay, struct memory *memory, struct walk *walk)
{
	cleanup(replayer_freep) struct replayer *replayer = replayer_new(replay, memory, NULL);

	replayer_walk(replayer, walk);
}
