#include "hotspot/set_search.h"

#include "base/clock.h"
#include "target/last_block.h"
#include "target/memory_cache.h"

/* Of a listing: the blocks of so many threads fit in its cache. */
#define BATCH_KEYS 256
#define STEPS_PER_CLOCK_READ 16
/* With so many slots to read, it pays to look at their whole page first. */
#define MANY_SLOTS 32
#define PAUSE_STEP_NS (2 * NS_PER_MS)
/* A listing then reads on as it would in a core: the JVM may have been stopped in the pause. */
#define MAX_PAUSE_NS (3 * NS_PER_SECOND)
#define MAX_WAIT_NS (60 * NS_PER_SECOND)

struct jvm_reader *set_search_afresh(struct set_search *search)
{
	memory_cache_forget(search->blocks);
	search->fresh_since = monotonic_ns();
	search->reader = *JVM_READER_THROUGH(search->jvm, search->blocks);
	return &search->reader;
}

static uint64_t read_bad_colors(struct jvm_reader *reader)
{
	uint64_t address = reader->jvm->objects.bad_colors;

	return address ? jvm_word(reader, address, 0) : 0;
}

static void wait_out_pause(struct set_search *search)
{
	const struct timespec step = timespec_of(PAUSE_STEP_NS);
	uint64_t waited = 0;

	while (search->is_listing && !search->reads_in_pauses &&
	       objects_heap_state(JVM_READER(search->jvm)).is_collecting) {
		nanosleep(&step, NULL);
		waited += PAUSE_STEP_NS;
		search->waited += PAUSE_STEP_NS;
		search->reads_in_pauses = waited > MAX_PAUSE_NS || search->waited > MAX_WAIT_NS;
	}
}

void set_search_begin(struct set_search *search)
{
	search->reads_in_pauses |= search->jvm->halted;
	wait_out_pause(search);
	search->moves++;
	search->heap = objects_heap_state(JVM_READER(search->jvm));
	search->bad_colors = read_bad_colors(JVM_READER(search->jvm));
	search->is_cut_short |= !epoch_now(search->jvm, &search->epoch);
}

bool set_search_may_slide(const struct set_search *search)
{
	return search->heap.is_collecting && !search->reads_in_pauses &&
	       *search->full_collections != search->epoch.counter[EPOCH_COLLECTIONS];
}

bool set_search_kept_still(struct set_search *search)
{
	struct last_block block;
	const struct jvm *jvm = search->jvm;
	struct jvm_reader *reader = JVM_READER_THROUGH(jvm, last_block_init(&block, jvm->memory));
	struct heap_state heap = objects_heap_state(reader);
	struct epoch epoch = search->epoch;

	if (heap.collections != search->heap.collections ||
	    heap.is_collecting != search->heap.is_collecting || set_search_may_slide(search) ||
	    read_bad_colors(reader) != search->bad_colors ||
	    !epoch_refresh(jvm, EPOCH_FOR_CODE, &epoch) || !epoch_equal(&epoch, &search->epoch)) {
		set_search_begin(search);
		return false;
	}
	if (!heap.is_collecting)
		*search->full_collections = epoch.counter[EPOCH_COLLECTIONS];
	return true;
}

bool set_search_is_over(struct set_search *search)
{
	if (++search->steps % STEPS_PER_CLOCK_READ == 0)
		search->is_cut_short |= clock_ns(CLOCK_THREAD_CPUTIME_ID) > search->deadline;
	return search->is_cut_short;
}

enum route_end set_open(struct set_search *search, struct open_set *set,
			struct thread_container *container)
{
	for (int i = 0; i < SET_ATTEMPTS && !set_search_is_over(search); i++) {
		struct jvm_reader *reader = set_search_afresh(search);
		enum route_end end =
			containers_open(reader, search->classes, &set->route, &set->set, container);

		if (!set_search_kept_still(search))
			continue;
		if (end != ROUTE_UNREADABLE && !reader->failed) {
			set->moves = search->moves;
			set->bins = set->bins ?: set->set.length;
			return end;
		}
		set_search_begin(search);
	}
	set->moves = 0;
	return ROUTE_UNREADABLE;
}

/* A set that has been closed has no table. */
static enum route_end keep_up(struct set_search *search, struct open_set *set)
{
	enum route_end end =
		set->moves == search->moves ? ROUTE_FOUND : set_open(search, set, NULL);

	return end == ROUTE_FOUND && set->set.length < set->bins ? ROUTE_GONE : end;
}

/*
 * Threads that start together fill slots side by side, and a table never shrinks. So the slots are
 * taken from as many pages as can be read. Their order is scattered, because a search in order
 * would run along with the threads that start meanwhile.
 */
