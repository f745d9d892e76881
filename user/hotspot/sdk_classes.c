/* Mirrors HotSpot's oops/klass.hpp, and the classes that jprof_sdk_walk.h names. */
#include "hotspot/sdk_classes.h"

#include "base/text.h"
#include "hotspot/objects.h"
#include "target/memory_cache.h"

#define MAX_SUBCLASSES (512 * KIB)
#define MAX_SEARCH_BYTES (64 * MIB)
#define MAX_OF_A_KIND 16
#define CACHED_PAGES 256
/* A class may never be initialised, and another version may lack a field for good. */
#define EAGER_TRIES 32
#define LATER_TRIES_ONE_IN 8

#define OTEL "io/opentelemetry/"
/* The agent has the API under names of its own, but the SDK under the usual ones. */
#define SHADED OTEL "javaagent/shaded/"
#define API(name) OTEL name, SHADED OTEL name
#define INSTRUMENTATION(name) OTEL "instrumentation/api/" name, SHADED "instrumentation/api/" name

enum class_kind {
	CLASS_OBJECT,
	CLASS_ENUM,
	CLASS_STORAGE,
	CLASS_REFERENCE,
	CLASS_WEAK_REFERENCE,
	CLASS_ENTRY,
	CLASS_THREAD_LOCAL,
	CLASS_MAP,
	CLASS_CONTEXT,
	CLASS_SPAN_KEY,
	CLASS_BARE_SPAN,
	CLASS_RECORDED_SPAN,
	CLASS_ABSTRACT_IDS,
	CLASS_IDS,
	CLASS_LOCAL_ROOT,
	CLASS_ROUTE,
	CLASS_KIND_COUNT,
};

static const struct {
	enum class_kind parent;
	const char *name, *shaded_name;
} kinds[CLASS_KIND_COUNT] = {
	[CLASS_OBJECT] = { CLASS_KIND_COUNT, "java/lang/Object", NULL },
	[CLASS_ENUM] = { CLASS_OBJECT, "java/lang/Enum", NULL },
	[CLASS_STORAGE] = { CLASS_ENUM, API("context/ThreadLocalContextStorage") },
	[CLASS_REFERENCE] = { CLASS_OBJECT, "java/lang/ref/Reference", NULL },
	[CLASS_WEAK_REFERENCE] = { CLASS_REFERENCE, "java/lang/ref/WeakReference", NULL },
	[CLASS_ENTRY] = { CLASS_WEAK_REFERENCE, "java/lang/ThreadLocal$ThreadLocalMap$Entry",
			  NULL },
	[CLASS_THREAD_LOCAL] = { CLASS_OBJECT, "java/lang/ThreadLocal", NULL },
	[CLASS_MAP] = { CLASS_OBJECT, "java/lang/ThreadLocal$ThreadLocalMap", NULL },
	[CLASS_CONTEXT] = { CLASS_OBJECT, API("context/ArrayBasedContext") },
	[CLASS_SPAN_KEY] = { CLASS_OBJECT, API("api/trace/SpanContextKey") },
	[CLASS_BARE_SPAN] = { CLASS_OBJECT, API("api/trace/PropagatedSpan") },
	[CLASS_RECORDED_SPAN] = { CLASS_OBJECT, OTEL "sdk/trace/SdkSpan", NULL },
	[CLASS_ABSTRACT_IDS] = { CLASS_OBJECT, API("api/internal/ImmutableSpanContext") },
	[CLASS_IDS] = { CLASS_ABSTRACT_IDS, API("api/internal/AutoValue_ImmutableSpanContext") },
	[CLASS_LOCAL_ROOT] = { CLASS_OBJECT, INSTRUMENTATION("instrumenter/LocalRootSpan") },
	[CLASS_ROUTE] = { CLASS_OBJECT, INSTRUMENTATION("internal/HttpRouteState") },
};

struct sdk_class {
	enum class_kind kind;
	bool is_shaded;
	uint64_t klass, loader;
	/* The newest subclass that has been looked at. Another class may get its address. */
	uint64_t newest, newest_name;
};

struct search {
	struct sdk_classes *classes;
	struct jvm_reader *reader; /* through a cache, so not for the heap */
	bool has_news;
	bool has_gaps; /* a field, or a static's value, is not there yet */
};

void sdk_classes_clear(struct sdk_classes *classes)
{
	vec_free(&classes->found);
	classes->is_described = false;
}

static size_t count_of(const struct sdk_classes *classes, enum class_kind kind)
{
	size_t count = 0;

	vec_for_each(each, &classes->found)
		count += each->kind == kind;
	return count;
}

/* The first of a kind; 0 if there is none. */
static uint64_t class_of(const struct sdk_classes *classes, enum class_kind kind)
{
	vec_for_each(each, &classes->found) {
		if (each->kind == kind)
			return each->klass;
	}
	return 0;
}

