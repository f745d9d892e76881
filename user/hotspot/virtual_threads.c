#include "hotspot/virtual_threads.h"

#include "base/clock.h"
#include "base/table.h"
#include "hotspot/set_search.h"
#include "hotspot/threads.h"
#include "hotspot/virtual_thread.h"
#include "target/memory_cache.h"

#define BLOCK_BYTES (4 * KIB)
#define LISTING_BLOCKS 2048
#define SUBSET_BLOCKS 16
/*
 * Real searches take far less CPU time, with all that their callers do. A listing earns more with
 * each thread and container that it finds.
 */
#define MAX_SUBSET_NS NS_PER_SECOND
#define FIRST_LISTING_NS (3 * NS_PER_SECOND)
#define NS_PER_FIND NS_PER_MS
#define MAX_FINDS_THAT_EARN 120000
/* A subset looks into at least so many containers and platform threads, and pages of each table. */
#define LEAST_CONTAINERS 64
#define LEAST_PLATFORM_THREADS 256
#define LEAST_PAGES 4
/* A table never shrinks. Of one that has held millions, even a few threads are only sampled. */
#define MOST_PAGES 2048
#define READINGS 12
#define INNERMOST_BYTES 512
#define MAX_LARGEST 8

struct registered {
	uint32_t hash, twins;
	uint64_t size; /* 0 in an unused place */
};

/* What a subset has met at the top: not within the scopes of virtual threads. */
struct headcount {
	double threads;
	size_t containers;
	/*
	 * The next subset is sure to look into these. A server's own executor would else be one
	 * pick among those of its requests, and count for nothing or for many times its threads.
	 */
	struct registered largest[MAX_LARGEST];
};

struct virtual_threads {
	const struct jvm *jvm;
	struct thread_classes classes;
	uint64_t random;
	int64_t full_collections;
	struct headcount last;
};

/* A container that is being searched. */
struct source {
	struct open_set set;
	struct thread_container container;
	double weight; /* the containers that it stands for */
};

struct search {
	struct set_search sets;
	struct thread_reading reading;
	virtual_thread_found *found;
	void *context;
	bool is_finding; /* threads that are known, and not those of their scopes */
	double wanted;
	double estimate; /* of all threads, by the containers that have been opened */
	struct virtual_missing missing;
	size_t finds;
	int depth; /* of scopes within scopes */
	struct headcount last, counted; /* of the last subset, and of this one so far */
};

struct virtual_threads *virtual_threads_new(const struct jvm *jvm)
{
	return xmemdup(&(struct virtual_threads){ .jvm = jvm,
						  .full_collections = -1,
						  .random = table_seed ^ monotonic_ns() },
		       sizeof(struct virtual_threads));
}

void virtual_threads_free(struct virtual_threads *threads)
{
	free(threads);
}

bool virtual_threads_exist(const struct jvm *jvm)
{
	const struct layout *layout = &jvm->layout;
	uint64_t klass = jvm->offsets.virtual_threads.klass;

	return klass && layout_has(layout->class_initialized) &&
	       (int64_t)jvm_optional_field(JVM_READER(jvm), klass, layout->class_state, 1) ==
		       layout->class_initialized;
}

bool virtual_threads_are_readable(struct virtual_threads *threads)
{
	struct set_search sets = { .jvm = threads->jvm,
				   .full_collections = &threads->full_collections };

	set_search_begin(&sets);
	return !set_search_may_slide(&sets);
}

static enum reading_result read_thread(struct search *search, struct jvm_reader *reader,
				       const struct set_entry *entry)
{
	reader->failed = false;
	enum reading_result result =
		virtual_thread_read(&search->reading, reader, search->sets.classes, entry);

	return reader->failed ? READ_NOTHING : result;
}

/* What is left to say of a thread that never kept still. */
static enum route_end without_stack(struct search *search, struct open_set *set,
				    struct set_entry entry)
{
	struct virtual_thread *thread = &search->reading.thread;
	enum route_end end = set_find_again(&search->sets, set, &entry);
	char name[THREAD_NAME_SIZE];

