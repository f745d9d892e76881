#include "image/image.h"

#include "base/clock.h"
#include "codemap/live.h"
#include "image/code_sources.h"
#include "image/parts.h"

/* Fewer bytes of dead frames are not worth a copy. */
#define LEAST_GROWTH (256 * KIB)

static void look_for_libjvm(struct image *image)
{
	size_t count;
	const struct mapping *mappings = process_mappings(image->process, &count);

	for (size_t i = 0; i < count; i++)
		image_notice_libjvm(image, &mappings[i]);
}

static void close_codemap(struct image *image)
{
	pin_finder_clear(&image->pins);
	codemap_free(take(image->codemap));
	methods_free(take(image->methods));
	stubs_free(take(image->stubs));
}

static void open_empty_codemap(struct image *image)
{
	close_codemap(image);
	image->codemap = codemap_new();
	if (image->jvm) {
		image->methods = methods_new(image->jvm, image->frames);
		image->stubs = stubs_new(image->jvm);
	}
	walker_use_codemap(image->walker, image->codemap, image->jvm, image->methods, image->stubs);
	if (image->options.infers_hot_only)
		walker_infer_hot_only(image->walker);
}

int image_open_codemap(struct image *image, struct error *err)
{
	open_empty_codemap(image);

	const struct code_sources_request request = {
		.choice = image->options.code_map,
		.process = image->process,
		.frames = image->frames,
		.exports = &image->exports,
		.before_sampling = image->before_sampling,
		.is_jvm = image->start.state == JVM_READY || image->start.state == JVM_UNSUPPORTED,
		.jvm = image->jvm,
		.methods = image->methods,
		.stubs = image->stubs,
	};
	return code_sources_open(&request, image->codemap, err);
}

static struct image *allocate(const struct image_options *options)
{
	struct image *image = xnew(struct image);

	image->options = *options;
	image->frames = options->frames ?: frames_new();
	image->compact_at = LEAST_GROWTH;
	return image;
}

struct image *image_new(struct process *process, const struct image_options *options)
{
	struct image *image = allocate(options);

	image->process = process;
	if (options->guard_reads)
		process_guard_reads(process);
	image->space = native_space_new(options->files, process, image->frames);
	image->walker = walker_new(image->space, image->frames);
	look_for_libjvm(image);
	return image;
}

struct image *image_new_substitute(const struct image_substitute *substitute)
{
	struct image *image = allocate(&(struct image_options){ .frames = substitute->frames });

	image->space = native_space_substitute(substitute->native);
	image->walker = walker_new(image->space, image->frames);
	if (!substitute->jvm)
		return image;
	image->jvm = substitute->jvm;
	image->start.state = JVM_READY;
	open_empty_codemap(image);
	if (substitute->first_source)
		codemap_add_source(image->codemap, substitute->first_source);
	codemap_add_source(image->codemap, live_source_new(image->jvm, image->methods, image->stubs,
							   image->frames));
	return image;
}

void image_free(struct image *image)
{
	if (!image)
		return;
	virtual_threads_free(image->virtual_threads);
	request_places_clear(&image->requests);
	walker_free(image->walker);
	close_codemap(image);
	class_frames_clear(&image->classes);
	exports_free(image->exports);
	native_space_free(image->space);
	if (image->process)
		jvm_free(image->jvm);
	free(image->start.early_layout);
	process_free(image->process);
	if (!image->options.frames)
		frames_free(image->frames);
	free(image);
}

struct process *image_process(const struct image *image)
{
	return image->process;
}

struct frames *image_frames(const struct image *image)
{
	return image->frames;
}

struct native_space *image_native_space(const struct image *image)
{
	return image->space;
}

const struct jvm *image_jvm(const struct image *image)
{
	return image->jvm;
}

void image_add_mapping(struct image *image, const struct mapping *mapping)
{
	process_add_mapping(image->process, mapping);
	image_notice_libjvm(image, mapping);
}

void image_refresh_mappings(struct image *image)
{
	process_refresh_mappings(image->process);
	look_for_libjvm(image);
}