static void add_class(struct search *search, enum class_kind kind, bool is_shaded, uint64_t klass)
{
	struct sdk_classes *classes = search->classes;
	uint64_t loader = jvm_optional_word(search->reader, klass,
					    search->reader->jvm->layout.class_loader_data);

	vec_for_each(each, &classes->found) {
		if (each->klass == klass && each->kind == kind)
			return;
	}
	if (!klass || count_of(classes, kind) == MAX_OF_A_KIND)
		return;
	vec_push(&classes->found, { kind, is_shaded, klass, loader, 0, 0 });
	classes->is_described = false;
	classes->tries = 0;
}

static void consider(struct search *search, enum class_kind parent, uint64_t klass, uint64_t symbol)
{
	char name[128];

	if (!jvm_read_symbol(search->reader, symbol, name, sizeof(name)) ||
	    (!text_starts_with(name, OTEL) && !text_starts_with(name, "java/lang/")))
		return;
	for (enum class_kind kind = 0; kind < CLASS_KIND_COUNT; kind++) {
		bool is_shaded = kinds[kind].shaded_name && !strcmp(name, kinds[kind].shaded_name);

		if (kinds[kind].parent == parent && (is_shaded || !strcmp(name, kinds[kind].name)))
			add_class(search, kind, is_shaded, klass);
	}
}

static void search_subclasses(struct search *search, size_t index)
{
	struct jvm_reader *reader = search->reader;
	const struct layout *layout = &reader->jvm->layout;
	const struct sdk_class parent = search->classes->found.items[index];
	uint64_t newest =
		jvm_word(JVM_READER(reader->jvm), parent.klass, layout->class_first_child);
	uint64_t klass = newest;

	if (!newest || newest == parent.newest)
		return;
	search->has_news = true;
	/* A block must not be older than the pointer that leads into it. */
	memory_cache_forget(reader->source);
	reader->failed = false;
	for (size_t i = 0; klass && i < MAX_SUBCLASSES; i++) {
		uint64_t name = jvm_word(reader, klass, layout->class_name);

		if (klass == parent.newest && name == parent.newest_name)
			break;
		consider(search, parent.kind, klass, name);
		klass = jvm_word(reader, klass, layout->class_next_sibling);
	}
	if (reader->failed)
		return;
	search->classes->found.items[index].newest = newest;
	search->classes->found.items[index].newest_name =
		jvm_word(reader, newest, layout->class_name);
}

static bool is_parent(enum class_kind kind)
{
	for (size_t i = 0; i < CLASS_KIND_COUNT; i++) {
		if (kinds[i].parent == kind)
			return true;
	}
	return false;
}

/* With CLASS_KIND_COUNT, under every kind. */
static void search_under(struct search *search, enum class_kind wanted)
{
	for (size_t i = 0; i < search->classes->found.count; i++) {
		enum class_kind kind = search->classes->found.items[i].kind;

		if (wanted == CLASS_KIND_COUNT ? kind != CLASS_ENUM && is_parent(kind)
					       : kind == wanted)
			search_subclasses(search, i);
	}
}

/* Most classes extend Object, so that list is read only where JDK 8 leaves no other way. */
static void find_enum(struct search *search)
{
	struct jvm_reader *reader = search->reader;
	const struct layout *layout = &reader->jvm->layout;
	uint64_t thread = jvm_optional_word(reader, 0, layout->thread_class), klass = 0;

	add_class(search, CLASS_OBJECT, false,
		  jvm_optional_word(reader, thread, layout->class_super));
	objects_find_newer_boot_classes(reader, 0, &kinds[CLASS_ENUM].name, 1, &klass);
	add_class(search, CLASS_ENUM, false, klass);
	if (!klass)
		search_under(search, CLASS_OBJECT);
}

/* Returns whether any copy of the storage is loaded. That is an enum, and enums are few. */
static bool find_storage(struct search *search)
{
	struct sdk_classes *classes = search->classes;
	size_t before = count_of(classes, CLASS_STORAGE);

	if (!class_of(classes, CLASS_ENUM))
		find_enum(search);
	search_under(search, CLASS_ENUM);
	/* An application that is deployed again leaves copies behind that have been unloaded. */
	if (before && count_of(classes, CLASS_STORAGE) > before) {
		sdk_classes_clear(classes);
		find_enum(search);
		search_under(search, CLASS_ENUM);
	}
	return class_of(classes, CLASS_STORAGE);
}

static uint32_t field_of(struct search *search, uint64_t klass, const char *name)
{
	uint32_t offset = klass ? objects_field_offset(search->reader, klass, name) : 0;

	search->has_gaps |= klass && !offset;
	return offset;
}