void set_choose(struct set_search *search, struct open_set *set, double chance, double max_pages)
{
	uint32_t pages = howmany(set->bins, SET_PAGE_SLOTS);

	if (search->is_listing || !pages) {
		set->pages = picks_all(pages);
		return;
	}
	double page_chance = MIN(MAX(max_pages / pages, chance), 1);

	set->pages = picks_at_random(pages, page_chance, search->random);
	set->slot_chance = chance / page_chance;
}

static bool next_bin(struct set_search *search, struct open_set *set, uint32_t *out)
{
	uint32_t slots = MIN(set->bins, SET_PAGE_SLOTS);

	while (!picks_next(&set->slots, out)) {
		if (set_search_is_over(search) || !picks_next(&set->pages, &set->page))
			return false;
		set->slots = search->is_listing
				     ? picks_all(slots)
				     : picks_at_random(slots, set->slot_chance, search->random);
		if (set->slots.left >= MANY_SLOTS && set->set.length == set->bins &&
		    concurrent_set_are_vacant(&search->reader, &set->set,
					      set->page * SET_PAGE_SLOTS, slots))
			set->slots.left = 0;
	}
	*out += set->page * SET_PAGE_SLOTS;
	return true;
}

/* A moved and cleared table looks empty. This reads past the cache, after its slots. */
static bool table_is_in_place(const struct set_search *search, const struct open_set *set)
{
	struct last_block block;
	const struct jvm *jvm = search->jvm;
	struct jvm_reader *reader = JVM_READER_THROUGH(jvm, last_block_init(&block, jvm->memory));

	return objects_is(reader, set->set.table, search->classes->klass.table) &&
	       objects_newest_copy(reader, set->set.table) == set->set.table;
}

/* Stops after a bin that makes no sense, and is false then. */
static bool read_bins(struct set_search *search, struct open_set *set, bool skips_nonsense,
		      set_entry_list *out)
{
	struct jvm_reader *reader = set_search_afresh(search);
	size_t wanted = search->is_listing ? BATCH_KEYS : 1;
	uint32_t bin;

	while (out->count < wanted && next_bin(search, set, &bin)) {
		size_t before = out->count;

		if (set->set.length == set->bins &&
		    concurrent_set_is_vacant(reader, &set->set, bin))
			continue;
		if (!set_search_is_over(search) &&
		    concurrent_set_read_bin(reader, search->classes, &set->set, bin, set->bins,
					    out) &&
		    !reader->failed)
			continue;
		out->count = before;
		reader->failed = false;
		if (!skips_nonsense || search->is_cut_short)
			return false;
		set->lost_bins++;
	}
	return table_is_in_place(search, set);
}

bool set_next(struct set_search *search, struct open_set *set, set_entry_list *out)
{
	const struct open_set start = *set;
	int failures = 0;

	for (int i = 0; i < SET_ATTEMPTS && (start.pages.left || start.slots.left); i++) {
		enum route_end end = keep_up(search, set);

		out->count = 0;
		if (end == ROUTE_GONE)
			return false;
		if (end == ROUTE_UNREADABLE)
			break;
		bool makes_sense = read_bins(search, set, failures >= SET_ATTEMPTS / 3, out);

		if (set_search_kept_still(search)) {
			if (makes_sense)
				return out->count;
			failures++;
			set_search_begin(search);
		}
		set->pages = start.pages;
		set->slots = start.slots;
		set->page = start.page;
		set->lost_bins = start.lost_bins;
	}
	double slots_per_page =
		MIN(set->bins, SET_PAGE_SLOTS) * (search->is_listing ? 1 : set->slot_chance);

	set->lost_bins += start.slots.left + (uint32_t)(start.pages.left * slots_per_page);
	return false;
}

enum route_end set_find_again(struct set_search *search, struct open_set *set,
			      struct set_entry *entry)
{
	enum route_end end = keep_up(search, set);
	set_entry_list entries = { 0 };

	if (end != ROUTE_FOUND)
		return end;
	struct jvm_reader *reader = set_search_afresh(search);
	bool is_read = concurrent_set_read_bin(reader, search->classes, &set->set,
					       entry->hash & (set->set.length - 1), set->set.length,
					       &entries) &&
		       table_is_in_place(search, set);

	end = is_read && set_search_kept_still(search) ? ROUTE_GONE : ROUTE_UNREADABLE;
	vec_for_each(other, &entries) {
		if (end == ROUTE_GONE && other->hash == entry->hash) {
			*entry = *other;
			end = ROUTE_FOUND;
		}
	}
	vec_free(&entries);
	return end;
}