	if (end != ROUTE_FOUND)
		return end;
	if (read_thread(search, set_search_afresh(&search->sets), &entry) < READ_NO_STACK)
		return ROUTE_UNREADABLE;
	memcpy(name, thread->name, sizeof(name));
	const struct record_request request = thread->sample.request;

	if (read_thread(search, set_search_afresh(&search->sets), &entry) < READ_NO_STACK ||
	    strcmp(name, thread->name) != 0 || !set_search_kept_still(&search->sets))
		return ROUTE_UNREADABLE;
	if (memcmp(&request, &thread->sample.request, sizeof(request)) != 0)
		thread->sample.request.state = REQUEST_UNKNOWN;
	thread->sample.flags &= ~RECORD_CHUNKS_WHOLE;
	thread->sample.chunk_count = thread->lock_stack_count = 0;
	return ROUTE_FOUND;
}

/*
 * Reads a thread until two readings in a row agree, and the heap has kept still around them. It
 * does so at once, so that a state is not the less likely to be seen for being short.
 */
static enum route_end settle(struct search *search, struct open_set *set, struct set_entry entry,
			     bool is_current)
{
	struct set_search *sets = &search->sets;
	uint64_t last = 0;

	for (int i = 0; i < READINGS; i++) {
		if (set_search_is_over(sets))
			return ROUTE_UNREADABLE;
		enum route_end end = is_current ? ROUTE_FOUND : set_find_again(sets, set, &entry);

		if (end == ROUTE_GONE)
			return end;
		enum reading_result result =
			end == ROUTE_FOUND ? read_thread(search, set_search_afresh(sets), &entry)
					   : READ_NOTHING;
		bool is_settled = result == READ_PLATFORM_THREAD ||
				  (result == READ_WHOLE && search->reading.digest == last);

		if (is_settled && set_search_kept_still(sets))
			return result == READ_WHOLE ? ROUTE_FOUND : ROUTE_GONE;
		/* A stack is also missing for a moment as its thread mounts. */
		is_current = !is_settled &&
			     (result == READ_WHOLE || (result == READ_NO_STACK && i % 4 != 3));
		last = is_current && result == READ_WHOLE ? search->reading.digest : 0;
		if (!is_current)
			set_search_begin(sets);
	}
	return without_stack(search, set, entry);
}

static void earn_time(struct search *search)
{
	if (search->sets.is_listing && search->finds++ < MAX_FINDS_THAT_EARN)
		search->sets.deadline += NS_PER_FIND;
}

static void search_source(struct search *search, struct source *source);

/* False if there is nothing in it. */
static bool open_source(struct search *search, struct source *source)
{
	enum route_end end = set_open(&search->sets, &source->set, &source->container);

	search->missing.is_uncounted |= end == ROUTE_UNREADABLE;
	if (end == ROUTE_FOUND)
		earn_time(search);
	if (end != ROUTE_FOUND || !source->set.bins)
		return false;
	search->estimate += source->weight * (double)source->set.set.size;
	return true;
}

/* No thread is within its own scope, unless the heap is damaged. */
static bool is_circular(const struct route *route)
{
	for (const struct route *outer = route->outer; outer; outer = outer->outer) {
		if (outer->owner == route->owner)
			return true;
	}
	return false;
}

/* A scope's threads may open scopes. That is followed MAX_NESTED_SCOPES deep. */
// NOLINTBEGIN(misc-no-recursion)
static void search_scopes(struct search *search, struct route route, uint32_t count, double weight)
{
	if (search->depth == MAX_NESTED_SCOPES || is_circular(&route)) {
		search->missing.is_uncounted = true;
		return;
	}
	search->depth++;
	for (route.depth = 0; route.depth < count; route.depth++) {
		struct source source = { .set.route = route, .weight = weight };

		if (open_source(search, &source))
			search_source(search, &source);
	}
	search->depth--;
}