/* Objects are made of whole words, and no field lies in two. */
static uint32_t size_with(const uint32_t *offsets, size_t count)
{
	uint32_t last = 0;

	for (size_t i = 0; i < count; i++)
		last = MAX(last, offsets[i]);
	return (last | 7) + 1;
}

#define SIZE_WITH(...) \
	size_with((uint32_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint32_t[]){ __VA_ARGS__ })))

static struct static_field static_of(struct search *search, uint64_t klass, const char *name)
{
	const struct jvm *jvm = search->reader->jvm;
	uint32_t offset = field_of(search, klass, name);
	uint64_t root = klass + jvm->layout.class_mirror;

	if (!offset)
		return (struct static_field){ 0 };
	if (!jvm->traits.mirrors_lack_handles)
		root = jvm_word(search->reader, root, 0);
	return (struct static_field){ .root = root, .offset = offset };
}

static bool has_storage(const struct sdk_classes *classes, uint64_t loader)
{
	vec_for_each(each, &classes->found) {
		if (each->kind == CLASS_STORAGE && each->loader == loader)
			return true;
	}
	return false;
}

/* The class that goes with @storage: that of its loader, or else one that belongs to no other. */
static uint64_t beside(const struct search *search, const struct sdk_class *storage,
		       enum class_kind kind)
{
	uint64_t stray = 0;

	vec_for_each(each, &search->classes->found) {
		if (each->kind != kind || each->is_shaded != storage->is_shaded)
			continue;
		if (each->loader == storage->loader)
			return each->klass;
		if (!stray && !has_storage(search->classes, each->loader))
			stray = each->klass;
	}
	return stray;
}

/* False until the class has made its ThreadLocal. */
static bool read_hash(struct search *search, const struct heap_offsets *heap, uint64_t storage,
		      __u32 *out)
{
	const struct static_field field = static_of(search, storage, "THREAD_LOCAL_STORAGE");
	struct jvm_reader *reader = JVM_READER(search->reader->jvm);
	const struct heap_state before = objects_heap_state(reader);
	uint64_t statics = objects_follow_root(reader, field.root);
	uint64_t local = objects_field(reader, statics, field.offset);
	bool is_found = objects_is(reader, local, class_of(search->classes, CLASS_THREAD_LOCAL));

	*out = objects_number(reader, local, heap->hash, sizeof(*out));
	/* Until it is sure it may serve: a wrong hash leads to no context. */
	search->has_gaps |= !is_found || reader->failed ||
			    !objects_kept_still(before, objects_heap_state(reader)) ||
			    objects_field(reader, statics, field.offset) != local;
	return is_found;
}

static void describe_route(struct search *search, uint64_t klass, struct sdk_offsets *sdk)
{
	sdk->route_class = klass;
	sdk->method = field_of(search, klass, "method");
	sdk->route = field_of(search, klass, "route");
	sdk->route_source = field_of(search, klass, "updatedBySourceOrder");
	sdk->route_span = klass ? objects_field_offset(search->reader, klass, "span") : 0;
	sdk->route_size = SIZE_WITH(sdk->method, sdk->route, sdk->route_source, sdk->route_span);
	if (sdk->method && sdk->route && sdk->route_source)
		sdk->keys[KEY_ROUTE] = static_of(search, klass, "KEY");
}

static bool describe_copy(struct search *search, const struct heap_offsets *heap,
			  const struct sdk_class *storage, struct sdk_offsets *sdk)
{
	uint64_t context = beside(search, storage, CLASS_CONTEXT);
	uint64_t ids = beside(search, storage, CLASS_IDS);

	*sdk = (struct sdk_offsets){
		.context_class = context,
		.ids_class = ids,
		.keys[KEY_SPAN] = static_of(search, beside(search, storage, CLASS_SPAN_KEY), "KEY"),
		.keys[KEY_LOCAL_ROOT] =
			static_of(search, beside(search, storage, CLASS_LOCAL_ROOT), "KEY"),
		.entries = field_of(search, context, "entries"),
		.trace_id = field_of(search, ids, "traceId"),
		.span_id = field_of(search, ids, "spanId"),
		.is_remote = field_of(search, ids, "remote"),
		.is_valid = field_of(search, ids, "valid"),
	};
	describe_route(search, beside(search, storage, CLASS_ROUTE), sdk);
	sdk->ids_size = SIZE_WITH(sdk->trace_id, sdk->span_id, sdk->is_remote, sdk->is_valid);
	for (enum context_key key = 0; key < KEY_COUNT; key++)
		sdk->absent_keys |= !sdk->keys[key].root << key;
	return sdk->entries && sdk->trace_id && sdk->span_id && sdk->is_remote && sdk->is_valid &&
	       read_hash(search, heap, storage->klass, &sdk->storage_hash);
}