void image_load_files(struct image *image)
{
	size_t count;
	const struct mapping *mappings = process_mappings(image->process, &count);

	image->before_sampling = image->requests.has_lasted = true;
	for (size_t i = 0; i < count; i++) {
		if (mappings[i].inode)
			native_space_load(image->space, &mappings[i]);
	}
}

void image_begin_drain(struct image *image)
{
	walker_begin_drain(image->walker);
}

bool image_walk(struct image *image, struct native_space *space, const struct sample *sample,
		struct walk *walk)
{
	walker_use_space(image->walker, space ?: image->space);
	return walker_walk(image->walker, sample, walk);
}

uint64_t image_cache_misses(const struct image *image)
{
	return walker_misses(image->walker);
}

frame_id image_class_frame(struct image *image, const struct sample *sample)
{
	return class_frames_find(&image->classes, image->jvm, image->frames, sample);
}

void image_find_relocks(struct image *image, contender_found *found, void *context)
{
	if (image->jvm && image->jvm->learnt)
		relocks_find(image->jvm, &image->relock_fields, found, context);
}

struct virtual_threads *image_virtual_threads(struct image *image)
{
	if (!image->virtual_threads && image->jvm && virtual_threads_exist(image->jvm))
		image->virtual_threads = virtual_threads_new(image->jvm);
	return image->virtual_threads;
}

struct observed_pin image_find_pin(struct image *image, const struct walk *walk)
{
	return image->jvm ? pin_find(&image->pins, image->jvm, image->frames, walk)
			  : (struct observed_pin){ 0 };
}

struct relock_search *image_search_relocks(struct image *image)
{
	return relock_search_new(image->jvm, &image->relock_fields);
}

const struct request_offsets *image_find_requests(struct image *image, bool is_urgent)
{
	if (!image->options.reads_requests)
		return NULL;
	return request_places_update(&image->requests, image->process, image->jvm, is_urgent);
}

void image_read_request(struct image *image, struct sample *sample)
{
	request_places_read(&image->requests, image->process, image->jvm, sample);
}

void image_follow_endpoint(struct image *image, struct sample *sample)
{
	request_places_follow_endpoint(&image->requests, image->jvm, sample);
}

void image_trim(struct image *image)
{
	uint64_t now = monotonic_ns();

	native_space_trim(image->space);
	walker_trim(image->walker, now);
	cache_trim(&image->classes.by_address, now);
	if (image->codemap)
		codemap_trim(image->codemap, now);
	if (image->methods)
		methods_trim(image->methods, now);
}

void image_drop_files(struct image *image)
{
	/* A JVM is read by the symbols of its library, which must stay at hand. */
	if (image->start.state == JVM_NONE)
		native_space_drop_files(image->space);
}

void image_evict(struct image *image)
{
	walker_free(image->walker);
	close_codemap(image);
	class_frames_clear(&image->classes);
	native_space_evict(image->space);
	image->walker = walker_new(image->space, image->frames);
	image->compact_at = 0;
}

size_t image_memory(const struct image *image)
{
	return frames_memory(image->frames) + native_space_memory(image->space) +
	       walker_memory(image->walker) + cache_memory(&image->classes.by_address) +
	       (image->codemap ? codemap_memory(image->codemap) : 0) +
	       (image->methods ? methods_memory(image->methods) : 0);
}

struct frames *image_compact_frames(struct image *image)
{
	struct frames *old = image->frames;

	if (frames_memory(old) < image->compact_at)
		return NULL;
	pin_finder_clear(&image->pins);
	image->frames = frames_new();
	native_space_move_frames(image->space, image->frames);
	walker_move_frames(image->walker, image->frames);
	if (image->codemap)
		codemap_move_frames(image->codemap, image->frames);
	if (image->methods)
		methods_move_frames(image->methods, image->frames);
	class_frames_move(&image->classes, image->frames, old);
	image->compact_at = 2 * frames_memory(image->frames) + LEAST_GROWTH;
	return old;
}