/* Passes on the thread that has just been read. */
static void report(struct search *search, const struct source *source, uint32_t hash, double weight)
{
	struct virtual_thread *thread = &search->reading.thread;

	if (thread->state == VIRTUAL_ENDED)
		return;
	uint32_t scopes = search->is_finding ? 0 : search->reading.scope_count;
	const struct route route = { .kind = ROUTE_VIRTUAL_SCOPE,
				     .hash = hash,
				     .outer = &source->set.route,
				     .owner = thread->id };

	thread->place = containers_place(&source->set.route, thread->id);
	thread->collections = search->sets.heap.collections;
	thread->seen = search->sets.fresh_since;
	thread->weight = weight;
	thread->container = &source->container;
	thread->sample.time = monotonic_ns();
	memcpy(thread->sample.jvm.epoch, search->sets.epoch.counter,
	       sizeof(thread->sample.jvm.epoch));
	earn_time(search);
	search->found(search->context, thread);
	if (scopes)
		search_scopes(search, route, scopes, weight);
}

/*
 * In a batch, a thread's frames may come from an older block than its state. Both readings could
 * then pair the state around one brief wait with the frames of that wait.
 */
static bool frames_outlast_state(const struct search *search)
{
	const struct sample *sample = &search->reading.thread.sample;
	uint8_t innermost[INNERMOST_BYTES];

	if (!sample->chunk_count)
		return true;
	size_t size = MIN(sample->chunks->length, sizeof(innermost));

	return memory_read(search->sets.jvm->memory, sample->chunks->address, innermost, size) &&
	       memcmp(innermost, sample->chunks->bytes, size) == 0;
}

/*
 * The first reading of each key comes from the blocks that its bin was read from, and the second
 * from later ones. Most threads are asleep, so that settles them.
 */
static void search_keys(struct search *search, struct source *source, const set_entry_list *keys,
			double weight)
{
	struct set_search *sets = &search->sets;
	cleanup(freep) uint64_t *digests = xcalloc(keys->count, sizeof(*digests));
	const uint64_t moves = sets->moves;

	for (size_t i = 0; i < keys->count && !set_search_is_over(sets); i++) {
		enum reading_result result = read_thread(search, &sets->reader, &keys->items[i]);

		if (result == READ_WHOLE)
			digests[i] = search->reading.digest;
		search->missing.listed -= result == READ_PLATFORM_THREAD ? weight : 0;
	}
	set_search_kept_still(sets);
	const struct epoch epoch = sets->epoch;
	const bool kept_still = sets->moves == moves;

	set_search_afresh(sets);
	for (size_t i = 0; i < keys->count && !set_search_is_over(sets); i++) {
		const struct set_entry *key = &keys->items[i];
		bool agrees = kept_still && digests[i] && epoch_equal(&epoch, &sets->epoch) &&
			      read_thread(search, &sets->reader, key) == READ_WHOLE &&
			      search->reading.digest == digests[i] &&
			      (keys->count == 1 || frames_outlast_state(search));
		enum route_end end =
			agrees ? ROUTE_FOUND
			       : settle(search, &source->set, *key, sets->moves == moves);

		if (end == ROUTE_FOUND)
			report(search, source, key->hash, weight);
		search->missing.unreadable += end == ROUTE_UNREADABLE ? weight : 0;
	}
}

/*
 * The threads of a subset get about the same weight. But the containers at the top also share half
 * as many evenly, so that a small one is not lost beside a large one. The last subset tells what
 * is yet to come.
 */
static double chance_in(const struct search *search, const struct source *source)
{
	if (search->sets.is_listing)
		return 1;
	double threads = search->estimate + MAX(search->last.threads - search->counted.threads, 0);
	double by_size = search->wanted * source->weight / MAX(threads, 1);
	size_t containers = MAX(search->last.containers, search->counted.containers);
	double even_share = search->depth ? 0 : search->wanted / 2 / (double)containers;
	double most = MIN((double)MOST_PAGES * SET_PAGE_SLOTS / source->set.bins, 1);

	return MIN(MAX(by_size, even_share / (double)MAX(source->set.set.size, 1)), most);
}

static void search_source(struct search *search, struct source *source)
{
	struct open_set *set = &source->set;
	double size = (double)set->set.size, chance = chance_in(search, source);
	set_entry_list keys = { 0 };

	set_choose(&search->sets, set, chance, MAX(size * chance, LEAST_PAGES));
	while (set_next(&search->sets, set, &keys))
		search_keys(search, source, &keys, source->weight / chance);
	vec_free(&keys);
	search->missing.unreadable += source->weight / chance * size * set->lost_bins / set->bins;
}
// NOLINTEND(misc-no-recursion)

