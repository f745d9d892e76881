#include "unit.h"

#include "base/random.h"
#include "base/vec.h"
#include "record/events/pause_book.h"

#define ORIGIN 1000000
#define PAUSES 2000

/* A JVM that makes pauses at random, and a book that hears of some. */
struct world {
	uint64_t random, now, hits;
	unsigned int lost_one_in; /* 0: no hit is; 1: all are */
	struct record_collectors counters;
	struct pause_book book;
	VEC(struct found_pause) made, found;
};

static const struct collector_facts facts = { .family = "G1",
					      .names = { "young", "full", "remark" },
					      .counts_every_pause = true };

static void note(void *context, const struct found_pause *pause)
{
	vec_push(&((struct world *)context)->found, *pause);
}

static uint64_t below(struct world *world, uint64_t limit)
{
	return random_next(&world->random) % limit;
}

static void read_counters(struct world *world)
{
	pause_book_take_reading(&world->book, &(struct collector_reading){ world->now, world->now,
									   world->counters });
}

static void let_time_pass(struct world *world)
{
	world->now += 1 + below(world, 1000);
	if (below(world, 4) == 0)
		read_counters(world);
	world->now += 1 + below(world, 1000);
}

static void set_collecting(struct world *world, bool is_collecting)
{
	world->counters.is_collecting = is_collecting;
	const struct record_pause record = { .header.time = world->now,
					     .hit = ++world->hits,
					     .collectors = world->counters };

	if (!world->lost_one_in || below(world, world->lost_one_in))
		pause_book_take_hit(&world->book, &record);
}

static void make_pause(struct world *world)
{
	size_t which = below(world, RECORD_COLLECTORS);
	struct record_collector *collector = &world->counters.each[which];
	uint64_t start = world->now;

	set_collecting(world, true);
	collector->invocations++;
	collector->entered = start - ORIGIN;
	let_time_pass(world);
	collector->exited = world->now - ORIGIN;
	collector->time += world->now - start;
	set_collecting(world, false);
	vec_push(&world->made,
		 { start, world->now - start, world->now - start, 1, facts.names[which], "" });
}

/* Whether as many pauses of its collector as @found tells of can lie where it says. */
static bool is_borne_out(const struct world *world, const struct found_pause *found)
{
	uint64_t count = 0, time = 0;

	vec_for_each(made, &world->made) {
		bool is_inside = made->collector == found->collector &&
				 made->start >= found->start &&
				 made->start + made->duration <= found->start + found->within;

		count += is_inside;
		time += is_inside * made->duration;
	}
	return count >= found->count && time >= found->duration;
}

/* Returns how many pauses were found singly, and in their exact places. */
static size_t run_world(unsigned int lost_one_in, uint64_t tick_origin)
{
	struct world world = { .random = 7, .now = 2 * ORIGIN, .lost_one_in = lost_one_in };
	uint64_t count = 0, time = 0;
	size_t exact = 0;

	world.book = (struct pause_book){ &facts, tick_origin, note, .context = &world };
	pause_book_start(&world.book, &(struct collector_reading){ world.now, .to = world.now });
	for (int i = 0; i < PAUSES; i++) {
		let_time_pass(&world);
		make_pause(&world);
	}
	world.now++;
	read_counters(&world);
	vec_for_each(found, &world.found) {
		assert_true(is_borne_out(&world, found));
		count += found->count;
		time += found->duration;
		exact += found->count == 1 && found->within == found->duration;
	}
	assert_int_equal(count, PAUSES);
	assert_int_equal(time, world.counters.each[0].time + world.counters.each[1].time +
				       world.counters.each[2].time);
	vec_free(&world.made);
	vec_free(&world.found);
	return exact;
}

static void a_watchpoint_gives_every_pause_exactly(unused_state)
{
	assert_int_equal(run_world(0, 0), PAUSES);
}

static void lost_hits_change_no_sum(unused_state)
{
	assert_in_range(run_world(3, 0), PAUSES / 3, PAUSES - 1);
	assert_in_range(run_world(3, ORIGIN), PAUSES * 3 / 4, PAUSES);
}

static void counters_alone_give_sums_and_place_single_pauses(unused_state)
{
	assert_in_range(run_world(1, ORIGIN), PAUSES / 4, PAUSES - 1);
	run_world(1, 0);
}

static void a_wrong_clock_places_no_pause(unused_state)
{
	run_world(1, 100 * ORIGIN);
}

static void any_counters_give_pauses_that_fit_their_bounds(unused_state)
{
	struct world world = { .random = 11, .now = ORIGIN };

	world.book = (struct pause_book){ &facts, ORIGIN, note, .context = &world };
	for (int i = 0; i < 100000; i++) {
		struct record_collector *own =
			&world.counters.each[below(&world, RECORD_COLLECTORS)];
		__u64 *fields[] = { &own->invocations, &own->time, &own->entered, &own->exited };

		*fields[below(&world, 4)] = random_next(&world.random) >> below(&world, 64);
		if (i % 50 == 0)
			pause_book_start(&world.book,
					 &(struct collector_reading){ world.now, .to = world.now });
		set_collecting(&world, below(&world, 2));
		let_time_pass(&world);
	}
	assert_true(world.found.count > 1000);
	vec_for_each(found, &world.found) {
		assert_true(found->count && found->duration <= found->within);
		assert_true(found->start <= world.now && found->within <= world.now - found->start);
	}
	vec_free(&world.found);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_watchpoint_gives_every_pause_exactly),
		cmocka_unit_test(lost_hits_change_no_sum),
		cmocka_unit_test(counters_alone_give_sums_and_place_single_pauses),
		cmocka_unit_test(a_wrong_clock_places_no_pause),
		cmocka_unit_test(any_counters_give_pauses_that_fit_their_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