static void describe_spans(struct search *search, struct span_offsets out[MAX_SPAN_CLASSES])
{
	size_t count = 0;

	vec_for_each(each, &search->classes->found) {
		struct span_offsets span = { .klass = each->klass };

		if (each->kind == CLASS_BARE_SPAN) {
			span.ids = field_of(search, span.klass, "spanContext");
		} else if (each->kind == CLASS_RECORDED_SPAN) {
			span.ids = field_of(search, span.klass, "context");
			span.parent_ids = field_of(search, span.klass, "parentSpanContext");
			span.name = span.parent_ids ? field_of(search, span.klass, "name") : 0;
		}
		span.size = SIZE_WITH(span.ids, span.parent_ids, span.name);
		if (span.ids && count < MAX_SPAN_CLASSES)
			out[count++] = span;
	}
}

static bool describe_heap(struct search *search, struct heap_offsets *heap)
{
	const struct sdk_classes *classes = search->classes;
	struct jvm_reader *reader = search->reader;
	const struct jvm *jvm = reader->jvm;
	const struct layout *layout = &jvm->layout;
	int64_t first = MIN(layout->heap_is_collecting, layout->total_collections);

	*heap = (struct heap_offsets){
		.entry_class = class_of(classes, CLASS_ENTRY),
		.address = jvm->objects.heap + first,
		.is_collecting = layout->heap_is_collecting - first,
		.collections = layout->total_collections - first,
		.full_collections =
			layout->total_collections + FULL_COLLECTIONS_AFTER_TOTAL - first,
		.thread_locals =
			field_of(search, jvm_optional_word(reader, 0, jvm->layout.thread_class),
				 "threadLocals"),
		.table = field_of(search, class_of(classes, CLASS_MAP), "table"),
		.referent = field_of(search, class_of(classes, CLASS_REFERENCE), "referent"),
		.value = field_of(search, class_of(classes, CLASS_ENTRY), "value"),
		.hash = field_of(search, class_of(classes, CLASS_THREAD_LOCAL),
				 "threadLocalHashCode"),
		.first_element = roundup(jvm->objects.array_data, jvm->objects.oop_size),
	};
	heap->size = SIZE_WITH(heap->is_collecting, heap->full_collections);
	heap->entry_size = SIZE_WITH(heap->referent, heap->value);
	return heap->thread_locals && heap->table && heap->referent && heap->value && heap->hash;
}

/* The agent's copy comes first: it takes over what the application's own would hold. */
static void describe_copies(struct search *search, bool is_shaded, struct request_offsets *out)
{
	struct heap_offsets *heap = &out->heap;
	struct sdk_offsets sdk;

	vec_for_each(storage, &search->classes->found) {
		if (storage->kind == CLASS_STORAGE && storage->is_shaded == is_shaded &&
		    heap->copy_count < MAX_SDK_COPIES && describe_copy(search, heap, storage, &sdk))
			out->copies[heap->copy_count++] = sdk;
	}
}

static void describe(struct search *search, struct request_offsets *offsets)
{
	struct request_offsets draft = { .published = offsets->published,
					 .full_collections_ended =
						 offsets->full_collections_ended };

	memory_cache_forget(search->reader->source);
	search->reader->failed = false;
	if (!describe_heap(search, &draft.heap))
		return;
	describe_copies(search, true, &draft);
	describe_copies(search, false, &draft);
	describe_spans(search, draft.spans);
	if (search->reader->failed)
		return;
	search->classes->is_described = !search->has_gaps;
	/* A collector can hide a hash for a moment. */
	if (!search->has_gaps || draft.heap.copy_count >= offsets->heap.copy_count)
		*offsets = draft;
}

static bool can_follow_references(const struct jvm *jvm)
{
	return jvm->learnt && jvm->offsets.names.string_class && jvm->offsets.names.collecting &&
	       jvm->offsets.locks.thread_object && layout_has(jvm->layout.class_mirror);
}

bool sdk_classes_update(struct sdk_classes *classes, const struct jvm *jvm,
			struct request_offsets *offsets)
{
	if (!can_follow_references(jvm)) {
		offsets->heap.copy_count = 0;
		classes->is_described = false;
		return !jvm->learnt;
	}
	struct memory *pages = memory_cache_new(jvm->memory, 4 * KIB, CACHED_PAGES);
	struct search search = { .classes = classes, .reader = JVM_READER_THROUGH(jvm, pages) };

	search.reader->max_bytes = MAX_SEARCH_BYTES;
	if (find_storage(&search)) {
		search_under(&search, CLASS_KIND_COUNT);
		if (!classes->is_described &&
		    (classes->tries++ < EAGER_TRIES || classes->tries % LATER_TRIES_ONE_IN == 0))
			describe(&search, offsets);
	}
	memory_free(pages);
	if (offsets->heap.copy_count)
		offsets->jvm = jvm->offsets;
	return search.has_news || (search.has_gaps && classes->tries < EAGER_TRIES);
}