static void note_size(struct headcount *counted, const struct route *route, uint64_t size)
{
	struct registered *least = counted->largest;

	for (size_t i = 1; i < MAX_LARGEST; i++)
		least = counted->largest[i].size < least->size ? &counted->largest[i] : least;
	if (route->kind == ROUTE_REGISTERED && size > least->size)
		*least = (struct registered){ route->hash, route->twins, size };
}

static bool is_among_largest(const struct headcount *counted, const struct route *route)
{
	for (size_t i = 0; i < MAX_LARGEST; i++) {
		const struct registered *each = &counted->largest[i];

		if (each->size && each->hash == route->hash && each->twins == route->twins)
			return true;
	}
	return false;
}

/* It is searched at once: the executor of one request would be closed by the end of the search. */
static void add_source(struct search *search, struct route route, double weight)
{
	struct source source = { .set.route = route, .weight = weight };

	if (!open_source(search, &source))
		return;
	search->counted.threads += weight * (double)source.set.set.size;
	search->counted.containers++;
	note_size(&search->counted, &route, source.set.set.size);
	search_source(search, &source);
}

static double chance_for(const struct search *search, double least, double among)
{
	return search->sets.is_listing ? 1 : MIN(MAX(search->wanted / 2, least) / MAX(among, 1), 1);
}

static void add_largest(struct search *search)
{
	for (size_t i = 0; i < MAX_LARGEST; i++) {
		const struct registered *each = &search->last.largest[i];
		const struct route route = { .kind = ROUTE_REGISTERED,
					     .hash = each->hash,
					     .twins = each->twins };

		if (each->size)
			add_source(search, route, 1);
	}
}

static void add_registered(struct search *search)
{
	struct open_set registry = { .route.kind = ROUTE_REGISTRY };
	set_entry_list keys = { 0 };

	if (set_open(&search->sets, &registry, NULL) != ROUTE_FOUND) {
		search->missing.is_uncounted = true;
		return;
	}
	double chance = chance_for(search, LEAST_CONTAINERS, (double)registry.set.size);

	set_choose(&search->sets, &registry, chance, LEAST_CONTAINERS);
	while (set_next(&search->sets, &registry, &keys)) {
		for (size_t i = 0; i < keys.count && !set_search_is_over(&search->sets); i++) {
			struct route route = { .kind = ROUTE_REGISTERED,
					       .hash = keys.items[i].hash };

			for (size_t before = 0; before < i; before++)
				route.twins += keys.items[before].hash == route.hash;
			if (!is_among_largest(&search->last, &route))
				add_source(search, route, 1 / chance);
		}
	}
	vec_free(&keys);
	search->missing.is_uncounted |= registry.lost_bins > 0;
}

static void add_platform_scopes(struct search *search)
{
	struct set_search *sets = &search->sets;
	const struct thread_classes *classes = sets->classes;
	cleanup(freep) uint64_t *threads = xmalloc(MAX_JAVA_THREADS * sizeof(*threads));
	size_t count = threads_list(JVM_READER(sets->jvm), threads, MAX_JAVA_THREADS);
	double chance = chance_for(search, LEAST_PLATFORM_THREADS, (double)count);

	for (size_t i = 0; i < count && !set_search_is_over(sets); i++) {
		struct route route = { .kind = ROUTE_PLATFORM_SCOPE, .java_thread = threads[i] };
		uint32_t scopes = 0;
		bool is_read = false;

		if (random_between(sets->random, 0, 1) >= chance)
			continue;
		for (int attempt = 0; !is_read && attempt < SET_ATTEMPTS; attempt++) {
			struct jvm_reader *reader = set_search_afresh(sets);
			uint64_t owner = objects_follow_handle(
				reader, threads[i] + sets->jvm->layout.thread_object,
				&(bool){ false });

			route.owner = (int64_t)objects_number(reader, owner, classes->field.id,
							      sizeof(int64_t));
			scopes = containers_scope_count(reader, classes, owner);
			is_read = set_search_kept_still(sets);
		}
		search->missing.is_uncounted |= !is_read;
		for (route.depth = 0; route.depth < scopes; route.depth++)
			add_source(search, route, 1 / chance);
	}
}

static bool begin(struct virtual_threads *threads, struct search *search)
{
	struct set_search *sets = &search->sets;

	sets->jvm = threads->jvm;
	sets->classes = &threads->classes;
	sets->random = &threads->random;
	sets->full_collections = &threads->full_collections;
	sets->blocks = memory_cache_new(threads->jvm->memory, BLOCK_BYTES,
					sets->is_listing ? LISTING_BLOCKS : SUBSET_BLOCKS);
	sets->deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) +
			 (sets->is_listing ? FIRST_LISTING_NS : MAX_SUBSET_NS);
	/* Without ZGC's tables, an old reference can lead to another object of the right class. */
	bool can_follow =
		!threads->jvm->objects.bad_colors || threads->jvm->offsets.zgc.above_offsets;

	for (int i = 0; can_follow && i < SET_ATTEMPTS; i++) {
		set_search_begin(sets);
		if (set_search_may_slide(sets))
			continue;
		if (thread_classes_update(&threads->classes, threads->jvm))
			return true;
	}
	search->missing.is_uncounted = true;
	return false;
}

static struct virtual_missing finish(struct search *search)
{
	search->missing.is_uncounted |= search->sets.is_cut_short;
	search->missing.listed += search->estimate;
	chunks_clear(&search->reading.chunks);
	memory_free(search->sets.blocks);
	return search->missing;
}

static void count_untracked(struct search *search)
{
	struct set_search *sets = &search->sets;

	if (!sets->classes->klass.counting_root)
		return;
	for (int i = 0; i < SET_ATTEMPTS; i++) {
		uint64_t count = containers_untracked(set_search_afresh(sets), sets->classes);

		if (set_search_kept_still(sets)) {
			search->missing.untracked = (double)count;
			return;
		}
	}
	search->missing.is_uncounted = true;
}

static struct virtual_missing search_all(struct virtual_threads *threads, struct search *search)
{
	if (!begin(threads, search))
		return finish(search);
	count_untracked(search);
	add_source(search, (struct route){ .kind = ROUTE_ROOT }, 1);
	add_largest(search);
	add_registered(search);
	if (threads->classes.klass.flock_container)
		add_platform_scopes(search);
	return finish(search);
}

struct virtual_missing virtual_threads_list(struct virtual_threads *threads,
					    virtual_thread_found *found, void *context)
{
	return search_all(
		threads,
		&(struct search){ .sets.is_listing = true, .found = found, .context = context });
}

struct virtual_missing virtual_threads_sample(struct virtual_threads *threads, size_t count,
					      virtual_thread_found *found, void *context)
{
	struct search search = { .found = found,
				 .context = context,
				 .wanted = (double)MAX(count, 1),
				 .last = threads->last };
	struct virtual_missing missing = search_all(threads, &search);

	if (search.counted.containers)
		threads->last = search.counted;
	return missing;
}

static void find_one(struct search *search, const struct virtual_place *place)
{
	struct route steps[MAX_PLACE_SCOPES + 1];
	const struct route *route = containers_route(place, steps);
	const struct set_entry key = { .hash = concurrent_set_hash(place->id) };
	struct source source = { .set.route = *(route ?: &(struct route){ 0 }) };
	enum route_end result =
		route ? set_open(&search->sets, &source.set, &source.container) : ROUTE_UNREADABLE;

	if (result == ROUTE_FOUND && source.set.bins)
		result = settle(search, &source.set, key, false);
	if (result == ROUTE_FOUND && source.set.bins && search->reading.thread.id == place->id)
		report(search, &source, key.hash, 1);
	search->missing.unreadable += result == ROUTE_UNREADABLE;
}

struct virtual_missing virtual_threads_find(struct virtual_threads *threads,
					    const struct virtual_place *places, size_t count,
					    virtual_thread_found *found, void *context)
{
	struct search search = { .is_finding = true, .found = found, .context = context };

	if (count && begin(threads, &search)) {
		for (size_t i = 0; i < count; i++)
			find_one(&search, &places[i]);
	}
	return finish(&search);
}
